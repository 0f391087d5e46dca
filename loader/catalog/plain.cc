#include "loader/catalog/plain.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr std::size_t longest_file_name = 255;

// AMD's libraries are plain ones, so every plain library is looked for in ROCm's installs too.
constexpr std::string_view rocm_variables = "ROCM_PATH HIP_PATH";
constexpr std::string_view rocm_on_linux = "/opt/rocm|/opt/rocm*";
constexpr std::string_view rocm_on_windows = "%ProgramFiles%/AMD/ROCm/*";

/// A descriptor, and the text that it refers to.
struct Node {
  explicit Node(PlainLibrary described)
      : description(std::move(described)), places(join(description.places, "|")) {
    descriptor.name = descriptor.title = descriptor.file.stem = description.name;
    descriptor.ships = Ships::unknown;
    descriptor.file.library = Library(descriptor);
    descriptor.computes_on_gpu = false;
    descriptor.linux_name = description.linux_name;
    descriptor.windows_name = description.windows_name;
    descriptor.wanted_abis = description.versions;
    descriptor.host_variable = description.variable;
    descriptor.variables = rocm_variables;
    descriptor.on_linux.roots = places.empty() ? rocm_on_linux : places;
    descriptor.on_windows.roots = places.empty() ? rocm_on_windows : places;
  }

  const PlainLibrary description;
  const std::string places;
  Descriptor descriptor;
  const Node* next = nullptr;
};

/// Lists that only grow. They take no lock, so a fork cannot leave one held.
constinit std::array<std::atomic<const Node*>, 64> lists{};

}  // namespace

Library plain_library(const PlainLibrary& description) {
  auto& list = lists[std::hash<std::string>{}(description.name) % lists.size()];
  auto added = std::make_unique<Node>(description);
  added->next = list.load();
  do {
    for (const Node* node = added->next; node != nullptr; node = node->next) {
      if (node->description == description) return Library(node->descriptor);
    }
  } while (!list.compare_exchange_weak(added->next, added.get()));
  return Library(added.release()->descriptor);
}

Version plain_abi(Library library, const Version& version) {
  const auto wanted = library->wanted_abis;
  const auto known = std::ranges::find_if(
      wanted, [&](const Version& abi) { return version.first(abi.size()) == abi; });
  return known != wanted.end() ? *known : version.first(wanted.empty() ? 1 : wanted.front().size());
}

std::optional<PlainLibrary> describe_file_name(std::string_view file) {
  if (file.size() > longest_file_name || contains(file, version_marker)) return std::nullopt;
  if (file.size() > 4 && ends_with_any_case(file, ".dll"))
    return PlainLibrary{std::string(file.substr(0, file.size() - 4)), {}, std::string(file)};

  const auto end = file.ends_with(".so") ? file.size() - 3 : file.rfind(".so.");
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  const auto start = file.starts_with("lib") && end > 3 ? 3U : 0U;
  PlainLibrary library{std::string(file.substr(start, end - start)), std::string(file)};
  const auto abi = Version::parse(file.substr(std::min(end + 4, file.size())));
  if (abi) library.versions = {*abi};
  // Any other ending, as in libfoo.so.1d, is part of the one name that will do.
  if (abi || file.ends_with(".so"))
    library.linux_name = std::string(file.substr(0, end)).append(".so.").append(version_marker);
  return library;
}

}  // namespace gpushim::loader
