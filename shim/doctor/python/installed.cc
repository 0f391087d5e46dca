#include "shim/doctor/python/installed.hpp"

#include <algorithm>

namespace gpushim::doctor {

using namespace loader;

Installed::Installed(Survey& survey, PythonEnvironment environment, RecordCache& cache)
    : python(std::move(environment)) {
  std::set<std::string_view> names, folders;
  for (const auto& folder : python.sites) {
    if (!folders.insert(survey.files.resolve(folder).path).second) continue;
    for (const auto& distribution :
         sites.emplace_back(survey, python, folder, cache).distributions) {
      if (names.insert(distribution.name).second) distributions.push_back(&distribution);
    }
  }
  for (const auto* distribution : distributions) put_in_force(*distribution, {});
  for (const auto* distribution : distributions) {
    for (const auto& row : distribution->records->binaries) {
      const auto path = distribution->site->path(row.path);
      shared_files[path].push_back({distribution, &row});
      const auto name = distribution->name.starts_with("nvidia-")
                            ? parse_file_name(survey.files.name(path), survey.os)
                            : std::nullopt;
      if (name && name->component->role == Role::main)
        wheel_files[path].push_back({distribution, &row});
    }
  }
  std::erase_if(shared_files, [](const auto& file) { return file.second.size() == 1; });
}

void Installed::put_in_force(const Distribution& distribution, const std::string& extra) {
  std::vector<std::pair<const Distribution*, std::string>> waiting{{&distribution, extra}};
  while (!waiting.empty()) {
    const auto [by, with] = std::move(waiting.back());
    waiting.pop_back();
    if (!in_force_.emplace(by, with).second) continue;
    for (const auto& requirement : by->records->requirements) {
      if (!by->site->applies(requirement, with) ||
          (!with.empty() && by->site->applies(requirement)))
        continue;
      if (requirement.name != by->name) pins_[requirement.name].push_back({by, &requirement});
      if (const auto* required = requirement.extras.empty() ? nullptr : find(requirement.name)) {
        for (const auto& wanted : requirement.extras) waiting.emplace_back(required, wanted);
      }
    }
  }
}

const Distribution* Installed::find(std::string_view names) const {
  for (const auto& site : sites) {
    if (const auto* found = site.find(names)) return found;
  }
  return nullptr;
}

std::span<const VersionPin> Installed::pins_on(std::string_view name) const {
  const auto found = pins_.find(name);
  return found == pins_.end() ? std::span<const VersionPin>{} : found->second;
}

std::vector<const Requirement*> Installed::required_by(const Distribution& distribution) const {
  std::vector<const Requirement*> all;
  for (const auto& requirement : distribution.records->requirements) {
    if (!distribution.site->applies(requirement)) continue;
    all.push_back(&requirement);
    const auto* required = requirement.extras.empty() ? nullptr : find(requirement.name);
    if (required == nullptr) continue;
    for (const auto& inner : required->records->requirements) {
      const auto brings_it = [&](const std::string& extra) {
        return required->site->applies(inner, extra);
      };
      if (std::ranges::any_of(requirement.extras, brings_it)) all.push_back(&inner);
    }
  }
  return all;
}

}  // namespace gpushim::doctor
