#include "loader/catalog/releases.hpp"

#include <algorithm>
#include <array>

#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

/// Lets the table spell versions as text, and have them parsed at compile time.
struct Number : Version {
  consteval Number(const char* written) : Version(leading(written)) {}  // NOLINT(*-explicit-*)
};

struct Row {
  Number series, last_release, linux_driver, windows_driver;
};

// Newest first. From 11.1 the driver is the floor of minor-version compatibility.
// clang-format off
constexpr auto table = std::to_array<Row>({
  {"13.0", "",     "580",       "580"},
  {"12.0", "",     "525.60.13", "527.41"},
  {"11.2", "11.8", "450.80.02", "452.39"},
  {"11.1", "11.1", "450.80.02", "452.39"},
  {"11.0", "11.0", "450.36.06", "451.22"},
  {"10.2", "10.2", "440.33",    "441.22"},
  {"10.1", "10.1", "418.39",    "418.96"},
  {"10.0", "10.0", "410.48",    "411.31"},
  {"9.2",  "9.2",  "396.26",    "397.44"},
  {"9.1",  "9.1",  "390.46",    "391.29"},
  {"9.0",  "9.0",  "384.81",    "385.54"},
});
// clang-format on

constexpr auto all_series = [] {
  std::array<Series, table.size()> all;
  std::ranges::transform(table, all.begin(), &Row::series);
  return all;
}();

constexpr std::uint32_t newest_major = table.front().series[0];

/// The row that a release falls under; the newest for a release past the catalog.
const Row* row_of(const Version& release) {
  const auto* const row =
      std::ranges::find_if(table, [&](const Row& r) { return !release.older_than(r.series); });
  return release.empty() || row == table.end() ? nullptr : row;
}

Version abi_in_known(const Series& series, Library library) {
  const Version* abi = nullptr;
  for (const auto& change : library->toolkit_abis) {
    const bool is_later =
        change.from[0] > series[0] || (change.from[0] == series[0] && change.from[1] > series[1]);
    if (change.from.empty() || is_later) break;
    abi = &change.abi;
  }
  if (abi == nullptr) return {};
  return (*abi)[0] == abi_is_release[0] ? series.first((*abi)[1]) : *abi;
}

/// Whether the library's ABI rose with the newest CUDA major, and so is expected to rise again.
bool rises_with_major(Library library) {
  return abi_in_known(all_series[0], library) != abi_in_known(all_series[1], library);
}

template <typename Condition>
std::vector<Series> series_where(Condition condition) {
  std::vector<Series> found;
  std::ranges::copy_if(all_series, std::back_inserter(found), condition);
  return found;
}

}  // namespace

std::span<const Series> known_series() { return all_series; }

std::vector<Series> series_of_release(const Version& release) {
  if (release[0] > newest_major) return {Series{release[0], 0}};
  const Row* row = row_of(release);
  if (row == nullptr) return {};
  if (release.size() > 1) return {row->series};
  return series_where([&](const Series& series) { return series[0] == release[0]; });
}

std::vector<Series> series_with_abi(Library library, const Version& abi) {
  if (library->numbering == Numbering::year) return series_of_release(without_year(library, abi));
  const auto newest = abi_in_known(all_series[0], library);
  if (!newest.empty() && abi[0] > newest[0]) return {Series{newest_major + abi[0] - newest[0], 0}};
  return series_where([&](const Series& series) { return abi_in_known(series, library) == abi; });
}

Version only_major(std::span<const Series> series) {
  return !series.empty() && series.front()[0] == series.back()[0] ? series.front().first(1)
                                                                  : Version{};
}

bool has_abi(const Series& series, Library library, const Version& abi) {
  if (abi.empty()) return false;
  if (abi_in(series, library) == abi) return true;
  // CUPTI has a name for each release of CUDA 11, and any library may get a new one in a new major.
  const bool may_have_others = library->numbering == Numbering::year || series[0] > newest_major;
  return may_have_others && std::ranges::count(series_with_abi(library, abi), series) > 0;
}

