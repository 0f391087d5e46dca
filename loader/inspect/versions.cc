#include "loader/inspect/versions.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

/// NVIDIA's headers define their versions right after the licence.
constexpr std::size_t header_start = 8192, largest_version_file = 65536;

bool numbered_as_toolkit(Library library) { return library->numbering != Numbering::own; }

bool is_cuda_release(const Version& version) { return version[0] >= 9 && version[0] < 50; }

/// A record can outlive the file that it described, and a DLL's version may be anyone's.
bool is_plausible(const Version& version, const Copy& copy) {
  const auto library = copy.library();
  if (version.empty()) return false;
  if (library->ships == Ships::with_driver) return version[0] >= 100;
  if (library->abi_is_apart) return !numbered_as_toolkit(library) || is_cuda_release(version);
  if (copy.abi.empty()) return library->ships != Ships::alone || library->abis.has(version[0]);
  return without_year(library, version).agrees_with(version_implied_by(*copy.component, copy.abi));
}

/// The CUDA major that a file's folders name: nvidia/cu13/lib, bin\\12.6, libcutensor/12.
Version release_in_path(const Copy& copy, Os os) {
  constexpr std::size_t deepest = 3;
  const auto path = lower(copy.real);
  const auto names = words(path, "\\/");
  const auto& own = copy.library()->places(os);
  const bool sorts_by_release = contains(own.folders, "*") || contains(own.known, "*");
  for (std::size_t up = 1; up <= deepest && up + 1 < names.size(); ++up) {
    const auto name = names[names.size() - 1 - up];
    const bool is_wheels = name.starts_with("cu") && std::ranges::count(names, "nvidia") > 0;
    const bool may_name_one =
        is_wheels || names[names.size() - 2 - up] == "bin" || (up == 1 && sorts_by_release);
    const auto named = Version::parse(name.substr(is_wheels ? 2 : 0));
    if (may_name_one && named && is_cuda_release(*named)) return named->first(1);
  }
  return {};
}

/// Windows' 27.21.14.6089 is driver 460.89: the last five digits.
Version driver_number(const Version& file_version) {
  if (file_version.size() < 4 || file_version[0] == 0) return {};
  const auto digits = std::to_string(100000 + file_version[2] % 10 * 10000 + file_version[3]);
  return Version::leading(digits.substr(1, 3) + "." + digits.substr(4));
}

Version from_toolkit_files(Survey& survey, const std::string& root, const Copy& copy) {
  const auto read = [&](std::string_view name, std::size_t limit) -> std::string_view {
    return survey.files.read(survey.files.join(root, name), limit);
  };
  const auto key = replace_all(until(copy.library()->packages, " "), "-", "_");
  auto version = read_toolkit_version(read("version.json", largest_version_file), key);
  if (!version.empty() || !numbered_as_toolkit(copy.library())) return version;
  version = Version::leading(after(read("version.txt", header_start), "CUDA Version "));
  if (!version.empty()) return version;
  const auto packed =
      read_version_macros(read("include/cuda_runtime_api.h", header_start), {"CUDART_VERSION"});
  return packed.empty() ? packed : release_of_packed(packed[0]);
}

Version from_install(Survey& survey, const std::string& root, const Copy& copy) {
  const auto library = copy.library();
  if (library->ships == Ships::with_toolkit) {
    if (auto version = from_toolkit_files(survey, root, copy); is_plausible(version, copy))
      return version;
  }
  for (const auto header : words(library->headers)) {
    const auto path = survey.files.join(survey.files.join(root, "include"), header);
    auto version =
        read_version_macros(survey.files.read(path, header_start), words(library->macros));
    if (is_plausible(version, copy)) return version;
  }
  return {};
}

}  // namespace

Version stamped_version(Survey& survey, const Copy& copy) {
  const auto& binary = *copy.binary;
  const bool is_driver = copy.library()->ships == Ships::with_driver;
  const auto name = parse_name_of(*copy.component, survey.files.name(copy.real), survey.os);
  // Many DLLs have numeric fields that start with 6, and the real number in their description.
  for (const auto& version :
       {Version::leading(after(binary.description, "Version ")), name ? name->version : Version{},
        is_driver ? driver_number(binary.file_version) : binary.file_version}) {
    if (is_plausible(version, copy)) return version;
  }
  return {};
}

Version recorded_version(Survey& survey, Packages& packages, const Copy& copy) {
  const auto* package = packages.owner(copy.library(), copy.real);
  if (package != nullptr && (!package->is_toolkit || numbered_as_toolkit(copy.library()))) {
    auto version = package->version.first(package->is_toolkit ? 2 : 5);
    if (is_plausible(version, copy)) return version;
  }
  // The root is above lib or bin, and two above bin\x64 and a distribution's lib/<triplet>.
  auto root = survey.files.parent(copy.real);
  for (int depth = 0; depth < 2; ++depth) {
    root = survey.files.parent(root);
    if (auto version = from_install(survey, root, copy); !version.empty()) return version;
    if (survey.files.is_directory(survey.files.join(root, "include"))) break;
  }
  if (!copy.library()->places(survey.os).folders.empty()) {
    for (const auto& above : possible_roots(survey.files.parent(copy.real), copy.library(),
                                            survey.os, survey.machine.arch)) {
      if (auto version = from_install(survey, above, copy); !version.empty()) return version;
    }
  }
  return version_implied_by(*copy.component, copy.abi);
}

Version cuda_build(Packages& packages, const Copy& copy) {
  if (copy.library()->is_plain()) return {};
  if (numbered_as_toolkit(copy.library()) && !copy.version.empty())
    return without_year(copy.library(), copy.version).first(2);
  if (copy.library()->ships == Ships::with_toolkit) {
    // A name that only one major uses says as much as a package record, and costs no reading.
    const auto major = only_major(series_with_abi(copy.library(), copy.abi));
    if (!major.empty()) return major;
  }
  const auto* package = packages.owner(copy.library(), copy.real);
  if (package != nullptr && !package->cuda.empty()) return package->cuda;
  return release_in_path(copy, copy.binary->os);
}

Version newest_stamp(Survey& survey, const Copy& copy, Library of) {
  const auto bytes = survey.files.open(copy.real);
  if (!bytes) return {};
  Version newest;
  for (const auto& symbol : read_binary(*bytes, of->stamped_functions).symbols)
    newest = std::max(newest, stamp_of_function(symbol));
  return newest;
}

}  // namespace gpushim::loader
