// The messages of loaders that could not open a library or find a symbol.
#include <algorithm>
#include <array>

#include "loader/catalog/file_names.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/messages.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;
using enum Reason;

constexpr std::size_t longest_path = 220, longest_detail = 300;
constexpr std::string_view could_not_load = "couldnotloaddynamiclibrary";
constexpr std::string_view cannot_open = ":cannotopensharedobjectfile";

struct Phrase {
  std::string_view words;
  Reason reason;
};

// The words that come first in the text count, and of those the first row.
constexpr auto phrases = std::to_array<Phrase>({
    {":cannotopensharedobjectfile:permissiondenied", damaged},
    {":cannotopensharedobjectfile:toomanyopenfiles", out_of_resources},
    {cannot_open, not_installed},
    {".dllnotfound", not_installed},
    {"filetooshort", damaged},
    {"invalidelfheader", damaged},
    {"wrongelfclass", wrong_platform},
    {"errorcode193", wrong_platform},
    {"errorcode126", missing_dependency},
    {"errorcode127", mixed_install},
    {"versionglibc", wrong_platform},
    {"versioncxxabi_", wrong_platform},
    {"undefinedsymbol", mixed_install},
    {"notdefinedinfile", mixed_install},
    {":versionlib", renamed},
    {"failedtomapsegment", out_of_resources},
    {"cannotallocatememory", out_of_resources},
});

const Phrase* phrase_in(std::string_view said) {
  for (; !said.empty(); said.remove_prefix(1)) {
    for (const auto& phrase : phrases) {
      if (said.front() == phrase.words.front() && said.starts_with(phrase.words)) return &phrase;
    }
  }
  return nullptr;
}

std::string quote(Excerpt said) { return said.first_line().first(longest_detail).quotation(); }

/// A failure to load `file`, which `said` explains.
LoggedLoad explained(File file, Excerpt said) {
  said = said.until("dso_loader").until("ld_library_path:").until("couldnotload");
  LoggedLoad load{std::move(file)};
  const auto* phrase = phrase_in(said.text);
  if (phrase == nullptr) {
    // A loader puts the path of a file that it has found in front of what is wrong with it.
    const bool names_a_path = said.text.starts_with('/') || said.from(1).text.starts_with(":\\");
    if (!names_a_path && !said.text.starts_with("notfound;")) return load;
    if (names_a_path) load.reason = damaged;
    load.is_recognised = false;
  } else if (phrase->words == cannot_open) {
    auto absent = last_file(said.until(cannot_open));
    if (absent.name.empty() || absent.is_same_as(load.file)) return load;
    load.reason = missing_dependency;
    load.culprit = std::move(absent);
  } else if (phrase->words == ".dllnotfound") {
    return load;
  } else {
    load.reason = phrase->reason;
  }
  load.detail = quote(said);
  return load;
}

void opened(const Match& match, Evidence& evidence) {
  auto file = first_file(match.after.first(longest_path));
  if (file.component != nullptr || evidence.load_of(file) != nullptr)
    evidence.add({std::move(file), true});
}

/// "Could not load dynamic library 'NAME'; dlerror: REASON: DETAIL"
struct OwnLine {
  Excerpt name;
  Reason reason;
  Excerpt detail;
};

std::optional<OwnLine> own_line(Excerpt after_marker) {
  constexpr std::string_view separator = ";dlerror:";
  constexpr std::size_t longest_reason = 24;
  const auto name = after_marker.first(longest_path).until(separator);
  const auto said = after_marker.from(name.text.size());
  const auto word = said.from(separator.size()).first(longest_reason).until(":");
  const auto reason = reason_named(word.text);
  if (!said.text.starts_with(separator) || !reason) return std::nullopt;
  return OwnLine{name, *reason, said.from(separator.size() + word.text.size() + 1).first_line()};
}

/// A DLL of any version is written as cudnn64_*.dll, and the star is not kept.
File file_of(const OwnLine& line) {
  auto file = first_file(line.name);
  const auto starred = replace_all(replace_all(file.name, "__", "_*_"), "_.", "_*.");
  if (const auto known = parse_file_name(replace_all(starred, "*", "120"), file.os);
      known && starred != file.name)
    file = {starred, file.os, known->component};
  return file;
}

