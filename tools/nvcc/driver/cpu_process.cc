#include "tools/nvcc/driver/cpu_process.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "tools/nvcc/compile.hpp"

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

}  // namespace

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

}  // namespace gpushim::nvcc
