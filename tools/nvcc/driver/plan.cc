#include "tools/nvcc/driver/plan.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <set>

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// The compute capability that the CPU device reports.
constexpr unsigned device_architecture = 800;

Words words_of(StringRef line) {
  BumpPtrAllocator memory;
  StringSaver saver(memory);
  SmallVector<const char*> words;
  cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

bool starts_with_any(StringRef word, std::initializer_list<StringRef> starts) {
  return any_of(starts, [&](StringRef start) { return word.starts_with(start); });
}

bool is_assignment(StringRef word) {
  return word.drop_while([](char letter) { return isAlnum(letter) || letter == '_'; })
      .starts_with("=");
}

/// The rest of the first word that starts so.
std::optional<StringRef> value_of(const Words& words, StringRef start) {
  for (StringRef word : words) {
    if (word.consume_front(start)) return word;
  }
  return std::nullopt;
}

/// Thrust and CUB launch only what suits one of nvcc's architectures, so the CPU's must be one too:
/// the latest that a GPU like the CPU device could run, or else the earliest.
unsigned choose_architecture(StringRef list) {
  std::set<unsigned> architectures;
  for (const StringRef item : split(list, ',')) {
    if (unsigned number = 0; !item.getAsInteger(10, number)) architectures.insert(number);
  }
  if (architectures.empty()) return device_architecture;
  const auto later = architectures.upper_bound(device_architecture);
  return later == architectures.begin() ? *later : *std::prev(later);
}

void add_macro(Source& source, const std::string& macro) {
  const StringRef name = StringRef(macro).split('=').first;
  if (name == "__CUDACC_RDC__") source.is_relocatable = true;
  if (name == "__CUDACC_DEBUG__") source.debugging = Debugging::everything;
  if (name == "__CUDA_ARCH_LIST__")
    source.architecture = choose_architecture(StringRef(macro).split('=').second);
  // Programs test these to learn that they are CUDA. The others promise built-ins that clang lacks.
  if (starts_with_any(name, {"__NVCC__", "__CUDACC_VER_", "__CUDACC_EXTENDED_LAMBDA__",
                             "__CUDACC_RELAXED_CONSTEXPR__"})) {
    source.late_macros.push_back(macro);
  } else if (!starts_with_any(name, {"_", "CUDA", "NDEBUG"})) {
    // clang's headers are not written to survive a macro such as N.
    source.late_macros.push_back(macro);
  } else if (!starts_with_any(name, {"__CUDACC_", "__NVCC_"})) {
    source.options.push_back("-D" + macro);
  }
}

void add_host_option(Source& source, const std::string& word) {
  const bool asks_for_lines = starts_with_any(word, {"-g"}) && word != "-g0";
  if (word.starts_with("-fsanitize=") && word.find("address") != std::string::npos)
    source.checks_addresses = true;
  if ((asks_for_lines || source.checks_addresses) && source.debugging == Debugging::none)
    source.debugging = Debugging::lines;
  if (word != "-m64" && starts_with_any(word, {"-m", "-fopenmp", "-ffast-math", "-Ofast"}))
    source.macro_options.push_back(word);
  // These change the layout of types, or which headers are found.
  if (starts_with_any(word, {"-fshort-enums", "-fshort-wchar", "-fpack-struct", "-fsigned-char",
                             "-funsigned-char", "-fms-extensions", "-fchar8_t", "-fno-char8_t",
                             "--sysroot=", "-stdlib=", "--gcc-toolchain="}))
    source.options.push_back(word);
}

/// From the command that preprocesses the file for the host.
Source read_source_options(const Words& words) {
  Source source;
  source.host_compiler = words.front();
  for (auto word = words.begin() + 1; word + 1 < words.end(); ++word) {
    if (word[1] == "-o") source.path = *word;
    const auto options = {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include"};
    const auto* option =
        find_if(options, [&](StringRef start) { return word->starts_with(start); });
    if (option == options.end()) {
      add_host_option(source, *word);
      continue;
    }
    const std::string name = *option, value = *word == name ? *++word : word->substr(name.size());
    if (name == "-D") {
      add_macro(source, value);
    } else if (name == "-U") {
      std::erase_if(source.late_macros,
                    [&](StringRef macro) { return macro.split('=').first == value; });
      source.options.push_back(name + value);
    } else if (value != "cuda_runtime.h") {
      source.options.insert(source.options.end(), {name, value});
    }
  }
  return source;
}

/// From the commands of nvcc's own compilers.
void read_device_options(Source& source, const Words& words) {
  if (const auto standard = value_of(words, "--c++"))
    source.options.push_back("-std=gnu++" + standard->str());
  if (is_contained(words, "-fmad=0")) source.options.emplace_back("-ffp-contract=off");
  if (is_contained(words, "-generate-line-info") && source.debugging == Debugging::none)
    source.debugging = Debugging::lines;
}

}  // namespace

Plan read_plan(std::string_view dry_run) {
  Plan plan;
  std::optional<Source> source;
  for (StringRef line : split(dry_run, '\n')) {
    if (source && line.consume_front("#$ -- Filter Dependencies -- > ")) {
      source->dependency_file = line;
      continue;
    }
    const Words words = line.consume_front("#$ ") ? words_of(line) : Words();
    if (words.size() < 3 || is_assignment(words[0]) || words[0] == "rm") continue;
    if (const auto major = value_of(words, "-D__CUDACC_VER_MAJOR__="))
      major->getAsInteger(10, plan.cuda_major);
    const auto output = find(words, "-o");
    const bool has_output = output > words.begin() && output + 1 < words.end();
    const std::string input = has_output ? output[-1] : "";
    for (const Source& compiled : plan.sources) {
      if (is_contained(words, compiled.object)) plan.keeps_objects = false;
    }

    if (is_contained(words, "-E") && is_contained(words, "-D__CUDACC__") &&
        !value_of(words, "-D__CUDA_ARCH__=")) {
      source = read_source_options(words);
    } else if (is_contained(words, "-Wl,--start-group")) {
      plan.links = true;
      plan.links_statically = is_contained(words, "-static") || is_contained(words, "-static-pie");
      for (StringRef word : words) {
        if (word.consume_front("-l")) plan.libraries.push_back(word.str());
      }
    } else if (source && input.ends_with(".cudafe1.cpp") && is_contained(words, "-c")) {
      source->object = output[1];
      plan.sources.push_back(*source);
      source.reset();
    } else if (has_output && is_contained(words, "-c") && !input.ends_with("link.stub")) {
      plan.other_sources.push_back(input);
    } else if (source) {
      read_device_options(*source, words);
    }
  }
  return plan;
}

}  // namespace gpushim::nvcc
