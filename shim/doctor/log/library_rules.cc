#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/log/failures.hpp"
#include "shim/doctor/log/packages.hpp"
#include "shim/doctor/log/rules.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;

/// For a file that needs another, which the system does not name.
std::string how_to_supply(const LoggedLoad& load, const Evidence& evidence) {
  const auto& file = load.file;
  if (file.is(known("cudnn")) && file.os == Os::windows)
    return "put all of cuDNN's DLLs in one folder on PATH; cuDNN 8.3 to 8.9 also need zlibwapi.dll "
           "there";
  if (contains(file.name, "onnxruntime_providers"))
    return text("install {}{}, and put their folders on {}", onnxruntime_needs(evidence),
                contains(file.name, "tensorrt") ? ", with TensorRT" : "",
                library_path_variable(file.os));
  if (file.os != Os::windows || load.is_own)
    return "install the libraries that it needs where the program looks";
  if (file.name == "fbgemm.dll")
    return "upgrade PyTorch, as 2.4.0 needs a libomp140.x86_64.dll that it does not bring, and "
           "install Microsoft's Visual C++ Redistributable (x64)";
  return "install Microsoft's Visual C++ Redistributable (x64); if it uses CUDA, install the "
         "driver "
         "and the CUDA that it was built for, and put that bin folder on PATH";
}

const ShownCopy* copy_of(const File& file, const Evidence& evidence) {
  const auto copy = std::ranges::find_if(evidence.copies, [&](const ShownCopy& shown) {
    return shown.file.component == file.component && shown.file.abi.agrees_with(file.abi);
  });
  return copy == evidence.copies.end() ? nullptr : &*copy;
}

std::string remedy(const LoggedLoad& load, const Evidence& evidence) {
  const auto says = [&](std::string_view piece) {
    return !load.is_own && contains(lower(load.detail), piece);
  };
  if (!load.is_recognised)
    return "go by those words: doctor does not know them, and the reason given here is a guess";
  if (const auto* component = load.file.component;
      component != nullptr && load.reason == Reason::not_installed &&
      component->library->ships == Ships::with_driver && !load.file.is(Library::driver))
    return text("start the container with {}, or install the driver's package that has it",
                container_setting_for(component->library));
  switch (load.reason) {
    case Reason::damaged: return "reinstall it from its package or archive, readable by all";
    case Reason::renamed:
      return "remove the link or copy that has this name, and install the version that it names";
    case Reason::not_installed:
      return "install it, or add its folder to GPUSHIM_PATH; if a pin is named, correct that";
    case Reason::gpu_unsupported:
      return "install a build for an older CUDA, which supports that GPU";
    case Reason::out_of_resources: return "raise the limits that `ulimit -a` shows, and try again";
    case Reason::wrong_platform:
      if (load.is_own) return "install a build for that system, its architecture and its C library";
      return says("glibc") || says("cxxabi")
                 ? "install a build for that system's C and C++ libraries, or use a newer system "
                   "or container"
                 : "install the build for that program's system and architecture";
    case Reason::link_stub:
      return text("take the toolkit's stubs folder out of {}", library_path_variable(load.file.os));
    case Reason::mixed_install:
      if (load.file.os == Os::windows)
        return "leave one copy of CUDA and cuDNN in the process: take others off PATH, and give "
               "frameworks that each bring their own the same release, or an environment each";
      if (says("nccl"))
        return "reinstall the NCCL package that the framework requires, and take other copies of "
               "NCCL out of LD_LIBRARY_PATH";
      return text("take other toolkits out of {}, so that all libraries come from one install{}",
                  library_path_variable(load.file.os),
                  says("nvjitlink") ? ", and upgrade nvJitLink to the release of the others" : "");
    case Reason::missing_dependency:
      if (load.culprit.name == "libcuda.so")
        return "install the driver's package that provides libcuda.so";
      if (!load.culprit.name.empty()) return text("install {}", load.culprit.name);
      return how_to_supply(load, evidence);
    case Reason::wrong_framework_build: return how_to_match_framework(load.asker, evidence);
    case Reason::not_searched:
      if (const auto* copy = copy_of(load.file, evidence))
        return text("put {} on {}, or start the program with `shimctl run --`", copy->folder,
                    library_path_variable(load.file.os));
      return "add that source to GPUSHIM_POLICY, or the folder to GPUSHIM_PATH";
    case Reason::driver_too_old: return update_driver;
    case Reason::driver_mismatch: return reboot_after_update;
    case Reason::wrong_cuda_build: return "install its build for the program's CUDA release";
    default: return "install the version that is needed; other versions can stay";
  }
}

