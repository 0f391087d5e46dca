// Applies the rules to one subject, and drops the findings that follow from another.
#include <algorithm>
#include <utility>

#include "loader/text/strings.hpp"
#include "shim/doctor/causes.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

void apply_first(std::span<const ModelRule> rules, const Model& model, Stage stage,
                 std::vector<Ranked>& found) {
  for (const auto rule : rules) {
    if (auto finding = rule(model)) {
      found.push_back({std::move(*finding), stage});
      return;
    }
  }
}

/// How a library is asked for decides what its lack does, and how sure that is.
void weigh(Finding& finding, const Model& model, const Use& use) {
  const auto* evidence = use.evidence;
  if (evidence != nullptr) {
    finding.severity = std::max(finding.severity, evidence->gravest);
    finding.is_guess = evidence->is_guess;
    if (evidence->is_guess)
      finding.message += ". That it needs this is a guess, from the name in " + evidence->asker;
  }
  const bool is_lacking = use.copy == nullptr || use.copy->flaw;
  if (finding.effect != Effect::unknown || finding.severity != Severity::error) return;
  if (evidence != nullptr && is_lacking) {
    finding.effect = evidence->effect;
  } else if (use.link->is_opened && model.is_asked_for_by_nvidia(*use.link)) {
    finding.effect = Effect::fails_later;
  } else if (is_lacking) {
    finding.effect =
        use.link->is_opened ? model.subject.without_library : model.subject.without_import;
  }
}

/// A library gets one finding, and libraries that one remedy mends share theirs.
void judge_libraries(const Model& model, std::vector<Ranked>& found) {
  const auto start = std::ssize(found);
  for (const auto& use : model.uses) {
    const bool is_beside_the_point =
        model.subject.is_judged_by_names_alone && use.evidence == nullptr;
    if (use.library() == Library::driver || !use.is_own || is_beside_the_point) continue;
    std::optional<Finding> finding;
    for (const auto rule : library_rules()) {
      if (!finding) finding = rule(model, use);
    }
    if (!finding) continue;
    weigh(*finding, model, use);
    const auto earlier = std::find_if(found.begin() + start, found.end(), [&](const Ranked& other) {
      const bool is_same_library =
          other.library == use.library() && other.finding.severity <= finding->severity;
      return is_same_library || (other.finding.remedy.is_same_as(finding->remedy) &&
                                 other.finding.severity <= finding->severity);
    });
    if (earlier == found.end()) {
      found.push_back({std::move(*finding), Stage::library, use.library(), use.link->name});
    } else if (earlier->library != use.library() && use.is_main() &&
               earlier->finding.severity == finding->severity) {
      earlier->also.push_back(use.link->name);
      auto& plans = earlier->finding.plans;
      if (finding->remedy.action == Remedy::Action::install &&
          plans.size() == finding->plans.size()) {
        for (std::size_t index = 0; index < plans.size(); ++index)
          extend(plans[index], finding->plans[index]);
      }
      // An older copy is often what drags in the parts of another install.
      if (finding->reason == Reason::mixed_install) earlier->finding.reason = finding->reason;
    }
  }
  for (const auto& entry : model.stub_entries) {
    auto finding = stub_finding(model, entry);
    if (!finding) continue;
    const auto earlier = std::ranges::find_if(found, [&](const Ranked& other) {
      return other.finding.reason == finding->reason &&
             (other.stage != Stage::library || other.finding.remedy.is_same_as(finding->remedy));
    });
    if (earlier == found.end()) {
      found.push_back({std::move(*finding), Stage::library, entry.library});
    } else if (earlier->stage == Stage::library) {
      earlier->also.push_back(entry.file);
    }
  }
  for (auto& ranked : found) {
    if (!ranked.also.empty())
      ranked.finding.message += ". The same goes for " + join(ranked.also, ", ");
  }
  // These mostly come with the others, and so with their remedy.
  const bool is_sound = std::none_of(found.begin() + start, found.end(), [](const Ranked& r) {
    return r.finding.severity == Severity::error;
  });
  if (is_sound) {
    auto finding = other_library_finding(model);
    if (!finding) finding = missing_import_finding(model);
    if (finding) found.push_back({std::move(*finding), Stage::library});
  }
  if (auto finding = two_installs_finding(model);
      finding && std::ssize(found) == start && !model.subject.extends)
    found.push_back({std::move(*finding), Stage::library});
}

bool has_error(const std::vector<Ranked>& found) {
  return std::ranges::any_of(found,
                             [](const Ranked& r) { return r.finding.severity == Severity::error; });
}

void judge_machine(const Model& model, std::vector<Ranked>& found) {
  const auto start = found.size();
  apply_first(driver_rules(), model, Stage::driver, found);
  apply_first(device_rules(), model, Stage::device, found);
  const auto* driver = model.use_of(Library::driver);
  const bool cannot_start = driver->copy == nullptr && !driver->link->is_opened;
  for (auto& ranked : std::span(found).subspan(start)) {
    if (ranked.finding.effect == Effect::unknown)
      ranked.finding.effect =
          cannot_start ? model.subject.without_import : model.subject.without_gpu;
  }
}

}  // namespace

std::vector<Ranked> judge(const Model& model) {
  const auto& subject = model.subject;
  std::vector<Ranked> found;
  // Beside a framework that is built for the CPU, an add-on's faults only follow from that.
  if (subject.extends && subject.extends->is_cpu_only() && subject.is_certain) return found;
  if (subject.extends) apply_first(add_on_rules(), model, Stage::build, found);
  if (found.empty()) apply_first(build_rules(), model, Stage::build, found);
  if (!found.empty() && found.back().finding.severity != Severity::error)
    found.back().stage = Stage::setting;
  if (!subject.is_cpu_only()) {
    if (!subject.extends) {
      for (auto& finding : package_findings(model))
        found.push_back({std::move(finding), Stage::build});
    }
    // With its packages broken, the missing libraries only follow from that.
    const bool is_broken = has_error(found);
    if (!subject.extends) judge_machine(model, found);
    if (!is_broken) judge_libraries(model, found);
    if (auto finding = compiler_finding(model))
      found.push_back({std::move(*finding), Stage::setting});
  }
  // An add-on that does not load is an error even where nothing shows that it uses the GPU.
  const auto gravest = subject.extends ? Severity::error : subject.gravest;
  for (auto& ranked : found) {
    ranked.subject = subject.key();
    ranked.is_of_dependency = subject.is_dependency;
    if (ranked.is_about_machine()) continue;
    ranked.finding.severity = std::max(ranked.finding.severity, gravest);
    if (!subject.presumed_plug_in.empty() && !std::exchange(ranked.finding.is_guess, true))
      ranked.finding.message += ". That is a guess, from the plug-in " + subject.presumed_plug_in;
  }
  return found;
}

std::unique_ptr<Model> model_of_best_build(Examination& examination, Subject subject) {
  auto others = std::exchange(subject.other_builds, {});
  auto best = std::make_unique<Model>(examination, std::move(subject));
  // A build that the machine cannot run is worse than one that only lacks libraries.
  const auto faults_of = [](const Model& model) {
    std::pair<int, int> faults;
    for (const auto& ranked : judge(model)) {
      if (ranked.finding.severity == Severity::note || ranked.is_about_machine()) continue;
      ++(ranked.stage == Stage::library ? faults.second : faults.first);
    }
    return faults;
  };
  for (auto& other : others) {
    auto model = std::make_unique<Model>(examination, std::move(other));
    if (faults_of(*model) < faults_of(*best)) best = std::move(model);
  }
  return best;
}

}  // namespace gpushim::doctor
