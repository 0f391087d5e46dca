#include "loader/inspect/packages.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr std::size_t largest_record = 4U << 20U, largest_dpkg_status = 32U << 20U;
/// As in targets/x86_64-linux/lib/FILE and nvidia/cu13/bin/x86_64/FILE.
constexpr int deepest_file = 5;

/// `path` as a record under `root` spells it.
std::string relative_to(std::string_view root, std::string_view path) {
  return replace_all(trim(path.substr(root.size()), "\\/"), "\\", "/");
}

/// The number after `marker`: 9.0 in "7.3.0.29-1+cuda9.0", 12 in "libcudnn9-cuda-12".
Version number_after(std::string_view text, std::string_view marker) {
  return Version::leading(trim(after(text, marker), "-")).first(2);
}

Version cuda_of_conda(const CondaRecord& record, std::string_view build) {
  for (const std::string_view dependency : record.depends) {
    const auto name = until(dependency, " <>=");
    const auto range = trim(dependency.substr(name.size()));
    if ((name != "cudatoolkit" && name != "cuda-version") || range.starts_with('<')) continue;
    // ">=11.0,<13" names no one major.
    const auto low = Version::first_in(range).first(2);
    const auto high = number_after(range, "<");
    const bool is_open = range.starts_with('>') && (high.empty() || high > Version{low[0] + 1, 0});
    return is_open ? Version{} : low;
  }
  return release_in_name(number_after(build, "cuda"));
}

}  // namespace

const Package* Packages::owner(Library library, const std::string& real_path) {
  const auto [slot, is_new] = owners_.try_emplace(real_path);
  auto& package = slot->second;
  if (is_new && !library->is_plain()) {
    package = from_pip(library, real_path);
    if (!package) package = from_conda(library, real_path);
    if (!package) package = from_dpkg(library, real_path);
  }
  return package ? &*package : nullptr;
}

std::vector<std::string> Packages::records(const std::string& folder,
                                           const std::vector<std::string_view>& prefixes) {
  std::vector<std::string> found;
  if (const auto* names = survey_->files.list(folder)) {
    for (const auto& name : *names) {
      const auto starts = [&](std::string_view prefix) {
        return starts_with_any_case(name, prefix);
      };
      if (std::ranges::any_of(prefixes, starts)) found.push_back(name);
    }
  }
  std::ranges::sort(found, [](const auto& a, const auto& b) { return natural_less(b, a); });
  return found;
}

Package Packages::with_files(Package package, const std::vector<std::string>& paths) const {
  for (const auto& path : paths) {
    const auto name = survey_->files.name(path);
    if (parse_file_name(name, survey_->os)) package.file_names.emplace_back(name);
  }
  return package;
}

std::optional<Package> Packages::from_pip(Library library, const std::string& real_path) {
  auto& files = survey_->files;
  auto top = files.parent(real_path);
  const auto own_folders = words(library->places(survey_->os).wheels, "|");
  const auto is_top = [&] {
    const auto name = files.name(top);
    if (files.same_name(name, "nvidia")) return true;
    return !files.same_name(files.name(files.parent(top)), "nvidia") &&
           std::ranges::any_of(own_folders, [&](std::string_view folder) {
             return name.starts_with(until(folder, "/_"));
           });
  };
  for (int depth = 1; depth < deepest_file && !is_top(); ++depth) top = files.parent(top);
  if (!is_top()) return std::nullopt;

  const auto site = files.parent(top);
  const auto wanted = relative_to(site, real_path);
  std::vector<std::pair<Package, std::optional<std::uint64_t>>> claims;
  for (const auto& record : records(site, words(library->wheels))) {
    if (!record.ends_with(".dist-info") || !is_wheel_of(library, until(record, "-"))) continue;
    const auto name = replace_all(until(record, "-"), "_", "-");
    Package package{Installer::pip, name, Version::leading(after(record, "-")), {}, {}};
    if (const auto marker = name.rfind("-cu"); marker != std::string::npos)
      package.cuda = Version::leading(name.substr(marker + 3));
    const auto& csv = files.read(files.join(site, record + "/RECORD"), largest_record);
    const auto rows = read_wheel_record(csv, survey_->os == Os::windows ? "" : ".so");
    const auto row =
        std::ranges::find_if(rows, [&](const auto& r) { return files.same_name(r.path, wanted); });
    if (row == rows.end() && !trim(csv).empty()) continue;
    std::vector<std::string> paths;
    paths.reserve(rows.size());
    for (const auto& file : rows) paths.push_back(file.path);
    claims.emplace_back(with_files(std::move(package), paths),
                        row != rows.end() ? row->size : std::nullopt);
  }
  if (claims.empty()) return std::nullopt;
  // Two wheels can both claim one file. The size tells which was written last.
  const auto bytes = claims.size() > 1 ? files.open(real_path) : nullptr;
  for (auto& [package, size] : claims) {
    if (bytes && size == bytes->size()) return std::move(package);
  }
  return std::move(claims.front().first);
}

