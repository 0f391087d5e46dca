#include "shim/cpu/kernels/workspace.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>

#include "shim/cpu/kernels/printing.hpp"
#include "shim/cpu/only.hpp"
#include "shim/cpu/team.hpp"

namespace gpushim::cpu::kernels {
namespace {

/// CUDA's limit on a kernel's `__shared__` variables, with room for their alignment.
constexpr std::size_t most_static_shared = std::size_t{64} << 10U;
constexpr std::size_t largest_frame_kept = std::size_t{16} << 20U;
constexpr std::size_t least_stack = std::size_t{256} << 10U;
/// A processor's frames are larger than a GPU's, most of all in unoptimised code.
constexpr std::size_t stack_per_gpu_byte = 8;

/// A forked child never launches, so it does not matter that it may inherit the lock.
struct IdleWorkspaces {
  std::mutex mutex;
  Workspace* first = nullptr;
  int count = 0;
};

unsigned best_instruction_set() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return 0;
  const bool has_avx512 = __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return has_avx512 ? 2 : 1;
#else
  return 0;
#endif
}

/// Stores them one by one. A copy through an array would wait for every store of the last block.
void set_three(Block& block, Setting first, gpushim_dim3 values) {
  const auto index = static_cast<std::size_t>(first);
  block.settings[index] = values.x;
  block.settings[index + 1] = values.y;
  block.settings[index + 2] = values.z;
}

std::uint32_t& setting(Block& block, Setting which) {
  return block.settings[static_cast<std::size_t>(which)];
}

}  // namespace

char* Buffer::reserve(std::size_t size) {
  if (size <= size_) return start_;
  std::size_t room = size + buffer_alignment;
  void* start = std::calloc(room, 1);
  if (start == nullptr) throw std::bad_alloc();
  memory_ = {static_cast<char*>(start), std::free};
  start_ = static_cast<char*>(std::align(buffer_alignment, size, start, room));
  size_ = size;
  return start_;
}

void Workspace::GiveBack::operator()(Workspace* workspace) const noexcept {
  if (workspace->frame_buffer_.size() <= largest_frame_kept) {
    auto& idle = only<IdleWorkspaces>();
    const std::scoped_lock lock(idle.mutex);
    if (idle.count < 2 * core_count()) {
      workspace->next_idle_ = std::exchange(idle.first, workspace);
      ++idle.count;
      return;
    }
  }
  delete workspace;
}

Workspace::Borrowed Workspace::borrow(const Launch& launch, void* grid_workspace) {
  Borrowed workspace;
  auto& idle = only<IdleWorkspaces>();
  if (const std::scoped_lock lock(idle.mutex); idle.first != nullptr) {
    workspace.reset(std::exchange(idle.first, idle.first->next_idle_));
    --idle.count;
  }
  if (!workspace) workspace.reset(new Workspace);
  workspace->set_up(launch);
  workspace->grid_workspace = grid_workspace;
  return workspace;
}

void Workspace::set_up(const Launch& launch) {
  static constexpr Services all_services{stop, print, wait, find_shared};
  services = &all_services;
  kernel_ = &launch.kernel;
  regions_ = kernel_->regions[best_instruction_set()];
  number_threads(launch.block);
  set_three(*this, Setting::grid_size_x, launch.grid);

  char* arguments = argument_buffer_.reserve(kernel_->arguments_size);
  void** next = launch.arguments;
  for (const auto [offset, size] : std::span(kernel_->parameters, kernel_->parameter_count))
    std::memcpy(arguments + offset, *next++, size);
  arguments_ = arguments;

  const auto shared_size =
      launch.dynamic_shared_size +
      dynamic_shared_offset(regions_ != nullptr ? kernel_->static_shared_size : most_static_shared);
  // Kernels that read a little past their shared memory get away with it on a GPU.
  shared = shared_buffer_.reserve(shared_size + most_static_shared);
  setting(*this, Setting::shared_size) = static_cast<std::uint32_t>(shared_size);
  setting(*this, Setting::dynamic_shared_size) =
      static_cast<std::uint32_t>(launch.dynamic_shared_size);
  if (regions_ != nullptr) frame = frame_buffer_.reserve(kernel_->frame_size);

  stack_size_ =
      kernel_->frame_size + std::max(least_stack, launch.stack_limit * stack_per_gpu_byte);
  shared_used_ = reserved_shared_size;
  shared_variables_.clear();
  stopped_.reset();
}

