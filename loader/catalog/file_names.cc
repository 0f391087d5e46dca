#include "loader/catalog/file_names.hpp"

#include <algorithm>

#include "loader/catalog/plain.hpp"
#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr auto glibc = std::to_array<std::string_view>(
    {"libc.so.", "libm.so.", "libdl.so.", "libpthread.so.", "librt.so.", "libutil.so.",
     "libresolv.so.", "ld-linux", "ld64.so."});
constexpr std::string_view windows_system =
    " advapi32 bcrypt bcryptprimitives cfgmgr32 combase comctl32 comdlg32 crypt32 cryptbase d3d9"
    " d3d11 d3d12 dbghelp devobj dxcore dxgi gdi32 imagehlp imm32 iphlpapi kernel32 kernelbase"
    " msasn1 msvcrt ncrypt netapi32 ntdll ole32 oleaut32 opengl32 powrprof psapi rpcrt4 sechost"
    " secur32 setupapi shell32 shlwapi ucrtbase user32 userenv version winmm wintrust wldp ws2_32"
    " wsock32 wtsapi32 ";

std::string_view dll_stem(const Component& component) {
  return component.dll_stem.empty() ? component.stem : component.dll_stem;
}

/// What the number in a file's name says. It may be empty.
FileName with_number(const Component& component, const Version& number) {
  const auto library = component.library;
  if (library->ships == Ships::with_driver) {
    const auto abi =
        component.own_abi.empty() ? abi_of_version(library, number) : component.own_abi;
    // WSL's and Jetson's libcuda.so.1.1 is no driver version.
    return {&component, abi, number[0] >= 100 ? number : Version{}};
  }
  if (number.size() < 2) return {&component, number, {}};
  // libnvvm.so.4.0.0 is numbered as its ABI is, and not as its version.
  if (library->abi_is_apart && library->numbering == Numbering::toolkit)
    return {&component, number.first(1), {}};
  const auto abi =
      component.suffix == Suffix::minor ? number.first(2) : abi_of_version(library, number);
  return {&component, abi, abi == number ? Version{} : number};
}

std::optional<FileName> parse_soname(std::string_view name, bool any_case) {
  const auto same = [&](std::string_view a, std::string_view b) {
    return any_case ? equals_any_case(a, b) : a == b;
  };
  if (!same(name.substr(0, 3), "lib") || !may_start_a_stem(name.substr(3))) return std::nullopt;
  const auto stem = name.substr(3, name.find('.') - 3);
  const auto* component = component_with_stem(stem);
  if (component == nullptr || !same(stem, component->stem)) return std::nullopt;
  const auto ending = name.substr(3 + stem.size());
  if (same(ending, ".so")) return with_number(*component, {});
  if (!same(ending.substr(0, 4), ".so.")) return std::nullopt;
  const auto number = Version::parse(ending.substr(4));
  return number ? std::optional(with_number(*component, *number)) : std::nullopt;
}

/// DLL names drop the dot: 92 is 9.2 and 101 is 10.1, but 12 is 12.
Version expand_dll_number(const Component& component, const Version& number) {
  const auto packed = number[0];
  if (number.size() > 1 || packed < 50 || packed > 999) return number;
  const bool major_only = packed >= 120 && component.suffix != Suffix::minor;
  return major_only ? Version{packed / 10} : Version::undotted(packed);
}

/// A toolkit's DLL that has no number in its name has only ever had one ABI.
FileName with_no_number(const Component& component) {
  return with_number(component, abi_in(known_series().front(), component.library)
                                    .first(component.role == Role::main ? 2 : 0));
}

std::optional<FileName> parse_dll_ending(const Component& component, std::string_view ending) {
  const auto style = component.dll_style;
  if (ending.empty() && style == DllStyle::suffix) return FileName{&component, {}, {}};
  if (style == DllStyle::plain) {
    if (!ending.empty()) return std::nullopt;
    return with_no_number(component);
  }
  const std::string_view infix =
      style == DllStyle::linker || style == DllStyle::suffix ? "_" : "64_";
  if (!ending.starts_with(infix)) return std::nullopt;
  ending.remove_prefix(infix.size());
  const bool has_patch = ending.ends_with("_0");
  const auto number = Version::parse(ending.substr(0, ending.size() - (has_patch ? 2 : 0)));
  if (!number) return std::nullopt;
  // nvvm64_40_0.dll has the ABI 4.
  if (has_patch && component.library->abi_is_apart)
    return with_number(component, {(*number)[0] / 10});
  return with_number(component, expand_dll_number(component, *number));
}

std::optional<FileName> parse_dll_name(std::string_view name) {
  if (!may_start_a_stem(name) || !ends_with_any_case(name, ".dll")) return std::nullopt;
  name.remove_suffix(4);
  for (const auto* component : components()) {
    for (const auto other : words(component->other_dlls)) {
      if (equals_any_case(name, other)) return with_no_number(*component);
    }
    const auto stem = dll_stem(*component);
    if (!starts_with_any_case(name, stem)) continue;
    if (auto parsed = parse_dll_ending(*component, name.substr(stem.size()))) return parsed;
  }
  return std::nullopt;
}

std::string_view plain_pattern(Library library, Os os) {
  return os == Os::windows ? library->windows_name : library->linux_name;
}

