#include "shim/doctor/log/log.hpp"

#include <algorithm>
#include <iterator>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/extract.hpp"
#include "shim/doctor/log/failures.hpp"
#include "shim/doctor/log/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace logs;
using loader::text;

bool is_error(const Finding& finding) { return finding.severity == Severity::error; }
bool is_fatal(const Finding& finding) {
  return is_error(finding) && finding.effect == Effect::fails;
}

void add(std::vector<Finding>& findings, std::optional<Finding> finding) {
  const auto says_the_same = [&](const Finding& other) {
    return other.reason == finding->reason && other.severity <= finding->severity;
  };
  if (finding && std::ranges::none_of(findings, says_the_same))
    findings.push_back(std::move(*finding));
}

/// A program that warns of a cause, and then goes without the GPU, has probably said why.
void add_symptom(std::vector<Finding>& findings, std::optional<Finding> symptom) {
  const auto cause = std::ranges::find(findings, Severity::warning, &Finding::severity);
  if (!symptom || is_fatal(*symptom) || cause == findings.end())
    return add(findings, std::move(symptom));
  if (!is_error(*symptom)) return;
  cause->severity = Severity::error;
  cause->effect = symptom->effect;
}

/// The root cause first. What the text proves comes before what it suggests.
std::vector<Finding> judge(const Evidence& evidence) {
  std::vector<Finding> findings;
  for (const auto rule : {judge_build, judge_driver, judge_presence_of_device, judge_capability})
    add(findings, rule(evidence));
  const bool is_explained = std::ranges::any_of(findings, is_error);
  const auto of_machine = std::ssize(findings);
  std::ranges::move(judge_libraries(evidence), std::back_inserter(findings));

  // A warning about one library does not explain why the program stopped at something else.
  if (auto suggested = judge_suggestions(evidence);
      suggested && !is_explained &&
      std::ranges::none_of(findings, is_fatal(*suggested) ? is_fatal : is_error))
    add(findings, std::move(suggested));
  std::stable_partition(findings.begin() + of_machine, findings.end(), is_fatal);

  if (std::ranges::none_of(findings, is_error)) add(findings, judge_packages(evidence));
  if (std::ranges::none_of(findings, is_error)) add_symptom(findings, judge_symptoms(evidence));
  std::vector<Finding> ordered;
  for (const auto severity : {Severity::error, Severity::warning, Severity::note}) {
    std::ranges::copy_if(findings, std::back_inserter(ordered),
                         [&](const Finding& finding) { return finding.severity == severity; });
  }
  return ordered;
}

std::string what_is_unknown(const Evidence& evidence, const std::vector<Finding>& findings) {
  const auto is_warning = [](const Finding& f) { return f.severity == Severity::warning; };
  if (std::ranges::any_of(findings, is_warning))
    return "The text does not show whether the program used the GPU in spite of the warning.";
  if (evidence.stands(Sign::failure)) {
    return text("The text shows a failure that doctor does not recognise: \"{}\".",
                evidence.seen(Sign::failure).words);
  }
  if (evidence.when(Sign::gpu_listed) != 0)
    return "The text shows that a program sees a GPU, but not that it used one.";
  return "Doctor recognised neither a failure nor a GPU in use in this text, which does not mean "
         "that all is well.";
}

}  // namespace

OutputFindings read_output(const ReadMore& read_more) {
  const auto evidence = extract(read_more);

  OutputFindings found{.diagnosis = {}, .failed_files = {}, .packages = evidence.imports};
  auto& diagnosis = found.diagnosis;
  diagnosis.findings = judge(evidence);
  diagnosis.facts = list_facts(evidence);
  diagnosis.saw_usable_gpu = evidence.when(Sign::gpu_used) > evidence.when(Sign::failure) &&
                             std::ranges::none_of(diagnosis.findings, is_error);
  if (diagnosis.verdict() == "unknown")
    diagnosis.why_unknown = what_is_unknown(evidence, diagnosis.findings);

  for (const auto* load : standing_failures(evidence)) {
    const auto reason = load->reason;
    const bool is_absent = reason == loader::Reason::not_installed ||
                           (load->is_own && (reason == loader::Reason::not_searched ||
                                             reason == loader::Reason::wrong_version ||
                                             reason == loader::Reason::no_driver));
    if (is_absent && load->file.component != nullptr && loader::contains(load->file.name, "."))
      found.failed_files.push_back({load->file.name, load->report != Report::warning});
  }
  return found;
}

Diagnosis diagnose_log(const ReadMore& read_more) {
  auto diagnosis = read_output(read_more).diagnosis;
  for (auto& finding : diagnosis.findings) {
    finding.fix += ". ";
    finding.fix += finding.next_step.empty()
                       ? "Next, on that machine, run `shimctl doctor -- COMMAND` with the command "
                         "that printed this"
                       : finding.next_step;
  }
  if (diagnosis.findings.empty() && diagnosis.facts.empty())
    diagnosis.facts.push_back({"Log", "nothing in this text is a CUDA message that doctor knows"});
  if (!diagnosis.why_unknown.empty()) {
    diagnosis.why_unknown +=
        " On that machine, run `shimctl doctor -- COMMAND` with the command that printed it.";
  }
  return diagnosis;
}

}  // namespace gpushim::doctor
