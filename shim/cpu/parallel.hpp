// Loops on the back end's threads.
#pragma once

#include <functional>

#include "shim/cpu/elements.hpp"
#include "shim/cpu/team.hpp"

namespace gpushim::cpu {

/// Runs `body(begin, end)` over pieces of [0, count), and rethrows the first exception. A piece has
/// at least `grain` items, which should be some microseconds' work.
///
/// The pieces go out in rising order, and each starts at once, so a piece may wait for an earlier
/// one. They are the same pieces whether or not any worker is free, so the rounding of a result
/// does not depend on what other threads are doing. A loop inside a piece stays on its thread.
void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& body);

}  // namespace gpushim::cpu
