#include "shim/doctor/needs/package_list.hpp"

#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/needs/cuda_use.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

constexpr int deepest_package = 4;
/// Large, and known to hold no CUDA.
constexpr std::string_view passed_over =
    "numpy scipy pandas sympy pip setuptools __pycache__ tests test";

/// The project's folder, for a distribution that is installed as editable; else empty.
std::string source_of(const Distribution& distribution) {
  const auto& site = *distribution.site;
  const auto is_path_file = [](const std::string& name) { return name.ends_with(".pth"); };
  if (std::ranges::none_of(distribution.records->top_level, is_path_file)) return {};
  const auto origin =
      site.text_of(text("{}/direct_url.json", site.survey.files.name(distribution.folder)));
  const auto folder =
      until(after(origin, site.survey.os == Os::windows ? "file:///" : "file://"), "\"");
  return contains(origin, "editable") ? replace_all(folder, "%20", " ") : "";
}

PythonPackage package_of(const Distribution& distribution) {
  const auto& site = *distribution.site;
  PythonPackage package{&site, &distribution};
  for (const auto& top : distribution.records->top_level) {
    if (!top.ends_with("-info") && !top.starts_with('.'))
      package.modules.emplace_back(until(top, "."));
  }
  for (const auto& file : distribution.records->binaries) {
    if (!contains(file.path, "/test")) package.files.push_back(site.path(file.path));
  }
  if (const auto source = source_of(distribution); !source.empty()) {
    for (auto& file : libraries_under(site.survey, source, deepest_package)) {
      if (!contains(file, "-packages")) package.files.push_back(std::move(file));
    }
  }
  return package;
}

/// Where RECORD is absent, a module is taken for that of the distribution with the nearest name.
const Distribution* likely_owner(const Site& site, std::string_view module) {
  auto name = normalised(module);
  const auto* owner = site.find(text("{0} {0}-*", name));
  while (owner == nullptr && contains(name, "-")) owner = site.find(name.erase(name.rfind('-')));
  return owner != nullptr && owner->records->binaries.empty() ? owner : nullptr;
}

}  // namespace

std::map<std::string, PythonPackage> list_packages(const Installed& installed) {
  std::map<std::string, PythonPackage> packages;
  for (const auto* distribution : installed.distributions) {
    if (!belongs_to_a_framework(distribution->name) && !library_in_wheel(distribution->name) &&
        !is_one_of(distribution->name, passed_over))
      packages.emplace(distribution->name, package_of(*distribution));
  }
  for (const auto& site : installed.sites) {
    std::set<std::string_view> claimed;
    for (const auto& distribution : site.distributions)
      claimed.insert(distribution.records->top_level.begin(),
                     distribution.records->top_level.end());
    const auto* listed = site.survey.files.list(site.folder);
    for (const auto& name :
         listed != nullptr ? std::set(listed->begin(), listed->end()) : std::set<std::string>{}) {
      const std::string module(until(name, "."));
      if (claimed.contains(name) || module.empty() || name.ends_with("-info") ||
          module == "nvidia" || belongs_to_a_framework(module) || is_one_of(module, passed_over))
        continue;
      const auto files = is_shared_library(name, site.survey.os)
                             ? std::vector{site.path(name)}
                             : libraries_under(site.survey, site.path(name), deepest_package - 1);
      const auto* owner = likely_owner(site, module);
      auto& package = packages
                          .try_emplace(owner != nullptr ? owner->name : site.path(module),
                                       PythonPackage{&site, owner})
                          .first->second;
      package.modules.push_back(module);
      std::ranges::copy(files, std::back_inserter(package.files));
    }
  }
  return packages;
}

}  // namespace gpushim::doctor
