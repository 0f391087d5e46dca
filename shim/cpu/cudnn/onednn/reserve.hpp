// Memory that is kept back for oneDNN. It crashes when it cannot map a buffer for the code that it
// generates, and a failed `new` leaves its cache of primitives corrupt. A check before each call is
// not enough, since another thread may take the last memory during the call.
#pragma once

#include <chrono>
#include <thread>

namespace gpushim::cpu::cudnn::onednn {

/// False if there is too little memory for the whole reserve. oneDNN must then not be called.
bool fill_reserve();

/// Gives a piece of the reserve back to the system. False if none is left.
bool release_from_reserve();

/// Repeats an allocation until it succeeds, making room for it from the reserve. When that is used
/// up, it waits up to a second for other threads to free memory.
void allocate_with_reserve(const auto& succeeds) {
  for (int waits = 0; !succeeds() && waits < 1000;) {
    if (release_from_reserve()) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ++waits;
  }
}

}  // namespace gpushim::cpu::cudnn::onednn
