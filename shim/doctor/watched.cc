#include "shim/doctor/watched.hpp"

#include <algorithm>
#include <utility>

#include "loader/machine/path.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Result = LoadAttempt::Result;

/// A failure counts unless the same process later got that library under another name.
bool stands(const LoadAttempt& attempt, const Run& run) {
  const auto serves_for_it = [&](const LoadAttempt& other) {
    return other.image == attempt.image && other.component == attempt.component &&
           other.result != Result::failed && !other.problem &&
           (&other > &attempt || attempt.path.empty());
  };
  if (attempt.result != Result::failed) return attempt.is_unusable;
  return std::ranges::none_of(run.attempts, serves_for_it) &&
         attempt.component->role != Role::helper && attempt.component->role != Role::occasional;
}

/// The program's own report decides, and where it says nothing, how it ended and what the library
/// is for.
NamedByEvidence weighed(const std::string& name, const std::string& asker, Library library,
                        bool is_last, const Run& run) {
  const auto& failed = run.output.failed_files;
  const auto reported =
      std::ranges::find(failed, path::name(Os::gnu_linux, name), &FailedFile::name);
  const bool is_fatal =
      run.status != 0 && (reported != failed.end() ? reported->is_fatal : is_last);
  const bool is_needed = (library == Library::driver || is_needed_to_compute(library)) &&
                         !run.output.diagnosis.saw_usable_gpu;
  const bool is_error = is_fatal || is_needed || (reported != failed.end() && reported->is_fatal);
  return {{name},
          asker,
          is_error ? Severity::error : Severity::note,
          run.status != 0 ? Effect::fails : Effect::uses_cpu};
}

Observation observe(const Run& run, const std::string& title) {
  Observation observed{title, {}, {}, {}, {}};
  if (!run.started.empty()) {
    observed.modules = run.modules;
    observed.modules->insert(run.output.packages.begin(), run.output.packages.end());
  }
  for (const auto& attempt : run.attempts) {
    const auto library = attempt.component->library;
    const bool is_trouble = stands(attempt, run);
    if (library->is_plain() || (attempt.result == Result::failed && !is_trouble)) continue;
    if (is_trouble) observed.troubled.insert(library);
    if (attempt.result == Result::opened)
      observed.opened.emplace(path::name(Os::gnu_linux, attempt.name), attempt.path);
    observed.asked.push_back(
        weighed(attempt.name, attempt.asker, library, &attempt == &run.attempts.back(), run));
  }
  // The output may tell of a load that was not seen: on Windows, or in a program that is static.
  for (const auto& [name, is_fatal] : run.output.failed_files) {
    const auto request = parse_request(name).value;
    const auto was_seen = [&](const LoadAttempt& attempt) {
      return attempt.component->library == request->library;
    };
    if (!request || request->library->is_plain() || std::ranges::any_of(run.attempts, was_seen))
      continue;
    observed.troubled.insert(request->library);
    observed.asked.push_back(weighed(name, {}, request->library, false, run));
  }
  return observed;
}

/// The Python that loaded packages, or else the program that asked for CUDA, or else the last.
std::string program_to_examine(const Run& run) {
  if (!run.python.empty()) return run.python;
  for (const auto& attempt : run.attempts) {
    if (const auto asker = run.program_of_process.find(attempt.process);
        asker != run.program_of_process.end())
      return asker->second;
  }
  return run.started.empty() ? run.program : run.started.back();
}

bool is_about_the_driver(Reason reason) {
  return reason >= Reason::no_driver && reason <= Reason::gpu_unsupported;
}

/// What the run shows and the model does not, as where a script changes the path for its child.
void add_unexplained(const Run& run, Diagnosis& diagnosis) {
  for (const auto& attempt : run.attempts) {
    const auto name = path::name(Os::gnu_linux, attempt.name);
    const auto explains_it = [&](const Finding& finding) {
      return finding.severity == Severity::error &&
             (attempt.component->library == Library::driver ||
              !is_about_the_driver(finding.reason));
    };
    if (!attempt.problem || !stands(attempt, run) ||
        std::ranges::any_of(diagnosis.findings, explains_it))
      continue;
    const auto weight = weighed(attempt.name, attempt.asker, attempt.component->library,
                                &attempt == &run.attempts.back(), run);
    if (weight.gravest != Severity::error) continue;
    Finding finding{attempt.problem->reason, Severity::error,
                    text("{} asked for {}: {}", attempt.asker, name, describe(*attempt.problem)),
                    attempt.elsewhere.empty()
                        ? text("install it where the command looks; `shimctl which {} --all` shows "
                               "the copies here",
                               name)
                        : text("the command sets a search path of its own, which must have {}; or "
                               "run it by `shimctl run -- COMMAND`",
                               path::parent(Os::gnu_linux, attempt.elsewhere))};
    finding.effect = weight.effect;
    diagnosis.findings.push_back(std::move(finding));
  }
}