std::optional<Package> Packages::from_conda(Library library, const std::string& real_path) {
  auto& files = survey_->files;
  auto prefix = files.parent(real_path);
  const auto is_prefix = [&] { return files.is_directory(files.join(prefix, "conda-meta")); };
  for (int depth = 1; depth < deepest_file && !is_prefix(); ++depth) prefix = files.parent(prefix);
  if (!is_prefix()) return std::nullopt;

  const auto meta = files.join(prefix, "conda-meta");
  const auto wanted = relative_to(prefix, real_path);
  auto prefixes = words(library->packages);
  if (library->ships == Ships::with_toolkit) prefixes.emplace_back("cudatoolkit-");
  for (const std::string_view file : records(meta, prefixes)) {
    // NAME-VERSION-BUILD.json, where only NAME may hold a dash.
    const auto stem = file.substr(0, file.rfind('-'));
    const auto name = stem.substr(0, stem.rfind('-'));
    if (!file.ends_with(".json") || name == stem) continue;
    const auto [slot, is_new] = conda_records_.try_emplace(files.join(meta, file));
    if (is_new) slot->second = read_conda_record(files.read(slot->first, largest_record));
    const auto& record = slot->second;
    const auto is_wanted = [&](const auto& path) {
      return files.same_name(replace_all(path, "\\", "/"), wanted);
    };
    if (std::ranges::none_of(record.files, is_wanted)) continue;
    Package package{Installer::conda,
                    std::string(name),
                    Version::leading(stem.substr(name.size() + 1)),
                    {},
                    {},
                    name == "cudatoolkit"};
    package.cuda = package.is_toolkit ? package.version.first(2)
                                      : cuda_of_conda(record, file.substr(stem.size()));
    return with_files(std::move(package), record.files);
  }
  return std::nullopt;
}

std::optional<Package> Packages::from_dpkg(Library library, const std::string& real_path) {
  auto& files = survey_->files;
  if (!real_path.starts_with("/usr/lib") && !real_path.starts_with("/lib")) return std::nullopt;
  if (!debian_packages_) {
    std::vector<std::string_view> all;
    for (const auto known : libraries())
      std::ranges::copy(words(known->packages), std::back_inserter(all));
    debian_packages_ =
        read_dpkg_status(files.read("/var/lib/dpkg/status", largest_dpkg_status), all);
  }
  const auto abi = parse_file_name(files.name(real_path), survey_->os).value_or(FileName{}).abi;
  const auto prefixes = words(library->packages);
  for (const auto& [name, version, architecture] : *debian_packages_) {
    if (std::ranges::none_of(prefixes, [&name = name](auto p) { return name.starts_with(p); }))
      continue;
    Package package{Installer::dpkg,
                    name,
                    Version::leading(version.substr(version.find(':') + 1)),
                    number_after(contains(version, "+cuda") ? version : name, "cuda"),
                    {}};
    auto list =
        files.read(text("/var/lib/dpkg/info/{}:{}.list", name, architecture), largest_record);
    if (list.empty()) list = files.read(text("/var/lib/dpkg/info/{}.list", name), largest_record);
    const auto lines = words(list, "\r\n");
    // A minimal image may have dropped the lists. Then the version has to do.
    const bool owns = lines.empty() ? package.version[0] == abi[0]
                                    : std::ranges::any_of(lines, [&](std::string_view line) {
                                        return files.name(line) == files.name(real_path) &&
                                               files.resolve(line).path == real_path;
                                      });
    if (owns) return with_files(std::move(package), {lines.begin(), lines.end()});
  }
  return std::nullopt;
}

}  // namespace gpushim::loader
