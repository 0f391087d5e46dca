// gpushim-nvcc: nvcc, whose objects also hold each kernel compiled for the CPU.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

#include <cstdlib>
#include <iostream>

#include "tools/nvcc/driver/linking.hpp"
#include "tools/nvcc/driver/objects.hpp"
#include "tools/nvcc/driver/sources_first.hpp"

namespace gpushim::nvcc {
namespace {

namespace fs = std::filesystem;

constexpr int usage_status = 2;
constexpr const char* usage =
    R"(usage: gpushim-nvcc [PATH-OF-NVCC] [--gpushim-fallback=MODE] NVCC-ARGUMENTS...

Runs nvcc, and compiles each kernel for the CPU as well. When it links, gpushim's stubs take the
place of cudart, -lcublas and their kin. Without a GPU, start the program with GPUSHIM_FALLBACK=cpu.

  --gpushim-fallback=MODE  the program's own default for that variable: cpu, no-device or abort
  --gpushim-help           this text; --help is nvcc's
)";

struct Command {
  Words nvcc;  ///< Its path, and then its arguments.
  std::string fallback;
};

std::string find_nvcc() {
  std::vector<fs::path> places;
  const auto variable = [](const char* name) { return llvm::StringRef(std::getenv(name)); };
  for (const llvm::StringRef folder : llvm::split(variable("PATH"), ':'))
    places.emplace_back(folder.str());
  for (const llvm::StringRef root :
       {variable("CUDA_HOME"), variable("CUDA_PATH"), llvm::StringRef("/usr/local/cuda")}) {
    if (!root.empty()) places.push_back(fs::path(root.str()) / "bin");
  }
  for (const fs::path& place : places) {
    const fs::path nvcc = fs::path(".") / place / "nvcc";
    // A user may have given this program nvcc's name.
    if (llvm::sys::fs::can_execute(nvcc.string()) && !fs::equivalent(nvcc, "/proc/self/exe"))
      return nvcc;
  }
  throw std::runtime_error(
      "cannot find nvcc on PATH, under CUDA_HOME or CUDA_PATH, or in /usr/local/cuda; give its "
      "path as the first argument");
}

/// Throws `std::invalid_argument`.
Command read_command(const Words& words) {
  Command command;
  for (const std::string& word : words) {
    if (llvm::StringRef mode = word; mode.consume_front("--gpushim-fallback=")) {
      if (!llvm::is_contained({"cpu", "no-device", "abort"}, mode))
        throw std::invalid_argument("the fallback '" + mode.str() +
                                    "' is not cpu, no-device or abort");
      command.fallback = mode;
    } else if (word.starts_with("--gpushim-")) {
      throw std::invalid_argument("the option " + word + " is unknown; see --gpushim-help");
    } else {
      command.nvcc.push_back(word);
    }
  }
  const bool names_nvcc = !command.nvcc.empty() && !command.nvcc[0].starts_with('-') &&
                          fs::path(command.nvcc[0]).filename() == "nvcc";
  if (!names_nvcc) command.nvcc.insert(command.nvcc.begin(), find_nvcc());
  return command;
}

/// Empty where nvcc will refuse the command, or has been asked only to show it.
Plan plan_of(Words command, Scratch& scratch) {
  if (llvm::is_contained(command, "--dryrun") || llvm::is_contained(command, "-dryrun")) return {};
  command.insert(command.begin() + 1, "--dryrun");
  const std::string output = scratch.new_path("plan");
  return wait_for(start(command, output)) == 0 ? read_plan(read_file(output)) : Plan();
}

int run(const Words& words) {
  if (words.empty() || llvm::is_contained(words, "--gpushim-help")) {
    (words.empty() ? std::cerr : std::cout) << usage;
    return words.empty() ? usage_status : 0;
  }
  Command command = read_command(words);
  Scratch scratch;
  const Plan plan = plan_of(command.nvcc, scratch);
  if (plan.keeps_objects && !plan.links)
    return compile_for_both(command.nvcc, plan.sources, command.fallback, scratch);
  if (const int status = compile_sources_first(command.nvcc, plan, scratch); status != 0)
    return status;
  return wait_for(start(plan.links ? linking_stubs(command.nvcc, plan, command.fallback, scratch)
                                   : command.nvcc));
}

}  // namespace
}  // namespace gpushim::nvcc

int main(int count, char** arguments) {
  try {
    return gpushim::nvcc::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << "gpushim-nvcc: error: " << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr
               ? gpushim::nvcc::usage_status
               : 1;
  }
}
