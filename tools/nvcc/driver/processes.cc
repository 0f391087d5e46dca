#include "tools/nvcc/driver/processes.hpp"

#include <llvm/Support/FileSystem.h>
#include <sys/wait.h>

#include <fstream>
#include <iostream>
#include <sstream>

namespace gpushim::nvcc {

Scratch::Scratch() {
  llvm::SmallString<128> path;
  if (const auto error = llvm::sys::fs::createUniqueDirectory("gpushim-nvcc", path))
    throw std::runtime_error("cannot make a temporary folder (see TMPDIR): " + error.message());
  folder_ = path.str().str();
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::new_path(const std::string& name) {
  return folder_ / (std::to_string(count_++) + "-" + name);
}

llvm::sys::ProcessInfo start(const Words& command, const std::optional<std::string>& output) {
  const auto program = llvm::sys::findProgramByName(command.front());
  if (!program) throw std::runtime_error("cannot find " + command.front() + " on PATH");
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::vector<std::optional<llvm::StringRef>> redirects;
  if (output) redirects = {"", *output, *output};
  std::string error;
  const auto process =
      llvm::sys::ExecuteNoWait(*program, words, std::nullopt, redirects, 0, &error);
  if (process.Pid == llvm::sys::ProcessInfo::InvalidPid)
    throw std::runtime_error("cannot run " + *program + ": " + error);
  return process;
}

int wait_for(const llvm::sys::ProcessInfo& process) {
  int status = 0;
  if (waitpid(process.Pid, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot wait for a program");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void run_quietly(const Words& command, Scratch& scratch) {
  const std::string output = scratch.new_path("output");
  if (wait_for(start(command, output)) != 0)
    throw std::runtime_error(command.front() +
                             " failed: " + llvm::StringRef(read_file(output)).trim().str());
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write " + path);
}

void warn(const std::string& message) { std::cerr << "gpushim-nvcc: warning: " + message + "\n"; }

}  // namespace gpushim::nvcc
