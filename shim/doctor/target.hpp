// What a diagnosis is asked about.
#pragma once

#include <set>

#include "loader/catalog/gpus.hpp"
#include "shim/doctor/python/interpreters.hpp"
#include "shim/doctor/releases.hpp"
#include "shim/doctor/subject.hpp"

namespace gpushim::doctor {

/// What one run of a command showed.
struct Observation {
  std::string title;
  /// The Python modules that it used. Nothing where its loads could not be watched.
  std::optional<std::set<std::string, std::less<>>> modules;
  std::vector<NamedByEvidence> asked;              ///< NVIDIA's files, in order.
  std::multimap<std::string, std::string> opened;  ///< The real files that it got, by their names.
  std::set<loader::Library> troubled;  ///< The libraries that it lacked, or got in a bad state.
};

struct Target {
  /// Its `process` names the program, library or Python environment. With none, the target is the
  /// machine and the Python that the person most likely means.
  loader::Machine machine;
  /// In place of that, an official build that need not be installed.
  std::optional<FrameworkRelease> release = {};
  loader::Version version = {};
  /// More places that may hold what the program misses, such as those of the user's own shell.
  std::vector<std::string> other_places = {};

  std::optional<ParentPython> parent = {};
  bool is_whole_machine = false;        ///< No program was named. `choose_python` sets this.
  loader::Settings host_settings = {};  ///< Those of a program that embeds gpushim.
  std::optional<Observation> observed = {};

  // In place of the machine's own. Either one implies the other.
  loader::Version assumed_driver = {};
  std::optional<loader::Gpu> assumed_gpu = {};
};

}  // namespace gpushim::doctor
