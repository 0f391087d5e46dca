#include "loader/request.hpp"

#include <algorithm>

#include "loader/catalog/file_names.hpp"
#include "loader/catalog/plain.hpp"
#include "loader/catalog/releases.hpp"
#include "loader/machine/path.hpp"
#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr std::string_view punctuation = " \t\r\n'\"`:;,.()";

Request with_version(Library library, const Version& version) {
  if (library->is_plain()) {
    const auto abi = plain_abi(library, version);
    return {library, abi, version == abi ? Version{} : version};
  }
  if (library->ships == Ships::with_driver)
    return {library, {1}, version[0] > 1 ? version : Version{}};
  if (version.size() > 1 || library->abi_is_apart)
    return {library, abi_of_version(library, version), version};
  // A major alone may leave the ABI open: cudart@10 is 10.0, 10.1 or 10.2.
  return {library, {}, without_year(library, {version[0], 1}).first(1)};
}

std::optional<Request> from_catalog_file(std::string_view name) {
  // A miss with no version is logged as cudnn64_*.dll.
  const bool is_any_version = contains(name, "*");
  auto file = parse_file_name(name, Os::gnu_linux, true);
  if (!file) file = parse_file_name(replace_all(name, "*", "120"), Os::windows);
  if (!file) return std::nullopt;
  const auto& component = *file->component;
  const auto library = component.library;
  if (is_any_version) return Request{library};
  Request request{library, file->abi, file->version};
  if (component.role != Role::main) {
    request.part = &component;
    if (component.suffix != Suffix::version) request.at_least = {};
    if (!component.own_abi.empty()) request.abi = {};
    if (file->abi.size() > 1) {
      request.abi = abi_of_version(library, file->abi);
      request.at_least = file->abi;
    }
  } else if (ends_with_any_case(name, ".dll") &&
             (!component.other_dlls.empty() ||
              (file->abi.empty() && has_abi_in_name(component, Os::windows)))) {
    request.dll = name;
  }
  return request;
}

std::optional<Request> from_file_name(std::string_view typed) {
  const auto name = path::name(Os::windows, typed);
  if (auto request = from_catalog_file(name)) return request;
  const auto description = describe_file_name(name);
  // libcudnn.so.8x is a slip of the hand, and not another library.
  if (!description || (!description->linux_name.empty() && name.starts_with("lib") &&
                       component_with_stem(description->name) != nullptr))
    return std::nullopt;
  return Request{plain_library(*description),
                 description->versions.empty() ? Version{} : description->versions.front()};
}

Parsed<Library> from_short_name(std::string_view name, std::span<const Library> described) {
  if (const auto library = library_named(name)) return {library, {}};
  std::vector<std::string> names;
  for (const auto library : libraries()) names.emplace_back(library->name);
  for (const auto library : described) {
    if (equals_any_case(name, library->name)) return {library, {}};
    names.emplace_back(library->name);
  }
  // Someone who types libcudnn8, cudnn64 or nvinfer has the right letters.
  const auto letters =
      until(name.substr(starts_with_any_case(name, "lib") ? 3 : 0), "0123456789._-= ");
  const auto* with_stem = component_with_stem(letters);
  const auto guess =
      with_stem != nullptr ? std::string(with_stem->library->name) : closest(letters, names);
  const auto hint = guess.empty() ? "the" : text("did you mean '{}'? The", guess);
  return {{},
          text("unknown library '{}'; {} libraries are {}. For any other, give its file name, such "
               "as libfoo.so.3 or foo.dll",
               name.substr(0, 200), hint, join(names, ", "))};
}

}  // namespace

bool Request::admits_abi(const Version& candidate) const {
  if (candidate.empty()) return true;
  if (!abi.empty()) return abi == candidate;
  if (!library->wanted_abis.empty()) return std::ranges::count(library->wanted_abis, candidate) > 0;
  return at_least.empty() || library->abi_is_apart || at_least[0] == candidate[0];
}

bool Request::admits_version(const Version& candidate) const {
  if (library->numbering != Numbering::year) return !candidate.older_than(at_least);
  return !without_year(library, candidate).older_than(without_year(library, at_least).first(2));
}

Parsed<Library> parse_library(std::string_view typed, std::span<const Library> described) {
  typed = trim(typed, punctuation);
  if (const auto request = from_file_name(typed)) return {request->library, {}};
  return from_short_name(typed, described);
}

Parsed<Request> parse_request(std::string_view typed, std::span<const Library> described) {
  typed = trim(typed, punctuation);
  if (auto request = from_file_name(typed)) return {request, {}};
  const auto name = until(typed, "@");
  const auto library = from_short_name(trim(name, punctuation), described);
  if (!library.value) return {{}, library.error};
  if (name.size() == typed.size()) return {Request{*library.value}, {}};
  const auto& file = (*library.value)->file;
  if (file.library->is_plain() && !has_abi_in_name(file, Os::gnu_linux) &&
      !has_abi_in_name(file, Os::windows))
    return {{},
            text("'{}' takes no version, as its description's file names have no {}", name,
                 version_marker)};
  const auto number = trim(after(typed, "@"), " vV");
  if (const auto version = Version::parse(number))
    return {with_version(*library.value, *version), {}};
  return {{},
          text("'{0}' in '{1}' is not a version; write it as in {2}@8 or {2}@8.2",
               number.substr(0, 200), typed.substr(0, 200), file.library->name)};
}

Parsed<Version> parse_release(std::string_view typed) {
  auto number = trim(unquote(typed), " vV");
  if (ends_with_any_case(number, ".x")) number.remove_suffix(2);
  const auto release = Version::parse(number);
  constexpr std::uint32_t implausible_major = 50;
  if (release && (*release)[0] < implausible_major && !series_of_release(*release).empty()) {
    return {release->first(2), {}};
  }
  return {{},
          text("'{}' is not a CUDA release; valid ones are 9.0 and later, such as 10.1 or 12",
               unquote(typed).substr(0, 200))};
}

std::optional<Request> request_of(const StubRecord& stub) {
  const auto library = library_named(stub.library);
  if (!library) return std::nullopt;
  return Request{*library, abi_of_version(*library, stub.stamp.empty() ? stub.version : stub.stamp),
                 stub.stamp};
}

void LinkedStubs::add(const StubRecord& stub) {
  const auto request = request_of(stub);
  if (!request) return;
  add_once(requests, *request);
  // A program that uses only the driver's own libraries runs on an older driver too.
  if (request->library->ships != Ships::with_driver) cuda = std::max(cuda, stub.cuda);
}

}  // namespace gpushim::loader
