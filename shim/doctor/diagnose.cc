#include "shim/doctor/diagnose.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/assumed.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/trial.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Puts the assumed driver and GPU in the place of the machine's own, and says what they are.
std::string assume(Target& target, Prober& prober) {
  if (target.assumed_driver.empty() && !target.assumed_gpu) return {};
  auto gpu = target.assumed_gpu.value_or(Gpu{"assumed GPU", {}});
  auto driver = target.assumed_driver;
  if (driver.empty()) {
    SharedResults results;
    Examination own(target.machine, target.host_settings, nullptr, results);
    const auto choice =
        resolve(target.machine, own.wide_search, {{{Library::driver}}}).entries.front().choice;
    driver = choice && !contains(choice->path, "compat") ? choice->version : Version{};
  }
  if (driver.empty()) driver = last_driver_for(gpu.capability);
  if (driver.empty()) driver = driver_floor(known_series().front(), target.machine.os);
  target.machine = with_driver(std::move(target.machine), driver);
  prober = [gpu](const std::string& /*path*/) {
    Probe answer;
    answer.gpus = {gpu};
    return answer;
  };
  return text("driver {}, and a GPU {}", driver.str(),
              gpu.capability.empty() ? "that every build supports"
                                     : "of compute capability " + gpu.capability.str());
}

/// On a real machine such a driver would find no GPU.
void check_assumptions(const Target& target, Diagnosis& diagnosis) {
  if (!target.assumed_gpu || target.assumed_driver.empty()) return;
  const auto& capability = target.assumed_gpu->capability;
  const auto first = first_driver_for(capability);
  if (!target.assumed_driver.older_than(first)) return;
  diagnosis.findings.push_back({Reason::driver_too_old, Severity::error,
                                text("driver {} does not know a GPU of compute capability {}",
                                     target.assumed_driver.str(), capability.str()),
                                text("use driver {} or newer", first.str())});
}

/// Says what the verdict does not cover, and withholds `gpu` where the target itself is not known.
void qualify(Diagnosis& diagnosis, const Target& target, bool is_python, bool was_probed) {
  const auto& program = target.machine.process.executable;
  const auto* next = "`shimctl doctor -- COMMAND` watches what a command really loads.";
  const auto is_doubt = [](const Finding& finding) {
    return finding.is_guess && finding.severity == Severity::warning;
  };
  std::string nothing;
  if (diagnosis.examined.empty()) {
    nothing = is_python
                  ? text("No package of {} shows any use of CUDA, so none was examined.", program)
              : program.empty() ? "No program was examined."
                                : text("{} shows no use of CUDA in its files.", program);
  }
  if (!diagnosis.saw_usable_gpu) {
    diagnosis.why_unknown =
        text("{} {}",
             was_probed ? "No GPU was seen to work."
                        : "The driver was not asked, so no GPU was seen to work.",
             nothing.empty() ? "What was examined shows no error." : nothing);
  } else if (!nothing.empty() && target.is_whole_machine) {
    diagnosis.caveat = nothing + " Name one with --for, or run it: " + next;
  } else if (!nothing.empty() || std::ranges::any_of(diagnosis.findings, is_doubt)) {
    diagnosis.saw_usable_gpu = false;
    diagnosis.why_unknown = text(
        "A GPU is usable. {} {}",
        nothing.empty() ? "Whether the program needs what it lacks cannot be told from its files."
                        : nothing,
        next);
  }
}

}  // namespace

std::string choose_python(Target& target, SharedResults& results) {
  auto& program = target.machine.process.executable;
  if (!program.empty()) return {};
  target.is_whole_machine = !target.release && !target.observed;
  const auto machine = target.machine;
  Survey survey(machine);
  const auto likely = likely_interpreters(survey, target.parent);
  const auto has_cuda = [&](const Interpreter& one) {
    auto tried = target;
    tried.machine.process.executable = one.program;
    tried.release.reset();
    Examination examination(tried.machine, {}, nullptr, results);
    return !read_target(tried, examination).empty();
  };
  auto chosen = std::ranges::find_if(
      likely, [&](const Interpreter& one) { return one.is_chosen || has_cuda(one); });
  if (chosen == likely.end()) chosen = likely.begin();
  if (chosen == likely.end()) return {};
  program = chosen->program;
  return chosen->why;
}

Diagnosis diagnose(Target target, Prober prober) {
  SharedResults results;
  const auto assumed = assume(target, prober);
  const auto why_this_python = choose_python(target, results);
  Examination examination(target.machine, target.host_settings, prober, results);
  auto [found, diagnosis] = find_causes(target, examination);
  try_fixes(target, found, results);
  check_assumptions(target, diagnosis);
  for (auto& ranked : found) diagnosis.findings.push_back(std::move(ranked.finding));

  const auto python = std::ranges::find(diagnosis.facts, "Python", &Fact::label);
  if (python != diagnosis.facts.end() && !why_this_python.empty())
    python->value += ", " + why_this_python;
  qualify(diagnosis, target, examination.installed.has_value(), prober != nullptr);
  if (!assumed.empty()) {
    diagnosis.facts.insert(diagnosis.facts.begin(), {"Assumed", assumed});
    diagnosis.caveat = trim(text("That assumes {}. {}", assumed, diagnosis.caveat));
  }
  return std::move(diagnosis);
}

}  // namespace gpushim::doctor
