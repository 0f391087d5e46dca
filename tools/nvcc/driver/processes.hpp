// Running other programs, and a folder for their files.
#pragma once

#include <llvm/Support/Program.h>

#include <filesystem>
#include <optional>

#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

/// A temporary folder, which goes with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  /// A path that has not been given before.
  std::string new_path(const std::string& name);

 private:
  std::filesystem::path folder_;
  unsigned count_ = 0;
};

/// With `output`, the program reads nothing, and all that it prints goes to that file.
llvm::sys::ProcessInfo start(const Words& command,
                             const std::optional<std::string>& output = std::nullopt);

/// The exit status, as a shell gives it.
int wait_for(const llvm::sys::ProcessInfo& process);

/// Throws `std::runtime_error`, with what the program printed, unless it succeeds.
void run_quietly(const Words& command, Scratch& scratch);

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& text);

void warn(const std::string& message);

}  // namespace gpushim::nvcc
