// From a machine and a target to findings, the root cause first, each with a fix that has been
// tried.
#pragma once

#include "shim/doctor/examination.hpp"
#include "shim/doctor/target.hpp"

namespace gpushim::doctor {

Diagnosis diagnose(Target target, Prober prober);

/// Gives a target that names no program the Python that the person most likely means, if there is
/// one, and says how that was chosen.
std::string choose_python(Target& target, SharedResults& results);

}  // namespace gpushim::doctor
