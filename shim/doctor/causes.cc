#include "shim/doctor/causes.hpp"

#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/rules/rules.hpp"
#include "shim/doctor/shared_copies.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// With no program to ask about, what stops gpushim itself from using a library that is installed.
void judge_installs(const Model& model, std::vector<Ranked>& found) {
  Query query;
  query.gpus = model.gpus;
  for (const auto& entry :
       resolve(model.examination.machine, model.examination.settings, query).entries) {
    auto finding = install_finding(model, entry);
    if (!finding) continue;
    const auto reason = finding->reason;
    if (std::ranges::any_of(found, [&](const Ranked& r) { return r.finding.reason == reason; }))
      continue;
    found.push_back({std::move(*finding),
                     reason == Reason::driver_too_old ? Stage::driver : Stage::library,
                     entry.library});
  }
}

/// A driver that is absent or broken does not count: it stops every release alike.
bool has_error_of_its_own(const std::vector<Ranked>& found) {
  return std::ranges::any_of(found, [](const Ranked& r) {
    return r.finding.reason == Reason::driver_too_old ||
           (r.stage != Stage::driver && r.finding.severity == Severity::error);
  });
}

/// The official releases that would find all their libraries here.
std::string working_releases(Examination& examination, const Subject& like) {
  std::vector<std::string> working;
  for (const auto& release : releases_of(like.framework)) {
    auto subject = subject_of_release(release, release.last, examination.survey.os);
    subject.search_order = like.search_order;
    auto found = judge(Model(examination, subject));
    std::erase_if(found, [](const Ranked& r) {
      return r.stage == Stage::device && r.finding.reason != Reason::gpu_unsupported;
    });
    if (!has_error_of_its_own(found)) working.push_back(describe({release}));
  }
  return join(working, ", ");
}

std::string names_of_stubs(const Model& model) {
  std::vector<std::string> files;
  for (const auto& entry : std::span(model.stub_entries).first(model.stubs.requests.size()))
    files.push_back(entry.file);
  return join(files, ", ");
}

void add_predictions(const Model& model, std::vector<Prediction>& libraries) {
  const auto add = [&](const Prediction& prediction) {
    const auto is_same = [&](const Prediction& other) {
      return other.name == prediction.name && other.path == prediction.path;
    };
    if (std::ranges::none_of(libraries, is_same)) libraries.push_back(prediction);
  };
  for (const auto& use : model.uses) {
    if (use.copy != nullptr || use.name.component->role != Role::occasional)
      add({use.link->name, use.link->real, use.link->via});
  }
  for (const auto& entry : model.stub_entries) {
    if (entry.miss) add({entry.file, {}, Via::none});
  }
}

void offer_other_releases(const Model& model, std::vector<Ranked>& found,
                          std::vector<Fact>& facts) {
  if (!has_error_of_its_own(found)) return;
  const auto& framework = model.subject.framework;
  const auto working = working_releases(model.examination, model.subject);
  facts.push_back({"Would work", working.empty() ? "no release, as this machine is"
                                                 : text("{} {}", framework, working)});
  auto& first = std::ranges::find(found, Severity::error, [](const Ranked& r) {
                  return r.finding.severity;
                })->finding;
  if (working.empty()) return;
  const auto other = text("; or use {} {}, which would work here", framework, working);
  first.fix += other;
  for (auto& plan : first.plans) plan.after += other;
}

void describe_subject(const Model& model, Diagnosis& diagnosis) {
  const auto& subject = model.subject;
  if (!subject.framework.empty()) {
    diagnosis.facts.push_back(
        {"Framework", subject.cuda.empty() || subject.is_cpu_only()
                          ? subject.title
                          : text("{}, for CUDA {}", subject.title, subject.cuda.str())});
  } else if (!model.stubs.requests.empty()) {
    diagnosis.facts.push_back({"Program", "links gpushim's stubs for " + names_of_stubs(model)});
  }
  if (!subject.is_cpu_only() && !subject.is_judged_by_names_alone)
    add_predictions(model, diagnosis.libraries);
  const bool shows_cuda = subject.is_certain || subject.distribution != nullptr ||
                          !subject.named.empty() || model.uses.size() > 1 ||
                          model.uses.front().link->via == Via::mapped;
  if (!shows_cuda) return;
  auto name = subject.title;
  if (!subject.framework.empty()) name = text("{} {}", subject.framework, subject.version.str());
  if (subject.distribution != nullptr) name = subject.distribution->str();
  add_once(diagnosis.examined, std::move(name));
}

