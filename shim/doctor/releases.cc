#include "shim/doctor/releases.hpp"

#include <algorithm>
#include <array>

#include "loader/catalog/gpus.hpp"
#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

// clang-format off
constexpr auto frameworks = std::to_array<FrameworkRelease>({
  {"tensorflow", {1, 5},  {1, 12}, {9, 0},  {7}},
  {"tensorflow", {1, 13}, {1, 15}, {10, 0}, {7, 4}},
  {"tensorflow", {2, 0},  {2, 0},  {10, 0}, {7, 6}},  // Its own table says 7.4, which it refuses.
  {"tensorflow", {2, 1},  {2, 3},  {10, 1}, {7, 6}},
  {"tensorflow", {2, 4},  {2, 4},  {11, 0}, {8, 0}},
  {"tensorflow", {2, 5},  {2, 10}, {11, 2}, {8, 1}},
  {"tensorflow", {2, 11}, {2, 11}, {11, 2}, {8, 1}},  // Apart, as it has no GPU on Windows.
  {"tensorflow", {2, 12}, {2, 13}, {11, 8}, {8, 6}},
  {"tensorflow", {2, 14}, {2, 14}, {11, 8}, {8, 7}},
  {"tensorflow", {2, 15}, {2, 15}, {12, 2}, {8, 9}},
  {"tensorflow", {2, 16}, {2, 17}, {12, 3}, {8, 9}},
  {"tensorflow", {2, 18}, {2, 20}, {12, 5}, {9, 3}},
  {"tensorflow", {2, 21}, {2, 22}, {12, 5}, {9, 3}},  // Apart, as they need NVML.

  {"onnxruntime-gpu", {1, 0},  {1, 1},  {10, 0}, {7, 6}},
  {"onnxruntime-gpu", {1, 2},  {1, 4},  {10, 1}, {7, 6}},
  {"onnxruntime-gpu", {1, 5},  {1, 6},  {10, 2}, {8, 0}},
  {"onnxruntime-gpu", {1, 7},  {1, 8},  {11, 0}, {8, 0}},
  {"onnxruntime-gpu", {1, 9},  {1, 12}, {11, 4}, {8, 2}},
  {"onnxruntime-gpu", {1, 13}, {1, 14}, {11, 6}, {8, 2}},
  {"onnxruntime-gpu", {1, 15}, {1, 18}, {11, 8}, {8, 2}},
  {"onnxruntime-gpu", {1, 19}, {1, 26}, {12},    {9}},
  {"onnxruntime-gpu", {1, 27}, {1, 32}, {13},    {9}},

  // These two bring their libraries as wheels. PyTorch's CUDA is that of its default build.
  {"torch", {1, 12}, {1, 12}, {10, 2}, {}},
  {"torch", {1, 13}, {2, 0},  {11, 7}, {}},
  {"torch", {2, 1},  {2, 4},  {12, 1}, {}},
  {"torch", {2, 5},  {2, 6},  {12, 4}, {}},
  {"torch", {2, 7},  {2, 7},  {12, 6}, {}},
  {"torch", {2, 8},  {2, 10}, {12, 8}, {}},
  {"torch", {2, 11}, {2, 14}, {13, 0}, {}},
  {"torch", {2, 15}, {2, 16}, {13, 2}, {}},

  {"jax", {0, 4}, {0, 10}, {12}, {}},
});

struct TorchRelease {
  Version last_patch;
  std::string_view builds;
};
// Only the builds that were made for every patch, and for both Linux and Windows.
constexpr auto torch_table = std::to_array<TorchRelease>({
  {{1, 12, 1}, "11.3 11.6"},      {{1, 13, 1}, "11.6 11.7"},      {{2, 0, 1},  "11.7 11.8"},
  {{2, 1, 2},  "11.8 12.1"},      {{2, 2, 2},  "11.8 12.1"},      {{2, 3, 1},  "11.8 12.1"},
  {{2, 4, 1},  "11.8 12.1 12.4"}, {{2, 5, 1},  "11.8 12.1 12.4"}, {{2, 6, 0},  "11.8 12.4 12.6"},
  {{2, 7, 1},  "11.8 12.6 12.8"}, {{2, 8, 0},  "12.6 12.8 12.9"}, {{2, 9, 1},  "12.6 12.8 13.0"},
  {{2, 10, 0}, "12.6 12.8 13.0"}, {{2, 11, 0}, "12.6 12.8 13.0"}, {{2, 12, 1}, "12.6 13.0 13.2"},
  {{2, 13, 0}, "12.6 13.0 13.2"}, {{2, 14, 1}, "12.6 13.0 13.2"}, {{2, 15, 0}, "13.0 13.2"},
  {{2, 16, 0}, "13.2"},
});
// clang-format on

}  // namespace

std::vector<FrameworkRelease> releases_of(std::string_view framework) {
  std::vector<FrameworkRelease> rows;
  std::ranges::copy_if(frameworks, std::back_inserter(rows),
                       [&](const auto& row) { return row.framework == framework; });
  return rows;
}

