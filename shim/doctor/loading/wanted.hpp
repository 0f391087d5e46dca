// What the packages of a target want loaded, for `shimctl env` and for preloading.
#pragma once

#include "shim/doctor/causes.hpp"

namespace gpushim::doctor {

/// One for each subject that is not a build for the CPU.
std::vector<std::unique_ptr<Model>> models_of(const Target& target, Examination& examination);
/// The name of the library that a use is of; empty where the subject can well do without it.
std::string wanted_name(const Model& model, const Use& use);
/// Where the subject has its own copies, whether the path has others ahead of them or not.
std::vector<std::string> own_folders_of(const Model& model);

}  // namespace gpushim::doctor
