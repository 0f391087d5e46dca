#pragma once

#include "loader/machine/environment.hpp"

namespace gpushim::shimctl {

/// The output of `env`, `set` or `export -p`, or a script of assignments, in any encoding that a
/// shell saves. Nothing is run. Throws UsageError for a file that cannot be read, and for a line
/// whose meaning is not certain, with the line's number and the reason.
loader::Environment read_env_file(const std::string& path, loader::Os os);

}  // namespace gpushim::shimctl