std::optional<FrameworkRelease> release_of(std::string_view framework, const Version& version) {
  std::optional<FrameworkRelease> found;
  for (const auto& row : releases_of(framework)) {
    if (version.first(2) >= row.first) found = row;
  }
  return found;
}

std::string describe(const std::vector<FrameworkRelease>& releases) {
  if (releases.empty()) return {};
  const auto first = releases.front().first.str();
  const auto last = releases.back().last.str();
  return first == last ? first : first + " to " + last;
}

Parsed<NamedRelease> parse_named_release(std::string_view typed, Os os) {
  auto name = replace_all(lower(trim(until(typed, "=["))), "_", "-");
  if (name == "tensorflow-gpu" || name == "tf") name = "tensorflow";
  if (name == "onnxruntime") name = "onnxruntime-gpu";
  if (name == "pytorch") name = "torch";
  if (name == "jaxlib") name = "jax";
  const auto rows = releases_of(name);
  if (rows.empty()) {
    return {{},
            "releases are known for tensorflow, torch, jax and onnxruntime-gpu; for others, "
            "name the Python that has them"};
  }
  const auto written = lower(trim(after(typed, "="), "= vV"));
  const auto version = Version::leading(written);
  auto needs = version.size() > 1 ? release_of(name, version) : std::nullopt;
  if (!needs) {
    return {{},
            text("give a release from {} on, as in {}=={}", rows.front().first.str(), name,
                 rows.back().last.str())};
  }
  if (name == "torch") {
    const auto tagged = cuda_in_tag(written);
    // PyTorch made its last build for CUDA 12 in 2.14.
    const auto builds = torch_builds(version);
    const bool is_too_new = tagged[0] > builds.back()[0] && version.first(2) <= rows.back().last;
    if (!tagged.empty() && (tagged[0] < builds.front()[0] || is_too_new) && tagged != needs->cuda)
      return {{}, text("PyTorch {} has no {} build", version.str(), tag_of(tagged))};
    if (tagged.empty() && contains(written, "+") && !contains(written, "+cpu"))
      return {{}, text("+{} is not a build for CUDA", after(written, "+"))};
    if (!tagged.empty() || contains(written, "+cpu") || os == Os::windows) needs->cuda = tagged;
  }
  if (const auto extra = lower(until(after(typed, "["), "]")); name == "jax" && !extra.empty()) {
    if (!extra.starts_with("cuda")) return {{}, text("jax[{}] is not a build for CUDA", extra)};
    const auto cuda = Version::leading(after(extra, "cuda"));
    if (cuda[0] >= 13 && version.first(2) < Version{0, 7})
      return {{}, text("JAX {} has no build for CUDA {}", version.str(), cuda.str())};
    if (!cuda.empty()) needs->cuda = cuda;
  }
  return {NamedRelease{*needs, version}, {}};
}

Version cuda_in_tag(std::string_view version) {
  const auto local = after(version, "+");
  return release_in_name(Version::leading(after(local, contains(local, "cuda") ? "cuda" : "cu")));
}

Version cuda_in_name(std::string_view distribution) {
  for (const auto word : words(distribution, "-")) {
    const auto cuda = word.starts_with("cu") ? cuda_in_tag(text("+{}", word)) : Version{};
    if (cuda[0] >= 8) return cuda;
  }
  return {};
}

std::string tag_of(const Version& cuda) { return "cu" + replace_all(cuda.first(2).str(), ".", ""); }

std::vector<Version> torch_builds(const Version& torch) {
  const auto* row = &torch_table.front();
  for (const auto& one : torch_table) {
    if (one.last_patch.first(2) <= torch.first(2)) row = &one;
  }
  std::vector<Version> builds;
  std::ranges::transform(words(row->builds), std::back_inserter(builds), Version::leading);
  return builds;
}

std::vector<Version> torch_releases() {
  std::vector<Version> releases;
  std::ranges::transform(torch_table, std::back_inserter(releases), &TorchRelease::last_patch);
  return releases;
}

std::string torch_index(const Version& cuda) {
  return "https://download.pytorch.org/whl/" + tag_of(cuda);
}

Version oldest_torch_capability(const Version& torch, const Version& cuda, Os os) {
  if (cuda[0] == 12 && cuda >= Version{12, 8}) {
    // These builds had Volta's kernels only from 2.8 to 2.10.
    if (torch >= Version{2, 11}) return {7, 5};
    if (torch >= Version{2, 8}) return {7, 0};
    if (torch >= Version{2, 7} && os == Os::gnu_linux) return {7, 5};
  }
  return std::max(oldest_capability(cuda), torch >= Version{1, 4} ? Version{3, 7} : Version{});
}

Version cudnn_bundled_with_torch(const Version& torch, const Version& cuda) {
  if (torch < Version{1, 12} || cuda[0] < 11) return {};
  if (cuda >= Version{11, 8}) return {8, 7};
  return {8, cuda >= Version{11, 7} ? 5U : 3U};
}

}  // namespace gpushim::doctor
