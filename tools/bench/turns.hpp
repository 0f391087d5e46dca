// Lets two libraries with their own threads take turns in one process.
#pragma once

#include <chrono>
#include <ctime>
#include <thread>

/// Waits until the process is idle. After its turn a library's threads spin for a while, OpenBLAS's
/// for a tenth of a second, and would take cores from the other library.
inline void wait_until_idle() {
  for (int tries = 0; tries < 250; ++tries) {
    const std::clock_t before = std::clock();
    // Longer than the kernel's tick, at which other threads' time is counted.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

/// Starts a library's turn: the other's threads are asleep, and its own are awake.
void begin_turn(const auto& work) {
  wait_until_idle();
  const auto warm = std::chrono::steady_clock::now() + std::chrono::milliseconds(3);
  do work();
  while (std::chrono::steady_clock::now() < warm);
}
