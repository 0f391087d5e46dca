// Writes one well-formed input for each fuzzer into DIRECTORY/<fuzzer>/.
#include <filesystem>
#include <fstream>
#include <map>

#include "loader/formats/alias_object.hpp"
#include "tests/support/images.hpp"

int main(int argc, char** argv) {
  using namespace gpushim::test;
  if (argc != 2) return 2;
  const Image image{"own",        {"first", "second"}, {"__nvSymbol"}, false,        "$ORIGIN",
                    "/lib",       "GLIBC_2.27",        "NODE",         {"late.dll"}, {6, 14, 11, 1},
                    "Version 1.2"};
  // The bundle's edit needs a note. A small library's PT_GNU_STACK becomes an empty PT_NOTE.
  auto with_note = gpushim::loader::alias_object("own", "first", gpushim::loader::Arch::x86_64);
  with_note.replace(with_note.find("\x51\xE5\x74\x64"), 4, {"\4\0\0\0", 4});
  const std::map<std::string, std::string> seeds{
      {"log",
       "Could not load dynamic library 'libcudnn.so.7'; dlerror: not found\nDriver Version: "
       "460.89"},
      {"records",
       "{\"files\": [\"a\"]}\n\nPackage: libcudnn7\nVersion: 7.3\n\na,b,1\n#define CUDNN_MAJOR 7"},
      {"env_file", "export A=\"/x${B:+:$B}\" # c\nset \"C=%A%\"\n$env:D += ';' + $env:C\n"},
      {"nvcc",
       "#$ gcc -E -D__CUDACC__ -D__CUDA_ARCH_LIST__=800 -I x a.cu -o a.ii\n"
       "#$ cicc --c++17 -fmad=0\n#$ gcc -c a.cudafe1.cpp -o a.o\n#$ g++ -Wl,--start-group -lm\n"
       "k<__nv_dl_wrapper_t<tag<void (*)(), &f, 1u>, int const>, _INTERNAL_1::a>;\n"
       "{ .reg .pred p; again: @!p add.sat.s32 %0, {a,b}, 0f3F800000; /* c */ }"},
      {"bundle", with_note},
      {"elf", elf_image(image)},
      {"pe", pe_image(image)},
      {"ld_cache", ld_cache_image({"/a/b", "/c/d"}, true)}};
  for (const auto& [fuzzer, bytes] : seeds) {
    const auto folder = std::filesystem::path(argv[1]) / fuzzer;
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "seed", std::ios::binary) << bytes;
  }
  return 0;
}
