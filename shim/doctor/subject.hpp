// Something that needs CUDA: a program, a package, or a framework.
#pragma once

#include "loader/inventory/link_map.hpp"
#include "shim/doctor/finding.hpp"
#include "shim/doctor/package_facts.hpp"
#include "shim/doctor/python/site.hpp"

namespace gpushim::doctor {

/// A library that a framework is known to open by name.
struct OpenedByName {
  loader::Library library;
  loader::Version abi;
};

/// A file that the subject's strings name, or that a run of it asked for.
struct NamedByEvidence {
  std::vector<std::string> names;  ///< Any one of them will do. The most likely comes first.
  std::string asker;               ///< The binary that opens it; empty for the program.
  Severity gravest;                ///< How grave a fault in it can be.
  Effect effect = Effect::unknown;
  bool is_guess = false;  ///< It may only be tried.
  bool is_likely_needed = false;
};

/// For a package with one binary for each CUDA release, none of which is the one that it asks for.
struct MissingBuild {
  std::string file;
  std::vector<loader::Version> available;  ///< The oldest first.
};

struct Subject {
  std::string title;      ///< "TensorFlow 2.6.2", or a file's path.
  std::string framework;  ///< Its package's name; empty for anything else.
  loader::Version version;
  const Distribution* distribution = nullptr;
  const PackageFacts* facts = &facts_about({});
  /// The names that Python imports it by.
  std::vector<std::string> modules;
  bool is_certain = true;      ///< False where only its strings suggest that it uses the GPU.
  bool is_dependency = false;  ///< Another package requires it.
  /// How grave its own faults can be. One extension beside a working framework gets only warnings.
  Severity gravest = Severity::error;
  /// What it does when it lacks a library that it imports, one that it opens, and a GPU.
  Effect without_import = Effect::fails, without_library = Effect::fails_later,
         without_gpu = Effect::unknown;

  loader::Version cuda;               ///< The release that it was built for.
  loader::Version oldest_capability;  ///< Empty unless its records, or our catalog, say.
  loader::Version newest_capability;  ///< Set only where its files list kernels and no PTX.
  std::map<loader::Library, loader::Version> floors;  ///< The oldest versions that it accepts.
  /// Set when it never loads CUDA: the evidence, and what to install where no plan can be made.
  std::string why_cpu_only, cure_for_cpu_only;
  /// Other distributions that are known to install the same files.
  std::vector<const Distribution*> rivals;
  std::vector<const Requirement*> absent_wheels;  ///< Required by its metadata, and not installed.
  std::optional<MissingBuild> missing_build;

  /// For an add-on: the framework that is imported ahead of it.
  std::shared_ptr<const Subject> extends;
  /// For a framework: the files whose symbols its add-ons import, and its C++ namespaces.
  std::vector<std::string> exporters;
  std::string_view namespaces;

  std::vector<std::string> binaries;  ///< Opened in this order, by full path.
  std::vector<OpenedByName> opens;    ///< Then these, by the last of those.
  std::vector<NamedByEvidence> named;
  /// Set where all that ties a program to CUDA is that this file lies near it.
  std::string presumed_plug_in;
  bool is_judged_by_names_alone = false;  ///< What its binaries import is no concern.
  loader::SearchOrder search_order;
  /// Its builds for other CUDA majors, of which it takes one that works.
  std::vector<Subject> other_builds;

  [[nodiscard]] bool is_cpu_only() const { return !why_cpu_only.empty(); }
  /// The oldest version of a library that it accepts; empty where it sets none.
  [[nodiscard]] loader::Version floor_of(loader::Library library) const {
    const auto floor = floors.find(library);
    return floor == floors.end() ? loader::Version{} : floor->second;
  }
  /// What stays the same when another release of it is installed.
  [[nodiscard]] const std::string& key() const {
    if (!framework.empty()) return framework;
    return distribution != nullptr ? distribution->name : title;
  }
};

}  // namespace gpushim::doctor