std::optional<Finding> cudnn_too_old(const Evidence& evidence) {
  const bool is_shadowed = evidence.stands(Sign::cudnn_shadowed);
  if (!is_shadowed && !evidence.stands(Sign::cudnn_too_old)) return {};
  const auto needed = evidence.cudnn_needed.str();
  const auto message = text("the program was built with cuDNN {}, but loaded {}", needed,
                            evidence.cudnn_found.str());
  const auto next =
      text("In the program's environment, `shimctl which cudnn@{} --all` shows the copies",
           evidence.cudnn_needed.first(2).str());
  auto finding =
      is_shadowed
          ? fault(Reason::older_copy_wins, Report::fatal, message,
                  "take the other cuDNN's folder off the library path, so that PyTorch's own loads")
          : fault(Reason::wrong_version, evidence.seen(Sign::cudnn_too_old).report, message,
                  text("install cuDNN {} or a later {}.x in place of that one", needed,
                       evidence.cudnn_needed[0]));
  finding.next_step = next;
  return finding;
}

}  // namespace

Finding describe_failure(const LoggedLoad& load, const Evidence& evidence) {
  const auto cause = load.culprit.name.empty()
                         ? load.detail
                         : text("it needs {}, which was not found", load.culprit.name);
  auto reason = load.reason;
  auto fix = remedy(load, evidence);
  std::string_view guess = load.is_recognised ? "" : "; probably the file itself is at fault";
  // Windows does not say which function is absent.
  if (reason == Reason::mixed_install && load.file.os == Os::windows && !load.is_own &&
      load.file.component == nullptr && is_torch_add_on(load.asker)) {
    reason = Reason::wrong_framework_build;
    fix = how_to_match_framework(load.asker, evidence);
    guess = "; it was probably built for another PyTorch";
  }
  auto finding = fault_of(load, reason,
                          text("{} did not load{}: {}{}", load.file.name,
                               load.reason == Reason::wrong_framework_build
                                   ? ", as it was built for another release of its framework"
                                   : "",
                               cause, guess),
                          std::move(fix));
  finding.is_guess = !guess.empty();
  if (const auto* copy = copy_of(load.file, evidence);
      copy != nullptr && reason == Reason::not_searched)
    finding.commands = search_commands(copy->folder);
  return finding;
}

std::vector<Finding> judge_libraries(const Evidence& evidence) {
  const auto failures = standing_failures(evidence);
  auto from_toolkit = failures;
  std::erase_if(from_toolkit, [](const LoggedLoad* load) {
    const auto& file = load->file;
    return load->reason != Reason::not_installed || !file.is_from_toolkit() || file.is_part() ||
           !load->is_recognised || is_optional(file) || file.abi.empty();
  });
  // gpushim's own line says more than we could, unless a whole toolkit is missing.
  if (from_toolkit.size() == 1 && from_toolkit.front()->is_own) from_toolkit.clear();

  std::vector<Finding> findings;
  auto cudnn = cudnn_too_old(evidence);
  for (const auto* load : failures) {
    const auto& file = load->file;
    if (cudnn && (file.component == nullptr || file.component->library > known("cudnn"))) {
      findings.push_back(*cudnn);
      cudnn.reset();
    }
    if (file.is(Library::driver) && !file.is_part()) continue;
    if (std::ranges::count(from_toolkit, load) > 0) {
      if (load == from_toolkit.front()) findings.push_back(explain_absence(from_toolkit, evidence));
    } else if (load->reason != Reason::not_installed || load->is_own || !load->is_recognised) {
      findings.push_back(describe_failure(*load, evidence));
    } else if (!file.is_from_toolkit() || !file.abi.empty() || from_toolkit.empty()) {
      findings.push_back(explain_absence({load}, evidence));
    }
  }
  if (cudnn) findings.push_back(*cudnn);
  return findings;
}

}  // namespace gpushim::doctor::logs
