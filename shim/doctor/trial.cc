#include "shim/doctor/trial.hpp"

#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/assumed.hpp"
#include "shim/doctor/fixes/advice.hpp"
#include "shim/doctor/fixes/wording.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Each trial repeats the whole diagnosis, so these keep its time in proportion to the packages.
constexpr int most_trials = 24, most_rounds = 6;

/// A machine, and what is wrong with it. Nothing is probed: the driver has said all that it can.
struct State {
  State(Target changed, SharedResults& results)
      : target(std::move(changed)),
        examination(target.machine, target.host_settings, nullptr, results),
        found(find_causes(target, examination).found) {}

  [[nodiscard]] const Ranked* counterpart_of(const Ranked& cause) const {
    const auto same = std::ranges::find_if(found, [&](const Ranked& other) {
      return other.is_same_as(cause) && other.finding.severity <= cause.finding.severity;
    });
    return same == found.end() ? nullptr : &*same;
  }

  Target target;
  Examination examination;
  std::vector<Ranked> found;
};

class Trials {
 public:
  Trials(const Target& target, SharedResults& results)
      : results_(&results), first_(std::make_shared<State>(target, results)), now_(first_) {}

  void mend(Ranked& cause) {
    auto& finding = cause.finding;
    // Only the driver's own answer shows this one, so there is nothing to try it on.
    if (first_->counterpart_of(cause) == nullptr) return take(finding, finding.plans.front());
    const auto* current = now_->counterpart_of(cause);
    if (current == nullptr) {
      finding.fix = "the fix above mends this too";
      return;
    }
    std::string obstacle;
    for (const auto& first_step : current->finding.plans) {
      if (trials_ >= most_trials) return;
      auto plan = first_step;
      auto result = complete(plan, *current);
      if (result.value) {
        take(finding, plan);
        finding.fix += how_to_keep(plan, *current);
        now_ = std::move(*result.value);
        return;
      }
      if (obstacle.empty()) obstacle = std::move(result.error);
    }
    if (obstacle.empty()) return;
    const auto tried = describe(current->finding.plans.front(), now_->target.machine.os);
    finding.fix += text(". No command is given: {}{}",
                        tried == finding.fix ? "" : text("if you were to {}, ", tried), obstacle);
  }

 private:
  void take(Finding& finding, const Plan& plan) {
    finding.fix = describe(plan, now_->target.machine.os);
    finding.commands = commands_of(plan, now_->examination);
  }

  std::shared_ptr<State> after(const Plan& plan) {
    ++trials_;
    auto target = now_->target;
    target.machine = after_plan(std::move(target.machine), plan);
    if (target.observed) target.observed->opened.clear();
    if (target.release && plan.build) {
      target.version = plan.build->version;
      target.release =
          release_of(target.release->framework, target.version).value_or(*target.release);
      target.release->cuda = plan.build->cuda;
    }
    return std::make_shared<State>(std::move(target), *results_);
  }

  /// Adds to `plan` what the same subject still lacks after it, until nothing does. Gives the
  /// machine that it leaves, or why it will not do.
  Parsed<std::shared_ptr<State>> complete(Plan& plan, const Ranked& cause) {
    for (int round = 1;; ++round) {
      if (auto pin = broken_pin(plan, now_->examination); !pin.empty())
        return {{}, "a pin would break, as " + pin};
      auto state = after(plan);
      bool has_grown = false;
      for (const auto& other : state->found) {
        const bool is_same_subjects =
            other.subject == cause.subject && other.stage == Stage::library &&
            other.finding.severity <= cause.finding.severity && !cause.is_about_machine();
        const auto& plans = other.finding.plans;
        const auto next = std::ranges::find_if(
            plans, [&](const Plan& one) { return broken_pin(one, state->examination).empty(); });
        if (!is_same_subjects || next == plans.end() || round == most_rounds ||
            has_failed(other, cause))
          continue;
        extend(plan, *next);
        has_grown = true;
      }
      if (has_grown) continue;
      for (const auto& other : state->found) {
        if (other.is_same_as(cause) && other.finding.severity <= cause.finding.severity)
          return {{}, "the fault would stay"};
        if (is_harm(other, cause))
          return {{}, "another fault would follow: " + other.finding.message};
      }
      return {std::move(state), {}};
    }
  }

  /// Whether `other` is the very fault that the plan was made for, and so shows that it does not
  /// work.
  static bool has_failed(const Ranked& other, const Ranked& cause) {
    return other.is_same_as(cause) && other.finding.message == cause.finding.message;
  }

  /// Whether a finding is new, and the plan's doing. What a broken build has hidden is not.
  [[nodiscard]] bool is_harm(const Ranked& other, const Ranked& cause) const {
    const bool is_own = other.subject == cause.subject || other.is_about_machine();
    const auto severity = other.finding.severity;
    if (severity == Severity::note || now_->counterpart_of(other) != nullptr) return false;
    if (severity == Severity::warning && (is_own || other.stage == Stage::setting)) return false;
    const bool was_hidden = cause.stage == Stage::build && is_own &&
                            (other.stage == Stage::library || other.is_about_machine());
    // With no driver, a subject's lack of the driver's other libraries is not reported.
    const bool was_no_news =
        cause.is_about_machine() && other.stage != Stage::build && !other.is_about_machine();
    return !was_hidden && !was_no_news;
  }

  /// `run` gives a program gpushim's own choice, which is what such a plan comes to.
  [[nodiscard]] std::string how_to_keep(const Plan& plan, const Ranked& cause) const {
    const bool only_adds =
        plan.no_longer_searched.empty() && cause.finding.reason == Reason::not_searched;
    const bool is_path_alone =
        plan.packages.empty() && plan.others.empty() && plan.set.empty() && plan.unset.empty();
    std::string words;
    if (!plan.searched_first.empty())
      words = text(". {}`shimctl env` prints such lines for a script",
                   plan.packages.empty() ? "" : "After the install, ");
    if (is_path_alone && now_->target.machine.os == Os::gnu_linux &&
        (only_adds || cause.finding.reason == Reason::link_stub))
      words += ". `shimctl run -- COMMAND` cures it too, with nothing installed or set";
    return words;
  }

  SharedResults* results_;
  std::shared_ptr<State> first_, now_;
  int trials_ = 0;
};

}  // namespace

void try_fixes(const Target& target, std::vector<Ranked>& found, SharedResults& results) {
  std::optional<Trials> trials;
  for (auto& cause : found) {
    if (cause.finding.plans.empty() || cause.finding.severity == Severity::note) continue;
    if (!trials) trials.emplace(target, results);
    trials->mend(cause);
  }
  for (auto& cause : found) cause.finding.plans.clear();
}

}  // namespace gpushim::doctor
