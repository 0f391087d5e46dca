#include "tools/nvcc/driver/objects.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "tools/nvcc/compile.hpp"
#include "tools/nvcc/embedded.hpp"
#include "tools/nvcc/object/table.hpp"

namespace gpushim::nvcc {

// The manifest passes from one process to another as JSON.
namespace json = llvm::json;

json::Value toJSON(const Manifest::Kernel& kernel) {
  return json::Object{{"name", kernel.name.name},
                      {"parameters", kernel.name.parameters},
                      {"symbol", kernel.symbol},
                      {"sizes", kernel.parameter_sizes},
                      {"obstacles", kernel.obstacles}};
}

bool fromJSON(const json::Value& value, Manifest::Kernel& kernel, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("name", kernel.name.name) &&
         fields.map("parameters", kernel.name.parameters) && fields.map("symbol", kernel.symbol) &&
         fields.map("sizes", kernel.parameter_sizes) && fields.map("obstacles", kernel.obstacles);
}

bool fromJSON(const json::Value& value, Manifest& manifest, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("kernels", manifest.kernels) &&
         fields.map("variables", manifest.variables);
}

namespace {

[[noreturn]] void compile_and_exit(const Source& source, const std::string& object,
                                   const std::string& report) noexcept {
  llvm::install_fatal_error_handler(
      [](void* path, const char* reason, bool /*is_crash*/) {
        std::ofstream(static_cast<const char*>(path)) << "LLVM failed on it: " << reason;
        _exit(1);
      },
      const_cast<char*>(report.c_str()));
  try {
    const Manifest manifest = compile_for_cpu(source, object);
    std::string text;
    llvm::raw_string_ostream(text) << json::Value(
        json::Object{{"kernels", manifest.kernels}, {"variables", manifest.variables}});
    write_file(report, text);
    _exit(0);
  } catch (const std::exception& error) {
    std::ofstream(report) << error.what();
    _exit(1);
  }
}

/// Gives clang the host compiler's own headers, such as omp.h, and the macros of its options, on
/// which a type's layout may depend.
void follow_host_compiler(Source& source, Scratch& scratch) {
  const auto ask = [&](Words arguments) {
    const std::string answer = scratch.new_path("answer");
    arguments.insert(arguments.begin(), source.host_compiler);
    return wait_for(start(arguments, answer)) == 0 ? read_file(answer) : "";
  };
  const std::string headers = ask({"-print-file-name=include"});
  if (!headers.empty())
    source.options.push_back("-idirafter" + llvm::StringRef(headers).trim().str());
  if (source.macro_options.empty()) return;

  Words listing{"-dM", "-E", "-x", "c++", "/dev/null"};
  const std::string usual = ask(listing);
  listing.insert(listing.end(), source.macro_options.begin(), source.macro_options.end());
  const std::string all = ask(listing);
  for (llvm::StringRef line : llvm::split(all, '\n')) {
    if (!line.consume_front("#define ")) continue;
    const auto [name, value] = line.split(' ');
    if (usual.find(("#define " + name + " ").str()) == std::string::npos)
      source.late_macros.push_back((name + "=" + value).str());
  }
}

/// In a process of its own, so that not even a crash of clang or LLVM stops the GPU's build.
Manifest compile_apart(Source source, const std::string& object, Scratch& scratch) {
  follow_host_compiler(source, scratch);
  const std::string report = scratch.new_path("manifest");
  llvm::sys::ProcessInfo child;
  child.Pid = fork();
  if (child.Pid == 0) compile_and_exit(source, object, report);
  if (child.Pid < 0)
    return {{}, {}, std::string("no process could be started for it: ") + std::strerror(errno)};
  const int status = wait_for(child);
  const std::string text = read_file(report);
  if (status != 0)
    return {{},
            {},
            text.empty() ? "compiling it ended with the status " + std::to_string(status) : text};
  auto manifest = json::parse<Manifest>(text);
  return manifest ? std::move(*manifest) : Manifest{{}, {}, llvm::toString(manifest.takeError())};
}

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
