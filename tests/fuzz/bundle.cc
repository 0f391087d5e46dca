#include <stdexcept>

#include "loader/formats/binary.hpp"
#include "shim/bundle/search_path.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpushim;
  // `shimctl bundle` edits only what the loader's reader has accepted.
  const auto binary = loader::read_binary(loader::BytesInMemory({data, size}));
  if (binary.damage || binary.os != loader::Os::gnu_linux) return -1;
  for (const auto edit : {bundle::search_the_bundle, bundle::drop_search_path}) {
    try {
      std::string file(data, size);
      edit(file);
    } catch (const std::runtime_error&) {
      continue;  // A refusal is an answer. Any other exception ends the run.
    }
  }
  return 0;
}
