// Stage 4: a kernel is split at its waits.
//
// A region is all the code that a thread can reach from one wait before it meets the next, inside a
// loop over threads. The back end's scheduler calls the region for the site where threads are.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>
#include <vector>

namespace gpushim::nvcc {

struct Regions {
  std::vector<llvm::Function*> functions;  ///< The start of the kernel, and then one for each site.
  std::uint64_t frame_size = 0;
  unsigned static_shared_size = 0;
  bool can_spin = false;
};

/// Uses the kernel up. It must not need fibers. Each region that is to be vectorised takes one from
/// `vector_budget`, and none is once that is 0.
Regions split_into_regions(llvm::Function& kernel, unsigned& vector_budget);

}  // namespace gpushim::nvcc
