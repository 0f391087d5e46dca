// What all the subjects on one machine share.
#pragma once

#include <functional>

#include "loader/judge/judge.hpp"
#include "loader/resolution.hpp"
#include "shim/doctor/probe.hpp"
#include "shim/doctor/python/installed.hpp"

namespace gpushim::doctor {

/// Runs a library in a child process. Empty where nothing may be run.
using Prober = std::function<Probe(const std::string& path)>;

/// What a binary's sections and strings show.
struct Contents {
  bool has_kernels = false;
  std::vector<std::string> names;  ///< Of NVIDIA's files.
};

/// What is slow to learn, and what no fix changes. The trials of fixes share it with the diagnosis.
struct SharedResults {
  RecordCache records;
  loader::StringMap<Contents> contents;
  loader::StringMap<std::string> architectures;  ///< PyTorch's "sm_75 sm_80", by file.
  /// The symbols that an add-on imports and its framework lacks, by the names of both.
  loader::StringMap<std::vector<std::string>> unresolved;
  std::map<std::string, Probe> probes;
  /// As the driver first answered. A trial asks nothing.
  std::vector<loader::Gpu> gpus;
  loader::Version driver_runs;
};

/// One answer of `Model::elsewhere`, with all that it depends on.
struct WideSearch {
  loader::Request request;
  loader::Version cuda;
  std::vector<loader::Gpu> gpus;
  loader::Entry answer;
};

struct Examination {
  /// `host` is what a program that embeds gpushim has set.
  Examination(const loader::Machine& examined, const loader::Settings& host, Prober prober,
              SharedResults& shared);

  /// The probe of a file, run at most once; null where nothing may be run.
  const Probe* probe_of(const std::string& path);

  const loader::Machine& machine;
  const loader::Settings settings;  ///< With its GPUSHIM_* variables.
  /// For finding copies that a program misses: every source, and no pin.
  loader::Settings wide_search;
  loader::Inventory inventory;
  loader::Judge judge;
  loader::Survey& survey;
  SharedResults& results;
  std::optional<Installed> installed;  ///< Set when the target is a Python.
  std::string executable;
  std::vector<WideSearch> wide_searches;  ///< Many packages may lack the same library.

  [[nodiscard]] const loader::PythonEnvironment* python() const {
    return installed ? &installed->python : nullptr;
  }
  /// Null where it is not installed, or the target is no Python.
  [[nodiscard]] const Distribution* distribution(std::string_view names) const {
    return installed ? installed->find(names) : nullptr;
  }
  [[nodiscard]] std::span<const VersionPin> pins_on(std::string_view name) const {
    return installed ? installed->pins_on(name) : std::span<const VersionPin>{};
  }

 private:
  Prober prober_;
};

}  // namespace gpushim::doctor