void dso_loader_failed(const Match& match, Evidence& evidence) {
  if (const auto line = own_line(match.after)) {
    if (const auto copy = last_file(line->detail);
        line->reason == not_searched && copy.component != nullptr) {
      const auto at = line->detail.text.rfind(lower(copy.name));
      if (auto folder = folder_at(line->detail.first(at)); !folder.empty())
        evidence.add_copy({copy, std::move(folder)});
    }
    return evidence.add({.file = file_of(*line),
                         .reason = line->reason,
                         .detail = quote(line->detail),
                         .by_dso_loader = true,
                         .is_own = true,
                         .report = Report::warning});
  }
  const auto name = match.after.first(longest_path).until("dlerror:");
  auto file = first_file(name);
  if (file.component == nullptr) return;
  auto load = explained(std::move(file), match.after.from(name.text.size()).first(8).has("dlerror:")
                                             ? match.after.after("dlerror:")
                                             : Excerpt{});
  load.by_dso_loader = true;
  load.report = Report::warning;
  evidence.add(std::move(load));
}

/// cuDNN's words for a part, and onnxruntime's for a provider.
void part_failed(const Match& match, Evidence& evidence) {
  auto file = first_file(match.after.first(longest_path));
  if (file.component == nullptr && !contains(file.name, "providers_cuda") &&
      !starts_with_any_case(file.name, "zlibwapi"))
    return;
  const auto error = match.after.from(match.after.first(longest_path).text.find("error"));
  evidence.add(explained(std::move(file), error.from(error.text.starts_with("error:") ? 6 : 0)));
}

void add_absent(File file, Evidence& evidence) { evidence.add_absent({std::move(file)}); }

void absent_before(const Match& match, Evidence& evidence) {
  auto file = last_file(match.before.last(80));
  if (match.after.text.starts_with(":toomanyopenfiles"))
    return evidence.see(Sign::out_of_resources);
  if (!match.after.text.starts_with(":permissiondenied"))
    return add_absent(std::move(file), evidence);
  evidence.add({std::move(file), false, damaged, "permission denied"});
}

void absent_after(const Match& match, Evidence& evidence) {
  auto file = first_file(match.after.first(45));
  if (file.component != nullptr || starts_with_any_case(file.name, "zlibwapi") ||
      starts_with_any_case(file.name, "msvcp")) {
    add_absent(std::move(file), evidence);
  }
}

/// ldd's "libcudnn.so.8 => not found", and "cudnn64_8.dll not found".
void absent_in_listing(const Match& match, Evidence& evidence) {
  auto file = last_file(match.before.last(60));
  if (file.component != nullptr && ends_with_any_case(trim(match.before.text, "="), file.name) &&
      !match.after.text.starts_with("(requiredby")) {
    add_absent(std::move(file), evidence);
  }
}

template <Reason reason>
void unusable_before(const Match& match, Evidence& evidence) {
  if (evidence.line_has_failure()) return;
  if (!match.before.text.ends_with(':')) return;  // A preload that ld.so ignored has a bracket.
  evidence.add(
      {last_file(match.before.last(80)), false, reason, quote(match.from_marker.first(40))});
}

/// Whether a symbol is in a namespace of PyTorch's or TensorFlow's, however it is mangled.
bool is_frameworks(Excerpt symbol) {
  const auto has_any = [&](std::string_view list) {
    return std::ranges::any_of(words(list), [&](auto piece) { return symbol.has(piece); });
  };
  if (symbol.text.starts_with("_z"))
    return has_any("3c10 n2at k2at 5torch 6caffe2 tensorflow 3tsl");
  return has_any("c10:: at:: torch:: tensorflow:: @c10@ @at@ @torch@ thpvariable aoti_torch") ||
         symbol.text.starts_with("torch_");
}

/// `importer` needs `symbol`, and no library has it. `said` is the whole complaint.
void symbol_missing(File importer, Excerpt symbol, Excerpt said, Evidence& evidence) {
  symbol = symbol.first_line().first(160);
  const auto start = symbol.first(20);
  const auto written = symbol.first(5).str();
  // Every driver has these.
  if (start.text.starts_with("cuinit") || start.text.starts_with("cudrivergetversion"))
    return evidence.see(Sign::driver_absent);
  // The driver's functions alone have a capital right after "cu".
  if ((written.starts_with("cu") && written.size() > 2 && lower(written[2]) != written[2]) ||
      written.starts_with("nvml"))
    return evidence.see(Sign::driver_too_old);
  auto reason = mixed_install;
  if (importer.component == nullptr && is_frameworks(symbol)) {
    const bool is_own_part = std::ranges::any_of(
        words("libtorch_ libtorch. libc10 torch_cuda. torch_cpu. c10_ libtensorflow_ _pywrap_"),
        [&](auto name) { return importer.name.starts_with(name); });
    if (!is_own_part) reason = wrong_framework_build;
  } else if (importer.component == nullptr && !start.has("nvjitlink") && !start.has("cublas") &&
             !start.has("cudnn") && !start.has("cusparse") && !start.has("cupti") &&
             !start.text.starts_with("nccl") &&
             first_file(symbol.after(",version")).component == nullptr) {
    if (!start.text.starts_with("cuda") && !start.text.starts_with("__cuda"))
      return evidence.see(Sign::other_symbol_undefined);
    reason = wrong_cuda_build;
  }
  if (importer.name.empty()) importer.name = "a library";
  evidence.add({std::move(importer), false, reason, quote(said.first(120))});
}