/// What a run showed outranks what was predicted.
void drop_contradicted(const Observation& observed, const std::vector<Prediction>& predicted,
                       std::vector<Ranked>& found) {
  const auto got_another_file = [&](const std::string& name) {
    const auto [first, last] = observed.opened.equal_range(name);
    return first != last &&
           std::ranges::none_of(predicted, [&, from = first, to = last](const Prediction& one) {
             return one.name == name &&
                    std::any_of(from, to, [&](const auto& got) { return got.second == one.path; });
           });
  };
  std::erase_if(found, [&](const Ranked& ranked) {
    const auto reason = ranked.finding.reason;
    const bool is_lack = reason == Reason::not_searched || reason == Reason::not_installed ||
                         reason == Reason::no_driver;
    if (ranked.stage == Stage::driver) return is_lack && observed.opened.contains("libcuda.so.1");
    return ranked.stage == Stage::library && ranked.subject != observed.title &&
           ((is_lack && observed.opened.contains(ranked.file)) || got_another_file(ranked.file));
  });

  const auto is_troubled = [&](Library library) {
    return std::ranges::any_of(observed.troubled, [&](Library other) {
      return other == library || other->companion == library || library->companion == other;
    });
  };
  const auto before = found;
  std::erase_if(found, [&](const Ranked& ranked) {
    if (ranked.stage != Stage::library || ranked.subject != observed.title) return false;
    // A package's own finding says more than the command's about the same fault.
    const auto explains_it = [&](const Ranked& other) {
      const bool is_about_it =
          other.library == ranked.library || std::ranges::count(other.also, ranked.file) > 0;
      return other.subject != observed.title && other.finding.severity == Severity::error &&
             (other.stage == Stage::build || (other.stage == Stage::library && is_about_it));
    };
    return !is_troubled(ranked.library) || std::ranges::any_of(before, explains_it);
  });
}

/// Several subjects can meet the same fault.
std::vector<Ranked> in_order(std::vector<Ranked> found) {
  // A package that only came with another must not stand in front of what the person installed.
  const bool has_own_error = std::ranges::any_of(found, [](const Ranked& r) {
    return !r.is_of_dependency && !r.is_about_machine() && r.finding.severity == Severity::error;
  });
  std::ranges::stable_sort(found, {}, [&](const Ranked& r) {
    const bool waits =
        has_own_error && r.is_of_dependency && r.finding.reason == Reason::cpu_only_build;
    return std::tuple(r.finding.severity, waits, r.stage, r.is_of_dependency, r.library);
  });
  std::vector<Ranked> distinct;
  std::set<std::tuple<Reason, Remedy::Action, std::string>> seen;
  for (auto& ranked : found) {
    const auto& finding = ranked.finding;
    const auto& [action, object] = finding.remedy;
    const bool is_new_message = seen.emplace(finding.reason, Remedy::Action::other,
                                             ranked.is_about_machine() ? "" : finding.message)
                                    .second;
    const bool is_new_remedy = action == Remedy::Action::other ||
                               action == Remedy::Action::install ||
                               seen.emplace(finding.reason, action, object).second;
    if (is_new_message && is_new_remedy) distinct.push_back(std::move(ranked));
  }
  return distinct;
}

}  // namespace

bool Ranked::is_about_machine() const {
  return (stage == Stage::driver || stage == Stage::device) &&
         finding.reason != Reason::driver_too_old && finding.reason != Reason::gpu_unsupported;
}

bool Ranked::is_same_as(const Ranked& other) const {
  return finding.reason == other.finding.reason && stage == other.stage &&
         library == other.library && (is_about_machine() || subject == other.subject) &&
         (stage == Stage::library || stage == Stage::driver || stage == Stage::device ||
          finding.message == other.finding.message);
}

Causes find_causes(const Target& target, Examination& examination) {
  auto subjects = read_target(target, examination);
  const bool has_none = subjects.empty();
  if (has_none) {
    auto& any = subjects.emplace_back();
    any.title = "a CUDA program";
    any.is_certain = false;
  }
  Causes causes;
  auto& diagnosis = causes.rest;
  SharedCopies copies;
  for (auto& subject : subjects) {
    const auto best = model_of_best_build(examination, std::move(subject));
    const auto& model = *best;
    auto mine = judge(model);
    if (has_none && target.is_whole_machine) judge_installs(model, mine);
    if (diagnosis.facts.empty()) diagnosis.facts = facts_of(model);
    describe_subject(model, diagnosis);
    if (target.release) offer_other_releases(model, mine, diagnosis.facts);
    if (const auto* report = model.driver_probe;
        report != nullptr &&
        !why_unusable(*report, {}, model.cuda, examination.machine.environment))
      diagnosis.saw_usable_gpu = true;
    copies.add(model);
    std::ranges::move(mine, std::back_inserter(causes.found));
  }
  if (!target.observed) {
    for (auto& ranked : causes.found) copies.excuse(ranked);
  }
  copies.add_clashes(causes.found);
  for (auto& finding : setting_findings(examination))
    causes.found.push_back({std::move(finding), Stage::setting});
  if (target.observed) drop_contradicted(*target.observed, diagnosis.libraries, causes.found);
  causes.found = in_order(std::move(causes.found));
  return causes;
}

}  // namespace gpushim::doctor
