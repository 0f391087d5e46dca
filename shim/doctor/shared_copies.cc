#include "shim/doctor/shared_copies.hpp"

#include "loader/text/format.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {

using namespace loader;

void SharedCopies::add(const Model& model) {
  if (model.subject.framework.empty()) return;
  for (const auto& use : model.uses) {
    if (use.copy == nullptr || use.copy->flaw || !use.is_main() ||
        !use.library()->follows_a_release())
      continue;
    const auto floor = model.subject.floor_of(use.library());
    // Where nothing records a bundled copy's version, it is the one that its owner was built
    // with.
    held_.emplace(
        use.link->name,
        Held{model.subject.title, model.subject.key(), use.copy->real,
             use.copy->version.size() > 1 || floor.empty() ? use.copy->version : floor, floor,
             use.library(), !use.link->is_opened || use.link->via == Via::full_path});
  }
}

void SharedCopies::excuse(Ranked& ranked) const {
  if (ranked.finding.reason != Reason::not_searched || ranked.finding.severity != Severity::error)
    return;
  for (auto [one, end] = held_.equal_range(ranked.file); one != end; ++one) {
    if (one->second.key == ranked.subject || !one->second.is_loaded_at_import) continue;
    ranked.finding.severity = Severity::warning;
    ranked.finding.message += text(". It works only if {} is imported first", one->second.title);
    return;
  }
}

void SharedCopies::add_clashes(std::vector<Ranked>& found) const {
  for (const auto& [name, later] : held_) {
    for (auto [one, end] = held_.equal_range(name); one != end; ++one) {
      const auto& first = one->second;
      if (first.real == later.real || first.key == later.key ||
          !first.version.older_than(later.floor))
        continue;
      auto finding = with_advice(
          Reason::older_copy_wins, Severity::warning,
          text("if {} is imported first, {} gets its {} {} ({}), but needs {} or newer",
               first.title, later.title, first.library->title, first.version.str(), first.real,
               later.floor.str()),
          text("import {} first, or keep the two in separate environments", later.title));
      found.push_back({std::move(finding), Stage::library, later.library, name, {}, later.key});
    }
  }
}

}  // namespace gpushim::doctor
