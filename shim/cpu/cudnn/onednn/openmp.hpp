// Runs oneDNN on the back end's threads.
//
// Distributions build oneDNN for GNU OpenMP, which ends the process when it cannot start a thread,
// and starts a pool for each calling thread. So oneDNN's few calls into OpenMP are redirected to
// this module. On a thread that is working for the back end they use its team. On any other they
// go on to the real OpenMP, so a host that uses the same oneDNN sees no change. Its allocations are
// redirected in the same way, so that they can draw on a reserve.
#pragma once

#include "shim/cpu/cudnn/onednn/module.hpp"

namespace gpushim::cpu::cudnn::onednn {

/// Null if the calls were redirected when the module was opened.
const char* why_unusable();

/// Runs `work`, during which oneDNN has `threads` threads. With no `run_together` it still plans
/// for that many, but the calling thread does all the work.
void with_threads(int threads, const RunTogether* run_together, const std::function<void()>& work);

}  // namespace gpushim::cpu::cudnn::onednn