void Workspace::number_threads(gpushim_dim3 size) {
  if (setting(*this, Setting::block_size_x) == size.x &&
      setting(*this, Setting::block_size_y) == size.y &&
      setting(*this, Setting::block_size_z) == size.z)
    return;
  set_three(*this, Setting::block_size_x, size);
  thread_count_ = 0;
  for (unsigned z = 0; z < size.z; ++z) {
    for (unsigned y = 0; y < size.y; ++y) {
      for (unsigned x = 0; x < size.x; ++x) position[thread_count_++] = x | y << 10U | z << 20U;
    }
  }
}

Progress Workspace::start(unsigned x, unsigned y, unsigned z) {
  set_three(*this, Setting::block_x, {x, y, z});
  if (regions_ != nullptr) {
    regions_[0](this, arguments_, frame, 0, thread_count_);
  } else {
    fibers_.start(*this, *kernel_, arguments_, thread_count_, stack_size_);
    resume_fibers(this, arguments_, frame, 0, thread_count_);
  }
  if (kernel_->can_wait == 0) return Progress::finished;
  passed_warps_ = {};
  return go_on();
}

Progress Workspace::go_on() {
  const Progress progress =
      advance({*this, thread_count_, arguments_, regions_, resume_fibers, passed_warps_});
  if (progress != Progress::deadlocked) return progress;
  throw Stopped{Stop::trap,
                "its threads wait for each other for ever, at barriers or warp functions that do "
                "not match"};
}

void Workspace::stop(Block* block, std::uint32_t stop, const char* why) {
  auto& self = static_cast<Workspace&>(*block);
  if (self.regions_ != nullptr) throw Stopped{static_cast<Stop>(stop), why};
  // An exception cannot leave a fiber.
  self.stopped_ = {static_cast<Stop>(stop), why};
  self.fibers_.suspend(0);
}

void Workspace::wait(Block* block, std::uint32_t state) {
  static_cast<Workspace*>(block)->fibers_.suspend(state);
}

char* Workspace::find_shared(Block* block, const void* key, std::uint32_t size,
                             std::uint32_t alignment) {
  auto& self = static_cast<Workspace&>(*block);
  constexpr std::size_t dynamic_start = dynamic_shared_offset(most_static_shared);
  if (size == 0) return self.shared + dynamic_start;
  for (const auto& [known, address] : self.shared_variables_) {
    if (known == key) return address;
  }
  const std::size_t offset = (self.shared_used_ + alignment - 1) / alignment * alignment;
  self.shared_used_ = offset + size;
  const char* obstacle = "its __shared__ variables take over 64 KB";
  try {
    if (self.shared_used_ <= dynamic_start)
      return self.shared_variables_.emplace_back(key, self.shared + offset).second;
  } catch (const std::bad_alloc&) {
    obstacle = "the machine ran out of memory";
  }
  stop(block, static_cast<std::uint32_t>(Stop::trap), obstacle);
  return nullptr;
}

void Workspace::resume_fibers(Block* block, const char* /*arguments*/, char* /*frame*/,
                              std::uint32_t first, std::uint32_t end) {
  auto& self = static_cast<Workspace&>(*block);
  for (std::uint32_t thread = first; thread < end; ++thread) {
    self.fibers_.resume(thread);
    if (self.stopped_) throw Stopped{self.stopped_->first, self.stopped_->second};
  }
}

}  // namespace gpushim::cpu::kernels
