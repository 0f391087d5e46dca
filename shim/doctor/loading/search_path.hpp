// What to put on the search path, so that a target gets gpushim's choice of libraries.
#pragma once

#include "shim/doctor/target.hpp"

namespace gpushim::doctor {

struct PathForTarget {
  std::vector<std::string> folders;  ///< To go ahead of LD_LIBRARY_PATH or PATH, in this order.
  std::vector<std::string>
      problems;  ///< What is missing, and what that variable cannot bring about.
};
/// For `shimctl env`. `release` may be empty.
PathForTarget plan_path(Target target, const loader::Version& release);

}  // namespace gpushim::doctor
