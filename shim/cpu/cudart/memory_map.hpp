// Every allocation of the device, so that a wrong pointer or size is an error and not corruption.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "shim/cpu/mutex.hpp"

namespace gpushim::cpu::cudart {

enum class Memory : std::uint8_t {
  device,
  pooled,  ///< By cudaMallocAsync.
  managed,
  pinned,
  registered,  ///< The host's own, by cudaHostRegister.
  variable     ///< A __device__, __constant__ or __managed__ variable.
};

struct Region {
  std::uintptr_t start;
  std::size_t size;
  Memory kind;
  unsigned flags = 0;
  void* block = nullptr;  ///< What to free. Null where the memory is not ours.
};

class MemoryMap {
 public:
  /// As cudaMalloc promises.
  static constexpr std::size_t alignment = 256;

  /// Null for no bytes. The memory starts as zeros.
  void* allocate(std::size_t size, Memory kind, unsigned flags = 0);
  /// For memory that is not ours. False if it overlaps a region.
  bool add(const Region& region);
  /// False unless a region of that kind starts there.
  bool remove(const void* start, Memory kind);
  /// Removes all but the variables and what came from the pool.
  void reset();

  std::optional<Region> find(const void* address);

  /// Fails if the bytes start in a region and leave it. Unless `may_be_host`, fails too if they
  /// start in none.
  void check(const void* start, std::size_t size, bool may_be_host);

 private:
  Mutex mutex_;
  std::map<std::uintptr_t, Region> regions_;
};

}  // namespace gpushim::cpu::cudart
