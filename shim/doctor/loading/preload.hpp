#pragma once

#include "shim/doctor/module.hpp"
#include "shim/doctor/target.hpp"

namespace gpushim::doctor {

/// What a bare `gpushim.preload()` is to open.
PackageNeeds needs_of_packages(const Target& target);

}  // namespace gpushim::doctor
