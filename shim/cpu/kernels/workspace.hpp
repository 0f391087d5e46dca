// The memory of one running block. Workspaces are kept between launches.
#pragma once

#include <gpushim/gpushim.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shim/cpu/kernels/abi.hpp"
#include "shim/cpu/kernels/fibers.hpp"
#include "shim/cpu/kernels/scheduler.hpp"

namespace gpushim::cpu::kernels {

struct Launch {
  const Kernel& kernel;
  gpushim_dim3 grid, block;
  void** arguments;  ///< The address of each.
  std::size_t dynamic_shared_size;
  std::size_t stack_limit;  ///< What the host has asked for, for a GPU's thread.
  bool is_cooperative;
};

/// Thrown when a kernel cannot go on.
struct Stopped {
  Stop stop;
  std::string why;
};

/// Memory that only grows, and whose content is lost when it does.
class Buffer {
 public:
  char* reserve(std::size_t size);
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<char, void (*)(void*)> memory_{nullptr, nullptr};
  char* start_ = nullptr;
  std::size_t size_ = 0;
};

class Workspace : Block {
 public:
  struct GiveBack {
    void operator()(Workspace* workspace) const noexcept;
  };
  using Borrowed = std::unique_ptr<Workspace, GiveBack>;

  /// A workspace that is set up for the launch's blocks.
  static Borrowed borrow(const Launch& launch, void* grid_workspace);

  /// Starts a block, and runs it as far as `go_on` does.
  Progress start(unsigned x, unsigned y, unsigned z);
  /// Throws `Stopped`.
  Progress go_on();

 private:
  Workspace() : Block{} {}

  void set_up(const Launch& launch);
  void number_threads(gpushim_dim3 size);

  static void stop(Block* block, std::uint32_t stop, const char* why);
  static void wait(Block* block, std::uint32_t state);
  static char* find_shared(Block* block, const void* key, std::uint32_t size,
                           std::uint32_t alignment);
  static void resume_fibers(Block* block, const char* arguments, char* frame, std::uint32_t first,
                            std::uint32_t end);

  const Kernel* kernel_ = nullptr;
  const Region* regions_ = nullptr;
  const char* arguments_ = nullptr;
  unsigned thread_count_ = 0;
  PassedWarps passed_warps_{};
  Buffer argument_buffer_, shared_buffer_, frame_buffer_;

  // Only for kernels that run on fibers.
  Fibers fibers_;
  std::size_t stack_size_ = 0, shared_used_ = 0;
  std::vector<std::pair<const void*, char*>> shared_variables_;
  std::optional<std::pair<Stop, const char*>> stopped_;

  Workspace* next_idle_ = nullptr;
};

}  // namespace gpushim::cpu::kernels
