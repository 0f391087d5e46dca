#include "tools/shimctl/env_file.hpp"

#include "tools/shimctl/command.hpp"
#include "tools/shimctl/console.hpp"

namespace {

std::string input;

}  // namespace

// In place of the console's, so that no file is needed.
std::FILE* gpushim::shimctl::open_input(const std::string& /*path*/) {
  return fmemopen(input.data(), input.size(), "r");
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpushim;
  input.assign(data, size);
  for (const auto os : {loader::Os::gnu_linux, loader::Os::windows}) {
    try {
      shimctl::read_env_file("input", os);
    } catch (const shimctl::UsageError&) {
      continue;  // A refusal is an answer. Any other exception ends the run.
    }
  }
  return 0;
}
