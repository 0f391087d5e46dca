#include "loader/formats/binary.hpp"
#include "loader/formats/contents.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpushim::loader;
  read_elf(Reader(BytesInMemory({data, size})), "__nv");
  const BytesInMemory bytes({data, size});
  has_kernels(bytes);
  elf_strings_hold(bytes, {"cuda"});
  visit_strings(bytes, ".", [](std::string_view) {});
  visit_symbols(bytes, Linkage::imported, [](std::string_view) {});
  return 0;
}