/// The output's own findings stay where the machine shows no error of their kind.
void add_output(const Run& run, Diagnosis& diagnosis) {
  const auto machines = diagnosis.findings;
  for (const auto& told : run.output.diagnosis.findings) {
    const auto covers_it = [&](const Finding& finding) {
      return finding.severity <= told.severity &&
             (finding.reason == told.reason || !is_about_the_driver(finding.reason) ||
              is_about_the_driver(told.reason));
    };
    if (std::ranges::none_of(machines, covers_it)) diagnosis.findings.push_back(told);
  }
}

/// What a run that ended well and did not complain leaves open about an error; empty for nothing.
std::string_view doubt_about(const Finding& finding, const Run& run) {
  if (run.status != 0 || !run.output.diagnosis.findings.empty()) return {};
  if (finding.reason == Reason::devices_hidden) return "the command may have set its own value";
  const bool is_lack = finding.reason == Reason::not_installed ||
                       finding.reason == Reason::not_searched ||
                       finding.reason == Reason::wrong_version;
  return is_lack ? "the command ended well, and may only have tried it" : "";
}

}  // namespace

void Run::see(const Event& event) {
  const auto file = event.absolute(event.file);
  if (event.kind == Event::Kind::started) {
    started.push_back(file);
    program_of_process[event.process] = file;
  }
  if (event.kind != Event::Kind::mapped && event.kind != Event::Kind::passed) return;
  const auto module = until(after(file, "-packages/"), "/.");
  if (module.empty()) return;
  modules.emplace(module);
  if (python.empty() && program_of_process.contains(event.process))
    python = program_of_process.at(event.process);
}

Diagnosis diagnose_run(Target target, const Run& run, const Prober& prober) {
  {
    Survey survey(target.machine);
    target.machine.process.executable = program_behind(survey, program_to_examine(run));
  }
  target.observed = observe(run, "the command");
  std::set<std::string> opened;
  for (const auto& [name, file] : target.observed->opened) opened.insert(name);
  const auto program = run.started.empty() ? run.program : target.machine.process.executable;
  auto diagnosis = diagnose(std::move(target), prober);
  add_unexplained(run, diagnosis);
  add_output(run, diagnosis);
  std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
  for (auto& finding : diagnosis.findings) {
    const bool is_seen =
        finding.effect != Effect::fails_later && finding.severity == Severity::error;
    if (is_seen) finding.effect = run.status != 0 ? Effect::fails : Effect::uses_cpu;
    const auto doubt = is_seen ? doubt_about(finding, run) : "";
    if (!doubt.empty() && !std::exchange(finding.is_guess, true))
      finding.message += text(". That is a guess: {}", doubt);
  }
  if (std::erase(diagnosis.examined, "the command") > 0 && diagnosis.examined.empty())
    diagnosis.examined = {program};

  const auto ended = text("ended with status {}", run.status);
  diagnosis.facts.insert(
      diagnosis.facts.begin(),
      {"Command", run.started.empty()
                      ? ended + "; only its output was seen"
                      : text("{}, having opened {} of NVIDIA's files", ended, opened.size())});
  const bool reached_gpu = opened.contains("libcuda.so.1") || opened.contains("libcuda.so") ||
                           run.output.diagnosis.saw_usable_gpu;
  if (run.status != 0) {
    diagnosis.saw_usable_gpu = false;
    diagnosis.why_unknown = text(
        "The command {}, for no cause that doctor recognises in its output, its loads or this "
        "machine.",
        ended);
  } else if (!reached_gpu) {
    diagnosis.saw_usable_gpu = false;
    diagnosis.why_unknown =
        run.started.empty()
            ? "The command ended well, but nothing in its output shows that it used the GPU."
            : "The command ended well, and never opened the NVIDIA driver. Run one that uses the "
              "GPU.";
  }
  return diagnosis;
}

}  // namespace gpushim::doctor