void undefined_symbol(const Match& match, Evidence& evidence) {
  symbol_missing(last_file(match.before.last(80)), match.after, match.from_marker, evidence);
}

/// "The procedure entry point X could not be located in the dynamic link library Y"
void entry_point_missing(const Match& match, Evidence& evidence) {
  evidence.os = Os::windows;
  symbol_missing(first_file(match.after), match.after, match.from_marker, evidence);
}

void symbol_not_defined(const Match& match, Evidence& evidence) {
  const auto file = first_file(match.after.first(60));
  if (file.component == nullptr) return evidence.see(Sign::other_symbol_undefined);
  const auto importer = last_file(match.before.first(match.before.text.rfind("symbol")));
  evidence.add({importer.name.empty() ? file : importer, false, mixed_install,
                "it imports a symbol that the " + file.name + " in use does not have"});
}

/// "version `GLIBC_2.27' not found (required by libcurand.so.10)"
void version_node_missing(const Match& match, Evidence& evidence) {
  const auto node = match.before.last(50).after_last("version");
  if (auto file = first_file(node); file.component != nullptr) {
    evidence.add({std::move(file), false, renamed, "its symbols are those of another version"});
  } else if (node.text.starts_with("glibc") || node.text.starts_with("cxxabi")) {
    auto importer = first_file(match.after.until(")"));
    if (importer.name.empty()) importer.name = "the program";
    evidence.add({std::move(importer), false, wrong_platform,
                  "it needs " + node.str() + ", which that system does not have"});
  }
}

/// Windows names the DLL that was asked for, not the one that is absent.
template <Reason reason>
void windows_refused(const Match& match, Evidence& evidence) {
  auto path = match.after.after("errorloading");
  if (path.text.empty()) path = match.after.after("whentryingtoload");
  if (path.text.empty() && match.before.has("errorloading")) {
    if (auto absent = first_file(match.before.after_last("whichdependson")); !absent.name.empty()) {
      evidence.add(
          {first_file(match.before.after_last("errorloading")), false, reason, {}, absent});
      return add_absent(std::move(absent), evidence);
    }
  }
  auto file = first_file(path.text.empty() ? match.after.first_line() : path);
  if (file.os != Os::windows && reason == wrong_platform) file = {"a DLL", Os::windows};
  if (file.os != Os::windows)
    return evidence.see(reason == mixed_install ? Sign::extension_lacks_function
                                                : Sign::extension_failed);
  constexpr std::string_view detail =
      reason == missing_dependency ? "Windows error 126, which does not say which DLL is absent"
      : reason == wrong_platform   ? "Windows error 193: it, or a DLL that it needs, is not 64-bit"
                                   : "Windows error 127: a DLL that it needs lacks a function";
  evidence.os = Os::windows;
  evidence.add({std::move(file), false, reason, std::string(detail)});
}

/// Python's, Java's and .NET's words for Windows' error 126, after the name of the DLL.
void dependency_absent(const Match& match, Evidence& evidence) {
  if (evidence.line_has_failure()) return;
  auto file = last_file(match.before.last_line().last(80));
  if (file.name.empty()) return;
  // A name with no folder was searched for, and may itself be what is absent.
  const auto name = match.before.text.rfind(lower(file.name));
  if (!match.before.first(name).text.ends_with('\\') &&
      !match.before.first(name).text.ends_with('/'))
    return add_absent(std::move(file), evidence);
  evidence.add({std::move(file), false, missing_dependency,
                "the system does not say which of the files that it needs is absent"});
}

void python_dll_failed(const Match& match, Evidence& evidence) {
  const auto said = match.after.first(120);
  // A DLL that is there and fails to start wants, as a rule, a newer processor.
  if (said.has("initializationroutine") || said.has("pagingfile"))
    return evidence.see(Sign::failure);
  evidence.see(said.has("procedure") || said.has("指定的程序") ? Sign::extension_lacks_function
                                                               : Sign::extension_failed);
}

