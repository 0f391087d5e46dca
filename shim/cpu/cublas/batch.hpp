#pragma once

#include "shim/cpu/blas.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::cublas {

/// Whether each problem of a batch should stay on one thread, while the batch is shared out. That
/// is best for small problems, and for larger ones if each thread gets several.
inline bool is_shared_out(Index count, bool are_small) {
  return count > 1 && (are_small || (blas::is_private_copy && count >= 4 * Index{thread_count()}));
}

/// Runs `body(i)` for each problem of a batch. `work` is about the multiplications in one.
template <typename Body>
void for_batch(Index count, bool shares_out, double work, const Body& body) {
  const auto some = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  };
  if (!shares_out) return some(0, count);
  parallel_for(count, static_cast<Index>(2e5 / (work + 2e3)), some);
}

}  // namespace gpushim::cpu::cublas
