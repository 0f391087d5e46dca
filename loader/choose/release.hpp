// Which CUDA release the set is taken from.
#pragma once

#include "loader/choose/judge.hpp"

namespace gpushim::loader {

/// The judge for the first series, in policy order, that the driver and a GPU can run and that
/// satisfies every request; failing that, for the one that satisfies most. A listing of every
/// library takes the first that has a runtime.
Judge choose_release(Evidence& evidence, const std::vector<Request>& requests, bool is_listing);

}  // namespace gpushim::loader