std::string plain_name(Library library, const Version& abi, Os os) {
  auto pattern = plain_pattern(library, os);
  if (pattern.empty()) pattern = os == Os::windows ? library->linux_name : library->windows_name;
  if (!abi.empty()) return replace_all(pattern, version_marker, abi.str());
  return replace_all(replace_all(pattern, text(".so.{}", version_marker), ".so"), version_marker,
                     "*");
}

std::optional<FileName> parse_plain_name(const Component& component, std::string_view name, Os os) {
  const auto same = [&](std::string_view a, std::string_view b) {
    return os == Os::windows ? equals_any_case(a, b) : a == b;
  };
  const auto pattern = plain_pattern(component.library, os);
  const auto marker = pattern.find(version_marker);
  const auto start = pattern.substr(0, marker);
  const auto end = after(pattern, version_marker);
  const bool is_unnumbered =
      marker == std::string_view::npos
          ? same(name, pattern)
          : start.ends_with(".so.") && end.empty() && name == start.substr(0, start.size() - 1);
  if (is_unnumbered && !name.empty()) return FileName{&component, {}, {}};
  if (marker == std::string_view::npos || name.size() <= start.size() + end.size() ||
      !same(name.substr(0, start.size()), start) ||
      !same(name.substr(name.size() - end.size()), end))
    return std::nullopt;
  const auto number =
      Version::parse(name.substr(start.size(), name.size() - start.size() - end.size()));
  if (!number) return std::nullopt;
  const auto abi = plain_abi(component.library, *number);
  return FileName{&component, abi, abi == *number ? Version{} : *number};
}

std::string dll_name(const Component& component, const Version& abi) {
  const auto stem = dll_stem(component);
  const bool by_year = component.library->numbering == Numbering::year && abi >= Version{11};
  const auto packed = abi.empty() || by_year ? "*" : replace_all(abi.str(), ".", "");
  const auto with_minor = abi.size() == 1 ? packed + "0" : packed;
  switch (component.dll_style) {
    case DllStyle::plain: break;
    case DllStyle::infix64: return text("{}64_{}.dll", stem, packed);
    case DllStyle::compiler:
      return text("{}64_{}{}.dll", stem, with_minor, abi[0] == 9 ? "" : "_0");
    case DllStyle::linker: return text("{}_{}_0.dll", stem, with_minor);
    case DllStyle::suffix:
      if (abi.empty() || abi[0] >= 10) return text("{}_{}.dll", stem, packed);
  }
  return text("{}.dll", stem);
}

}  // namespace

std::optional<FileName> parse_file_name(std::string_view name, Os os, bool any_case) {
  return os == Os::windows ? parse_dll_name(name) : parse_soname(name, any_case);
}

std::optional<FileName> parse_name_of(const Component& component, std::string_view name, Os os) {
  if (component.library->is_plain()) return parse_plain_name(component, name, os);
  const auto parsed = parse_file_name(name, os);
  return parsed && parsed->component == &component ? parsed : std::nullopt;
}

bool is_name_of(const Component& component, std::string_view name, Os os) {
  return parse_name_of(component, name, os).has_value();
}

std::string file_name(const Component& component, const Version& abi, Os os) {
  if (component.library->is_plain()) return plain_name(component.library, abi, os);
  if (os == Os::windows)
    return dll_name(component, abi.first(component.suffix == Suffix::version ? 1 : 2));
  auto name = std::string("lib").append(component.stem).append(".so");
  return abi.empty() || component.suffix == Suffix::none ? name
                                                         : name.append(".").append(abi.str());
}

bool has_abi_in_name(const Component& component, Os os) {
  return file_name(component, {1}, os) != file_name(component, {12}, os);
}

Version suffix_of_part(const Component& part, const Version& abi, const Version& version) {
  switch (part.suffix) {
    case Suffix::abi: break;
    case Suffix::minor: return std::max(version.first(2), abi.first(1));
    case Suffix::version: return version.empty() ? abi : version.first(3);
    case Suffix::none: return {};
  }
  return part.own_abi.empty() ? abi : part.own_abi;
}

Version version_implied_by(const Component& component, const Version& abi) {
  const auto library = component.library;
  if (library->abi_is_apart) return {};
  if (library->numbering != Numbering::toolkit || abi.size() < 2 ||
      component.suffix == Suffix::minor)
    return abi;
  const auto series = series_with_abi(library, abi);
  return std::ranges::any_of(series, has_several_releases) ? abi.first(1) : abi;
}

std::optional<std::string> lookup_alias(const Component& part, const Version& abi, Os os) {
  // Up to CUDA 11.0, such a part was asked for with no number.
  if (os == Os::windows || part.suffix != Suffix::minor || abi > Version{11, 0})
    return std::nullopt;
  return file_name(part, {}, os);
}

bool is_part_of_glibc(std::string_view name) {
  return std::ranges::any_of(glibc, [&](auto start) { return name.starts_with(start); });
}

bool is_system_library(std::string_view name, Os os) {
  if (os == Os::gnu_linux)
    return is_part_of_glibc(name) || name.starts_with("libgcc_s.so.") ||
           name.starts_with("libstdc++.so.");
  const auto word = ' ' + lower(until(name, ".")) + ' ';
  return contains(windows_system, word) || word.starts_with(" api-ms-") ||
         word.starts_with(" ext-ms-");
}

bool is_visual_cpp_runtime(std::string_view name) {
  return starts_with_any_case(name, "vcruntime") || starts_with_any_case(name, "msvcp") ||
         starts_with_any_case(name, "msvcr1") || starts_with_any_case(name, "vcomp");
}

}  // namespace gpushim::loader
