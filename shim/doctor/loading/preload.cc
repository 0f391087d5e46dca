#include "shim/doctor/loading/preload.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/lists.hpp"
#include "shim/doctor/loading/wanted.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {

using namespace loader;

PackageNeeds needs_of_packages(const Target& target) {
  SharedResults results;
  Examination examination(target.machine, target.host_settings, nullptr, results);
  auto models = models_of(target, examination);
  // A package that lacks something is what the preloading is for.
  std::ranges::stable_partition(models, [](const auto& model) {
    return std::ranges::any_of(model->uses, [&](const Use& use) {
      return use.copy == nullptr && use.library()->follows_a_release() &&
             !wanted_name(*model, use).empty();
    });
  });
  PackageNeeds needs;
  for (const auto& model : models) {
    const auto family = compatibility_family(model->cuda);
    if (needs.release.empty()) needs.release = family;
    const bool is_same_release = family.agrees_with(needs.release);
    needs.is_one_release = needs.is_one_release && is_same_release;
    const auto found = judge(*model);
    for (const auto& use : model->uses) {
      const auto is_about_it = [&](const Ranked& r) {
        return r.finding.severity != Severity::note && r.stage == Stage::library &&
               (r.library == use.library() || r.library == use.library()->companion);
      };
      if (use.is_main() && use.copy != nullptr && !use.copy->flaw &&
          use.library() != Library::driver && std::ranges::none_of(found, is_about_it))
        needs.own_copies.emplace(use.link->name, use.copy->real);
      const auto name = wanted_name(*model, use);
      if (is_same_release && !name.empty() &&
          (use.copy == nullptr || is_needed_to_compute(use.library())) &&
          use.library()->follows_a_release())
        add_once(needs.files, name);
    }
    if (!is_same_release) continue;
    for (auto& folder : own_folders_of(*model)) add_once(needs.own_folders, std::move(folder));
  }
  return needs;
}

}  // namespace gpushim::doctor
