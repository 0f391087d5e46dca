// Tries each fix on a copy of the machine, and gives commands only to one that works there.
#pragma once

#include "shim/doctor/causes.hpp"

namespace gpushim::doctor {

/// The fixes are tried in order, each on the machine that those before it have left. So the
/// commands of all the findings can be run one after another.
void try_fixes(const Target& target, std::vector<Ranked>& found, SharedResults& results);

}  // namespace gpushim::doctor
