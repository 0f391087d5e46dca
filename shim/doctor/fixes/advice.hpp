// What a rule advises: words, and the plans that may bring it about.
#pragma once

#include "shim/doctor/model.hpp"
#include "shim/doctor/shell.hpp"

namespace gpushim::doctor {

struct Advice {
  // NOLINTBEGIN(*-explicit-*): much advice is only words.
  Advice(std::string said, Remedy meant = {}) : words(std::move(said)), remedy(std::move(meant)) {}
  Advice(const char* said) : words(said) {}
  // NOLINTEND(*-explicit-*)
  /// The words are the plan's own.
  Advice(const Model& model, Plan plan, Remedy meant = {});

  [[nodiscard]] Advice after(std::string_view first) &&;
  /// With the plans of `other`, for when none of these works.
  [[nodiscard]] Advice or_else(Advice other) &&;

  std::string words;  ///< They stand where no plan works.
  Remedy remedy;
  std::vector<Plan> plans;
};

/// "cuDNN 8.0.5 (/opt/env/lib/libcudnn.so.8.0.5, from conda's cudnn)"
std::string describe(const Model& model, const loader::Copy& copy);

// paths.cc: where a program looks.

/// How to make the subject search a folder first.
Advice how_to_search(const Model& model, const std::string& folder);
/// How to have ld.so's cache list the libraries in a folder.
Advice how_to_cache(const Model& model, const std::string& folder);
/// How to give `file` the name by which it is asked for, in its own folder.
Advice how_to_name(const Model& model, const std::string& file, const std::string& name);
/// How to keep the subject from getting the file of `link`.
Advice how_to_avoid(const Model& model, const loader::MapEntry& link);

// libraries.cc: getting NVIDIA's libraries.

/// How to get a library for the model's CUDA release. `version` is the least that will do.
Advice how_to_install(const Model& model, loader::Library library, const loader::Version& abi,
                      const loader::Version& version = {});
/// The same, of a version before `limit`.
Advice how_to_downgrade(const Model& model, const loader::Copy& copy, const loader::Version& limit);
Advice how_to_reinstall(const Model& model, const loader::Copy& copy);
/// Adds a wheel of NVIDIA's to a plan, with the files that it brings for the CUDA release `cuda`.
void add_wheel(Plan& plan, const Model& model, const std::string& name,
               const std::string& specifier, const loader::Version& cuda);
/// For a library that comes with the driver.
Advice how_to_get_from_driver(const Model& model, loader::Library library);
/// For a dependency that is not NVIDIA's, which the file `importer` does not find.
Advice how_to_supply(const Model& model, const std::string& name, const std::string& importer);

// packages.cc: changing Python's packages.

/// Where the environment's installer puts a new package; null where there is no environment.
const Site* own_site(const Examination& examination);

/// These add a step, and what it does to the disk. An install replaces any other release.
void add_install(Plan& plan, const Model& model, PackageStep step);
void add_uninstall(Plan& plan, const Distribution& distribution);
void add_reinstall(Plan& plan, const Distribution& distribution);
/// The first requirement that would no longer be met, as a sentence; empty for none.
std::string broken_pin(const Plan& plan, const Examination& examination);

// builds.cc: other builds of a framework or an add-on.

/// The CUDA major to get new packages for: that of the environment's wheels, or else the newest
/// that the driver and the GPU run.
unsigned major_to_install(const Model& model);
/// A build of the subject's framework that this driver and GPU run; nothing where none is known.
std::optional<Advice> how_to_get_another_build(const Model& model);
/// That build of an add-on's PyTorch, if there is one, which has this version and CUDA major.
std::optional<Advice> how_to_fit_the_framework(const Model& model, const loader::Version& version,
                                               const loader::Version& cuda);
/// The build of an add-on that goes with its framework.
Advice how_to_fit_the_add_on(const Model& model);

}  // namespace gpushim::doctor
