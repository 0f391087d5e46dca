#include "tools/nvcc/driver/linking.hpp"

#include <cuda.h>

#include "tools/nvcc/object/table.hpp"

namespace gpushim::nvcc {
namespace {

namespace fs = std::filesystem;

struct Folders {
  fs::path stubs, library;
};

Folders find_folders() {
  const fs::path own = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (own / GPUSHIM_LIBDIR_FROM_BINDIR).lexically_normal();
  const fs::path build = own.parent_path().parent_path();
  for (const Folders& folders :
       {Folders{build / "stubs", build / "shim"}, Folders{installed, installed}}) {
    if (fs::exists(folders.stubs / "libgpushim-cudart.a")) return folders;
  }
  throw std::runtime_error(
      "cannot find the stubs: " + (installed / "libgpushim-cudart.a").string() + " does not exist");
}

/// The stub for what `-lNAME` links. Empty if there is none.
fs::path stub_for(llvm::StringRef name, const Folders& folders) {
  name.consume_back("_static");
  if (name == "cuda") name = "driver";
  if (name == "nvidia-ml") name = "nvml";
  const fs::path stub = folders.stubs / ("libgpushim-" + name.lower() + ".a");
  return fs::exists(stub) ? stub : fs::path();
}

}  // namespace

Words linking_stubs(Words command, const Plan& plan, const std::string& fallback,
                    Scratch& scratch) {
  constexpr unsigned stubs_major = CUDA_VERSION / 1000;
  if (plan.cuda_major != 0 && plan.cuda_major != stubs_major) {
    warn("the program will not run without a GPU: nvcc is of CUDA " +
         std::to_string(plan.cuda_major) + ", and these stubs of CUDA " +
         std::to_string(stubs_major) + ". Build gpushim with nvcc's toolkit");
    return command;
  }
  if (plan.links_statically) {
    warn(
        "the program will not run without a GPU: linked with -static, it could not open the CPU "
        "back end");
    return command;
  }
  const Folders folders = find_folders();
  for (std::size_t index = 1; index < command.size(); ++index) {
    std::string& word = command[index];
    const std::string file = fs::path(word).filename();
    if (word.starts_with('-') || !file.starts_with("lib") || !fs::is_regular_file(word)) continue;
    const auto [name, extension] = llvm::StringRef(file).drop_front(3).split('.');
    const bool is_nvidias = extension.starts_with("so") || name.ends_with("_static");
    if (const auto stub = stub_for(name, folders);
        is_nvidias && !stub.empty() && command[index - 1] != "-o")
      word = stub;
  }

  // The linker searches this folder first, so it does not matter how the user has named a library.
  const fs::path links = scratch.new_path("libraries");
  fs::create_directory(links);
  for (const std::string& name : plan.libraries) {
    const fs::path link = links / ("lib" + name + ".a"), stub = stub_for(name, folders);
    if (!stub.empty() && !fs::exists(link)) fs::create_symlink(stub, link);
  }
  command.insert(command.begin() + 1, "-L" + links.string());

  // In a file, because nvcc splits the linker's options at commas and spaces.
  std::string path_option;
  for (const char letter : "-rpath=" + folders.library.string()) path_option += {'\\', letter};
  const std::string options = scratch.new_path("options");
  write_file(options, path_option);
  command.insert(command.end(),
                 {"-L" + folders.library.string(), "-lgpushim", "-Xlinker", "@" + options});
  if (!fallback.empty()) {
    command.push_back(scratch.new_path("fallback.o"));
    write_table({}, fallback, command.back());
  }
  return command;
}

}  // namespace gpushim::nvcc
