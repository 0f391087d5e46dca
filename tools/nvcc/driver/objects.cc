#include "tools/nvcc/driver/objects.hpp"

#include <llvm/ADT/STLExtras.h>

#include "tools/nvcc/driver/cpu_process.hpp"
#include "tools/nvcc/embedded.hpp"
#include "tools/nvcc/object/table.hpp"

namespace gpushim::nvcc {

namespace {

/// The command, changed so that the symbols of its objects say which kernels they have.
Words listing_kernels(Words command, Scratch& scratch) {
  const std::filesystem::path folder = scratch.new_path("include");
  std::filesystem::create_directories(folder / "crt");
  write_file(folder / "crt/host_runtime.h", std::string(host_runtime_text()));
  command.insert(command.begin() + 1, "-I" + folder.string());
  return command;
}

/// There can be more options than a command line holds.
std::string aliases_file(const Pairing& pairing, Scratch& scratch) {
  std::string options;
  for (const auto& [host, kind, index, refusal] : pairing.pairs) {
    if (host.is_local)
      options += "--add-symbol " + alias_of(host) + "=" + host.section + ":" +
                 std::to_string(host.offset) + ",global\n";
  }
  const std::string path = scratch.new_path("aliases");
  write_file(path, options + "--wildcard --strip-symbol=" + sizes_prefix + "*\n");
  return "@" + path;
}

void add_cpu_code(const Source& source, const Manifest& manifest, const std::string& code,
                  const std::string& fallback, Scratch& scratch) {
  if (std::filesystem::is_other(source.object)) return;  // Such as /dev/null.
  const Pairing pairing = pair_with(source.object, manifest);
  if (!manifest.failure.empty() && (!pairing.pairs.empty() || source.is_relocatable))
    warn(source.path + ": its kernels cannot run on the CPU, because " + manifest.failure);
  for (const auto& warning : pairing.warnings) warn(source.path + ": " + warning);
  if (pairing.pairs.empty() && fallback.empty() && !source.is_relocatable) return;

  const std::string table = scratch.new_path("table.o"), host = scratch.new_path("host.o"),
                    joined = scratch.new_path("joined.o");
  write_table(pairing.pairs, fallback, table);
  const std::string object = std::filesystem::absolute(source.object);
  run_quietly({"objcopy", aliases_file(pairing, scratch), object, host}, scratch);
  Words join{"ld", "-r", "-o", joined, host, table};
  if (manifest.failure.empty()) join.push_back(code);
  run_quietly(join, scratch);
  // Written beside the object and then renamed, so that a full disk leaves nvcc's as it was.
  const std::string whole = object + ".gpushim";
  run_quietly({"objcopy", "--wildcard", "--localize-symbol=" + local_prefix + "*", joined, whole},
              scratch);
  std::filesystem::rename(whole, object);
}

}  // namespace

int compile_for_both(const Words& nvcc_command, const std::vector<Source>& sources,
                     const std::string& fallback, Scratch& scratch) {
  const auto nvcc = start(sources.empty() ? nvcc_command : listing_kernels(nvcc_command, scratch));
  Words codes;
  std::vector<Manifest> manifests;
  for (const Source& source : sources) {
    codes.push_back(scratch.new_path("code.o"));
    manifests.push_back(compile_apart(source, codes.back(), scratch));
  }
  if (const int status = wait_for(nvcc); status != 0) return status;
  for (const auto [source, manifest, code] : llvm::zip(sources, manifests, codes)) {
    try {
      add_cpu_code(source, manifest, code, fallback, scratch);
    } catch (const std::exception& error) {
      warn(source.path + ": its kernels cannot run on the CPU: " + error.what());
    }
  }
  return 0;
}

}  // namespace gpushim::nvcc
