#pragma once

#include "loader/resolution.hpp"
#include "loader/settings.hpp"

namespace gpushim::shimctl {

/// Nothing when `driver` has a GPU that is usable with the release `cuda`, which may be empty. The
/// driver is asked in a child process.
std::optional<loader::Problem> why_no_gpu(const loader::Machine& machine,
                                          const loader::Settings& settings,
                                          const loader::Entry& driver, const loader::Version& cuda);

/// Set when `driver` crashes or hangs the child process that asks it for its GPUs.
std::optional<loader::Problem> why_unsafe_to_call(const loader::Machine& machine,
                                                  const loader::Settings& settings,
                                                  const loader::Entry& driver);

}  // namespace gpushim::shimctl