bool has_several_releases(const Series& series) {
  const Row* row = row_of(series);
  return row != nullptr && row->series != row->last_release;
}

std::string describe_series(const Series& series) {
  if (!has_several_releases(series)) return series.str();
  const auto& last = row_of(series)->last_release;
  return last.empty() ? series.first(1).str() : series.str().append(" to ").append(last.str());
}

Version abi_in(const Series& series, Library library) {
  const Row* row = library->ships == Ships::with_toolkit ? row_of(series) : nullptr;
  if (row == nullptr) return {};
  const auto abi = abi_in_known(row->series, library);
  if (series[0] <= newest_major || !rises_with_major(library)) return abi;
  return {abi[0] + series[0] - newest_major};
}

Version abi_of_version(Library library, const Version& version) {
  const bool in_toolkit = library->ships == Ships::with_toolkit;
  if (library->abi_is_apart) {
    if (!in_toolkit) return {library->abis.first};
    const auto abi = library->numbering == Numbering::own ? Version{} : abi_in(version, library);
    return abi.empty() ? abi_in_known(all_series[0], library) : abi;
  }
  if (!in_toolkit) return version.first(1);
  if (library->numbering == Numbering::year) {
    const auto release = without_year(library, version);
    return release.first(release[0] < 12 ? 2 : 1);
  }
  Version newest;
  for (const auto& series : all_series) {
    const auto abi = abi_in_known(series, library);
    if (abi[0] != version[0]) continue;
    if (abi == version.first(2)) return abi;
    if (newest.empty()) newest = abi;
  }
  if (!newest.empty()) return newest;
  // Before CUDA 9, as in it, a toolkit library's name carried the minor.
  return version.first(version[0] < 9 ? 2 : 1);
}

std::vector<Version> likely_abis(const Component& component) {
  const auto library = component.library;
  if (!component.own_abi.empty()) return {component.own_abi};
  if (library->is_plain()) {
    std::vector wanted(library->wanted_abis.begin(), library->wanted_abis.end());
    if (wanted.empty()) wanted.emplace_back();
    return wanted;
  }
  std::vector<Version> abis;
  if (library->ships != Ships::with_toolkit) {
    for (auto major = library->abis.first; major <= library->abis.last; ++major)
      abis.push_back({major});
    return abis;
  }
  abis.push_back({abi_in_known(all_series[0], library)[0] + 1});
  for (const auto& series : all_series) {
    const auto abi = abi_in_known(series, library);
    if (!abi.empty() && abi != abis.back()) abis.push_back(abi);
  }
  for (const auto& [year, release] : library->years) {
    if (release[0] == 11) add_once(abis, release);
  }
  return abis;
}

bool was_ever_built_for(Library library, const Version& abi, const Series& series) {
  return abi.empty() || std::ranges::none_of(library->builds, [&](const Builds& builds) {
           return builds.library.has(abi[0]) && !builds.cuda.has(series[0]);
         });
}

Version driver_floor(const Series& series, Os os) {
  const Row* row = row_of(series);
  if (row == nullptr) return {};
  return os == Os::windows ? row->windows_driver : row->linux_driver;
}

Version compatibility_family(const Version& release) {
  return release.first(release[0] < 11 ? 2 : 1);
}

bool driver_supports(const Version& newest, const Version& release) {
  return !newest.older_than(compatibility_family(release));
}

Version stamp_of_function(std::string_view name) {
  return Version::leading(replace_all(after(trim(name, "_"), "_"), "_", "."));
}

Version release_in_name(const Version& number) {
  return number.size() == 1 && number[0] >= 50 ? Version::undotted(number[0]) : number.first(2);
}

Version release_of_packed(std::uint32_t number) { return {number / 1000, number % 1000 / 10}; }

Version without_year(Library library, const Version& version) {
  for (const auto& [year, release] : library->years) {
    if (version.first(2) >= year) {
      // A year past the catalog says nothing about the minor.
      return version.first(2) > library->years.front().year ? release.first(1) : release;
    }
  }
  return version;
}

}  // namespace gpushim::loader
