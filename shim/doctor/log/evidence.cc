#include "shim/doctor/log/evidence.hpp"

#include <algorithm>
#include <utility>

#include "loader/text/lists.hpp"
#include "shim/doctor/known.hpp"

namespace gpushim::doctor::logs {
namespace {

constexpr std::size_t most_files = 64, most_packages = 64, most_others = 8;
constexpr std::size_t longest_quotation = 240;
/// A traceback's last frame is no further than this from its message.
constexpr std::uint64_t most_lines_after_frame = 16;

}  // namespace

bool is_optional(const File& file) {
  return file.component != nullptr && file.component->library->is_optional;
}

bool is_dispensable(const LoggedLoad& load) {
  static const auto nvml = known("nvml");
  const bool lacks_nvml = load.file.is(nvml) && load.reason == loader::Reason::not_installed;
  return load.report == Report::warning && (is_optional(load.file) || lacks_nvml);
}

void Evidence::see(Sign sign, std::string words, loader::Library library) {
  auto& entry = signs_[static_cast<std::size_t>(sign)];
  // What was fatal once does not become a warning by being repeated as one.
  entry = {++clock_, stands(sign) ? entry.report : Report::unstated, std::move(words), library};
  if (sign > Sign::harmless) last_failure_ = clock_;
}

void Evidence::end_line(Excerpt line, Report report) {
  if (line_has_failure()) {
    const auto words = line.last(longest_quotation).quotation();
    bool matters = false;
    for (auto& entry : std::span(signs_).subspan(static_cast<std::size_t>(Sign::harmless) + 1)) {
      if (entry.moment <= line_start_) continue;
      entry.report = std::max(entry.report, report);
      if (entry.words.empty()) entry.words = words;
      matters = true;
    }
    for (auto& load : loads) {
      if (load.opened || load.moment <= line_start_) continue;
      load.report = std::max(load.report, report);
      if (load.asker.empty() && is_after_frame()) load.asker = imports.back();
      matters = matters || !is_dispensable(load);
    }
    if (matters && when(Sign::failure) <= line_start_) {
      see(Sign::failure, words);
      signs_.back().report = std::max(signs_.back().report, report);
    }
  }
  // A warning starts with a path too, and has nothing to do with what fails next.
  if (lines_since_import_ == 0 && report == Report::warning)
    lines_since_import_ = most_lines_after_frame;
  line_start_ = clock_;
  ++lines_since_import_;
}

bool Evidence::is_after_frame() const {
  return !imports.empty() && lines_since_import_ <= most_lines_after_frame;
}

void Evidence::add(LoggedLoad load) {
  if (load.file.name.empty()) return;
  if (load.file.component != nullptr && !load.file.is_bare) os = load.file.os;
  load.moment = ++clock_;
  if (!load.opened) last_failure_ = clock_;
  auto slot = std::ranges::find_if(
      loads, [&](const LoggedLoad& l) { return l.file.is_same_as(load.file); });
  if (slot == loads.end() && loads.size() < most_files) return loads.push_back(std::move(load));
  if (slot == loads.end()) {
    // The oldest gives way, and other people's files before NVIDIA's.
    slot = std::ranges::min_element(loads, {}, [](const LoggedLoad& l) {
      return std::pair(l.file.component != nullptr, l.moment);
    });
  }
  *slot = std::move(load);
}

void Evidence::add_absent(LoggedLoad load) {
  const auto known = std::ranges::find_if(
      loads, [&](const LoggedLoad& l) { return l.file.is_same_as(load.file); });
  if (known == loads.end() || known->opened || (known->by_general_rule && !load.by_general_rule))
    return add(std::move(load));
  last_failure_ = known->moment = ++clock_;
}

void Evidence::add_copy(ShownCopy copy) {
  const auto is_it = [&](const ShownCopy& other) { return other.file.is_same_as(copy.file); };
  if (copies.size() < most_files && std::ranges::none_of(copies, is_it))
    copies.push_back(std::move(copy));
}

void Evidence::add_named_file(const File& file) {
  if (file.abi.empty() || named_files.size() == most_files) return;
  if (std::ranges::none_of(named_files, [&](const File& f) { return f.is_same_as(file); }))
    named_files.push_back(file);
}

void Evidence::add_toolkit(const loader::Version& release) {
  if (release.size() > 1 && release[0] >= 7 && release[0] < 50 && toolkits.size() < most_others)
    loader::add_once(toolkits, release.first(2));
}

void Evidence::add_gpu(const std::string& name) {
  if (!name.empty() && gpus.size() < most_others) loader::add_once(gpus, name);
}

void Evidence::add_package(ListedPackage package) {
  const auto known = std::ranges::find(packages, package.name, &ListedPackage::name);
  if (known == packages.end()) {
    if (packages.size() < most_packages) packages.push_back(std::move(package));
    return;
  }
  // pip and conda list one package differently, and only one of them may show its build.
  const bool shows_build = package.is_cpu_build || !package.cuda.empty();
  if (shows_build) {
    known->cuda = package.cuda;
    known->is_cpu_build = package.is_cpu_build;
  }
  if (!package.version.empty() && !known->version.starts_with(package.version))
    known->version = std::move(package.version);
}

void Evidence::add_import(const std::string& name) {
  lines_since_import_ = 0;
  std::erase(imports, name);
  if (imports.size() == most_packages) imports.erase(imports.begin());
  imports.push_back(name);
}

const ListedPackage* Evidence::package(std::string_view name) const {
  const auto found = std::ranges::find(packages, name, &ListedPackage::name);
  return found == packages.end() ? nullptr : &*found;
}

const LoggedLoad* Evidence::load_of(const File& file) const {
  const auto load =
      std::ranges::find_if(loads, [&](const LoggedLoad& l) { return l.file.is_same_as(file); });
  return load == loads.end() ? nullptr : &*load;
}

}  // namespace gpushim::doctor::logs
