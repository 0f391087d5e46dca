// What is installed, where no rule about one use of a library applies.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

Advice how_to_mend(const Model& model, const Entry& entry, const Problem& miss) {
  const auto title = entry.library->title;
  if (miss.reason == Reason::driver_too_old) return "update the driver, or install an older CUDA";
  if (miss.reason == Reason::gpu_unsupported) return "install an older CUDA that supports this GPU";
  if (miss.reason == Reason::out_of_resources) return "raise the limits that ulimit -a shows";
  if (miss.reason == Reason::wrong_platform)
    return text("install a build of {} for this system, or use a newer system or container", title);
  const auto& root = miss.root();
  if (root.cause == Cause::visual_cpp_missing)
    return "install Microsoft's Visual C++ Redistributable";
  const auto attempt = std::ranges::find_if(
      entry.attempts, [&](const Attempt& one) { return one.is_rejected_as(miss.reason); });
  if (attempt == entry.attempts.end() || miss.reason == Reason::wrong_cuda_build)
    return text("install the build of {} for this machine's CUDA in its place", title);
  if (root.cause == Cause::dependency_missing)
    return how_to_supply(model, root.needed, attempt->path);
  return how_to_reinstall(
      model, model.examination.inventory.inspector.inspect(entry.library->file, attempt->path));
}

/// Python code may load such a file before the binary that imports it.
bool is_in_a_package(const Examination& examination, const std::string& name) {
  if (!examination.installed) return false;
  return std::ranges::any_of(examination.installed->distributions, [&](const Distribution* one) {
    return std::ranges::any_of(one->records->binaries, [&](const WheelFile& file) {
      return file.path.ends_with('/' + name);
    });
  });
}

}  // namespace

std::optional<Finding> install_finding(const Model& model, const Entry& entry) {
  if (!entry.miss || entry.library->ships == Ships::with_driver) return std::nullopt;
  const auto reason = entry.miss->reason;
  const bool is_for_other_release =
      (reason == Reason::driver_too_old || reason == Reason::gpu_unsupported) &&
      entry.library != Library::cudart;
  if (reason == Reason::not_installed || reason == Reason::wrong_version ||
      reason == Reason::not_searched || is_for_other_release ||
      entry.miss->root().cause == Cause::no_driver)
    return std::nullopt;
  // Few programs use any of the others, so a fault in one does not keep the GPU from being used.
  const bool is_usual = is_needed_to_compute(entry.library) ||
                        is_one_of(entry.library->name, "nvjitlink cupti nccl tensorrt");
  if (!is_usual && reason == Reason::wrong_cuda_build) return std::nullopt;
  auto advice = how_to_mend(model, entry, *entry.miss);
  const auto more = text(". `shimctl which {} --all` shows each copy", entry.library->name);
  advice.words += more;
  for (auto& plan : advice.plans) plan.after += more;
  return with_advice(reason, is_usual ? Severity::error : Severity::warning,
                     text("{} cannot be used: {}", entry.library->title, describe(*entry.miss)),
                     std::move(advice));
}

std::optional<Finding> stub_finding(const Model& model, const Entry& entry) {
  if (!entry.miss || entry.library == Library::driver) return std::nullopt;
  const auto& miss = *entry.miss;
  const auto message = text("{} has a stub for {}, and gpushim cannot load that: {}",
                            model.subject.title, entry.file, describe(miss));
  if (miss.cause == Cause::outside_policy)
    return error(miss.reason, message, text("add {} to GPUSHIM_POLICY", miss.found));
  if (const auto* pin = model.examination.settings.pin_of(entry.library))
    return error(miss.reason, message, "correct or unset " + pin->set_by);
  if (miss.reason != Reason::not_installed && miss.reason != Reason::wrong_version)
    return error(miss.reason, message, how_to_mend(model, entry, miss));
  if (entry.library->ships == Ships::with_driver)
    return error(miss.reason, message, how_to_get_from_driver(model, entry.library));
  const auto abi = parse_request(entry.file).value.value_or(Request{}).abi;
  return error(miss.reason, message,
               how_to_install(model, entry.library, abi)
                   .after("if it is installed, add its folder to GPUSHIM_PATH; else "));
}

std::optional<Finding> two_installs_finding(const Model& model) {
  const auto* fault =
      model.fault_where([](const Fault& one) { return one.problem.cause == Cause::two_installs; });
  if (fault == nullptr) return std::nullopt;
  return with_advice(
      fault->problem.reason, Severity::note, describe(fault->problem),
      "nothing, unless the program fails; then take all of the toolkit from one install");
}

std::optional<Finding> other_library_finding(const Model& model) {
  for (const auto& link : model.map.links()) {
    if (model.subject.is_judged_by_names_alone || !link.path.empty() || link.is_opened ||
        !is_another_nvidia_library(link.name))
      continue;
    return error(
        Reason::missing_dependency,
        text("{} needs NVIDIA's {}, and does not find it", model.asker_of(link), link.name),
        text("install the package that has it{}, or put its folder on {}",
             model.cuda.empty() ? "" : " for CUDA " + model.cuda.str(),
             library_path_variable(model.examination.survey.os)));
  }
  return std::nullopt;
}

std::optional<Finding> missing_import_finding(const Model& model) {
  const auto& subject = model.subject;
  const auto& survey = model.examination.survey;
  // On Windows, and in a framework, much is found by folders that Python code adds.
  if (survey.os == Os::windows || !subject.is_certain || subject.is_judged_by_names_alone ||
      subject.extends || !subject.framework.empty())
    return std::nullopt;
  const auto lack_of = [&](const std::string& binary) -> const MapEntry* {
    for (const auto& link : model.map.links()) {
      if (link.path.empty() && !link.is_opened && link.asker >= 0 &&
          model.map.at(link.asker).path == binary && !is_system_library(link.name, survey.os) &&
          !parse_file_name(link.name, survey.os) && !link.name.starts_with("libpython") &&
          !is_in_a_package(model.examination, link.name))
        return &link;
    }
    return nullptr;
  };
  // Where one of its binaries loads, the others may be for features.
  const auto* lack = lack_of(subject.title);
  const bool is_guess = lack == nullptr;
  if (is_guess && !subject.binaries.empty() && std::ranges::all_of(subject.binaries, lack_of))
    lack = lack_of(subject.binaries.front());
  if (lack == nullptr) return std::nullopt;
  auto finding =
      with_advice(Reason::missing_dependency, is_guess ? Severity::warning : Severity::error,
                  text("{} needs {}, which is not found{}", model.map.at(lack->asker).path,
                       lack->name, is_guess ? ". That nothing loads it first is a guess" : ""),
                  "install the package that has it, or put its folder on LD_LIBRARY_PATH");
  finding.is_guess = is_guess;
  if (!is_guess) finding.effect = Effect::fails;
  return finding;
}

}  // namespace gpushim::doctor
