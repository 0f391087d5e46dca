// What the objects of gpushim-nvcc and the CPU back end know of each other. Users' programs carry
// such objects, so nothing here may change its place or meaning unless `abi_version` rises, and the
// back end goes on reading the older versions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gpushim::cpu::kernels {

inline constexpr std::uint32_t abi_version = 1;

inline constexpr unsigned warp_size = 32;
/// The length of an array with an item for each thread of a block. A vector may be read past the
/// last of the 1024 threads, and the odd length spreads such arrays over the cache's sets.
inline constexpr unsigned thread_slots = 1024 + 16;
/// The start of shared memory belongs to cooperative groups, as on a GPU.
inline constexpr unsigned reserved_shared_size = 1024;
/// Of shared memory, the frame and the arguments.
inline constexpr unsigned buffer_alignment = 1024;

/// Why a thread has stopped, and what it needs to go on.
enum class Wait : std::uint8_t {
  exited,
  barrier,           ///< For all the block's threads that have not exited.
  counting_barrier,  ///< The same. `result` is the sum of `value`.
  numbered_barrier,  ///< For as many threads as `value` says, at the barrier `other`.
  arrival,           ///< Counts towards a numbered barrier, and goes on.
  turn,              ///< For nothing. The compiler has cut the code here, to keep threads in step.
  spin,              ///< It polls memory, so all others go first.
  converge,          ///< For lanes that are behind it. `result` has the lanes that go on with it.
  // The rest wait for the lanes of `mask`.
  warp_barrier,
  shuffle,  ///< `result` is the `value` of the lane `other`.
  ballot,
  match,  ///< `result` has the lanes with the same `value` and `other`.
  add,
  signed_min,
  signed_max,
  unsigned_min,
  unsigned_max,
  bit_and,
  bit_or,
  bit_xor,
};

/// A thread's state is `site << site_shift | wait`, and 0 once it has exited. Sites are the places
/// where a kernel can stop, numbered from 1 in the order of the code.
inline constexpr unsigned site_shift = 8;
/// In a state: the mask has all lanes, and was not stored.
inline constexpr unsigned whole_warp = 0x80;

/// Where a thread is in its block. Its rank counts along x first, then y, then z.
enum class Coordinate : std::uint8_t { x, y, z, rank };

/// What is the same for all the threads of a block.
enum class Setting : std::uint8_t {
  block_x,
  block_y,
  block_z,
  block_size_x,
  block_size_y,
  block_size_z,
  grid_size_x,
  grid_size_y,
  grid_size_z,
  dynamic_shared_size,
  shared_size,  ///< With the reserved and the dynamic part.
};

/// Why a kernel cannot go on.
enum class Stop : std::uint8_t {
  unsupported,   ///< It has reached something that the CPU cannot do.
  missing_code,  ///< It needs something of another file, which was not compiled for the CPU.
  trap,
  assertion,
};

struct Block;

/// The back end's functions that kernels call.
struct Services {
  /// Ends the launch, and does not return.
  void (*stop)(Block* block, std::uint32_t stop, const char* why);
  int (*print)(const char* format, const char* packed_arguments);
  /// On a fiber: returns when the thread may go on.
  void (*wait)(Block* block, std::uint32_t state);
  /// On a fiber: the block's copy of the `__shared__` variable `key`. Size 0 is the dynamic part.
  char* (*find_shared)(Block* block, const void* key, std::uint32_t size, std::uint32_t alignment);
};

using PerThreadWords = std::array<std::uint32_t, thread_slots>;

/// A block while it runs. A thread's rank counts along x first.
struct Block {
  std::array<std::uint32_t, 15> settings;
  std::uint32_t rank;  ///< Of the thread whose fiber is running.
  const Services* services;
  char* shared;
  char* frame;           ///< What the threads keep while they wait.
  void* grid_workspace;  ///< For cooperative groups. Null unless the launch is cooperative.
  alignas(64) PerThreadWords position;  ///< threadIdx, as `x | y << 10 | z << 20`.
  PerThreadWords state, mask, value, other, result;
  PerThreadWords carry;  ///< For PTX's `add.cc` and its kin.
};

/// Runs the threads from `first` up to `end`, which are all at one site, each to its next wait.
using Region = void (*)(Block* block, const char* arguments, char* frame, std::uint32_t first,
                        std::uint32_t end);

/// On x86-64: the first processors, x86-64-v3 (AVX2) and x86-64-v4 (AVX-512).
inline constexpr unsigned instruction_sets = 3;

struct Parameter {
  std::uint32_t offset, size;  ///< In the buffer of arguments.
};

struct Kernel {
  /// For each instruction set, the region that starts the kernel, and then one for each site.
  std::array<const Region*, instruction_sets> regions;
  /// In place of regions: the whole of one thread, to be run on a fiber.
  void (*thread)(Block* block, const char* arguments);
  const Parameter* parameters;
  std::uint64_t
      frame_size;  ///< On fibers: the size of one thread's local variables, as far as is known.
  std::uint32_t parameter_count, arguments_size;
  std::uint32_t static_shared_size;  ///< After the reserved part. Unknown, and 0, on fibers.
  std::uint32_t most_threads;        ///< From `__launch_bounds__`.
  std::uint32_t architecture;        ///< `__CUDA_ARCH__`
  std::uint32_t can_wait;            ///< If 0, the first region does it all, and sets no state.
  std::uint32_t can_spin;
};

/// Where a kernel's dynamic shared memory starts.
constexpr std::uint64_t dynamic_shared_offset(std::uint64_t static_size) {
  return (reserved_shared_size + static_size + buffer_alignment - 1) / buffer_alignment *
         buffer_alignment;
}

struct Variable {
  void* address;
  std::uint64_t size;
};

/// Pairs something that nvcc's code registers with its CPU form. One of the last three is set.
struct Pair {
  const void* host;  ///< A kernel's host function, or a variable's shadow.
  const Kernel* kernel;
  const Variable* variable;
  const char* refusal;  ///< Why the kernel has no CPU code.
};

/// One object's pairs, which it gives to `gpushim_stub_add_kernels` before main.
struct Table {
  std::uint32_t version, count;
  const Pair* pairs;
};

}  // namespace gpushim::cpu::kernels