/// "libcublas.so.*[0-9] not found in the system path", from PyTorch's search for its wheels.
void torch_lacks_wheel(const Match& match, Evidence& evidence) {
  if (match.before.last(30).has(".so.")) evidence.see(Sign::wheels_missing);
}

/// musl's loader, which cannot serve a library that was built for glibc.
void not_relocated(const Match& match, Evidence& evidence) {
  evidence.add({first_file(match.after.first_line()), false, wrong_platform,
                "it needs glibc, and that system has musl"});
}

void no_module(const Match& match, Evidence& evidence) {
  const auto name = lower(match.after.first_line().first(60).str());
  const auto module = until(name, " ;");
  const auto package = until(module, ".");
  const auto is_one_of = [&](std::string_view list) {
    return std::ranges::count(words(list), package) > 0;
  };
  if (is_one_of("torch tensorflow jax jaxlib cupy cupy_backends onnxruntime numba paddle") &&
      package != module) {
    evidence.see(Sign::package_incomplete);
  } else if (is_one_of("cupy cuda pycuda tensorrt nvidia pynvml")) {
    evidence.see(Sign::module_absent);
  } else if (contains(module, "cuda") || module.ends_with("._c") || module.ends_with("._ext")) {
    evidence.see(Sign::built_without_cuda);  // The extension that nvcc compiles.
  }
}

void named(const Match& match, Evidence& evidence) {
  evidence.add_named_file(file_at(match.before, match.from_marker));
}

constexpr auto table = std::to_array<Message>({
    {"successfullyopenedcudalibrary", opened},
    {"successfullyopeneddynamiclibrary", opened},
    {"couldntopencudalibrary", dso_loader_failed},
    {"couldnotdlopenlibrary", dso_loader_failed},
    {could_not_load, dso_loader_failed},
    {"couldnotloadlibrary", part_failed},
    {"failedtoloadlibrary", part_failed},
    {cannot_open, absent_before},
    {"isnotfoundorcannotbeloaded", absent_before},
    {"notfound", absent_in_listing},
    {"wasnotfound.", absent_in_listing},
    {"ismissingfromyourcomputer", absent_in_listing},
    {"nvrtc:error:failedtoopen", absent_after},
    {"couldnotfind", absent_after},
    {"couldnotfindthedll(s)", absent_after},
    {"couldnotlocate", absent_after},
    {"unabletoloadanyof", absent_after},
    {"loadlibraryfailedfor", absent_after},
    {"filetooshort", unusable_before<damaged>},
    {"invalidelfheader", unusable_before<damaged>},
    {"wrongelfclass", unusable_before<wrong_platform>},
    {"undefinedsymbol:", undefined_symbol},
    {"notdefinedinfile", symbol_not_defined},
    {"notfound(requiredby", version_node_missing},
    {"winerror126", windows_refused<missing_dependency>},
    {"winerror127", windows_refused<mixed_install>},
    {"winerror193", windows_refused<wrong_platform>},
    {"failedwitherror126", windows_refused<missing_dependency>},
    {"whichismissing.(error126", windows_refused<missing_dependency>},
    {"winerror1114", see<Sign::extension_failed>},
    {"oneofitsdependencies", dependency_absent},
    {"cantfinddependentlibraries", dependency_absent},
    {"dllloadfailed", python_dll_failed},
    {"procedureentrypoint", entry_point_missing},
    {"notfoundinthesystempath", torch_lacks_wheel},
    {"pagingfileistoosmall", see<Sign::out_of_resources>},
    {"winerror1455", see<Sign::out_of_resources>},
    {"failedtomapsegment", see<Sign::out_of_resources>},
    {"statictlsblock", see<Sign::out_of_resources>},
    {"cannotenableexecutablestack", unusable_before<wrong_platform>},
    {"cannotreadfiledata", unusable_before<damaged>},
    {"elfloadcommand", unusable_before<damaged>},
    {"errorrelocating", not_relocated},
    {"nomodulenamed", no_module},
    {".so.", named},
    {".dll", named},
});

}  // namespace

std::size_t size_of_own_line(Excerpt text) {
  const auto line = text.text.starts_with(could_not_load)
                        ? own_line(text.from(could_not_load.size()))
                        : std::nullopt;
  return line ? static_cast<std::size_t>(line->detail.text.end() - text.text.begin()) : 0;
}

std::span<const Message> load_messages() { return table; }

}  // namespace gpushim::doctor::logs
