#include <algorithm>

#include "loader/catalog/gpus.hpp"
#include "loader/text/format.hpp"
#include "shim/doctor/log/failures.hpp"
#include "shim/doctor/log/packages.hpp"
#include "shim/doctor/log/rules.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;

std::string number_or(const Version& version, const char* unknown) {
  return version.empty() ? unknown : version.str();
}

/// How a sign was reported, or else the failure that the text ends with.
Report report_of(Sign sign, const Evidence& evidence) {
  const auto report = evidence.seen(sign).report;
  return report == Report::unstated ? evidence.seen(Sign::failure).report : report;
}

/// The series of the CUDA that the program loads, newest first.
std::vector<Series> series_in_use(const Evidence& evidence) {
  const auto series = wanted_series(evidence);
  const auto cuda = torch_cuda(evidence);
  return series.empty() && !cuda.empty() ? series_of_release(cuda) : series;
}

const LoggedLoad* failed_driver(const Evidence& evidence) {
  for (const auto* load : standing_failures(evidence)) {
    if (load->file.is(Library::driver) && !load->file.is_part()) return load;
  }
  return nullptr;
}

std::optional<Finding> stub(const Evidence& evidence) {
  if (!evidence.stands(Sign::stub_library)) return {};
  const auto& code = *driver_error(34);
  return fault(code.reason, report_of(Sign::stub_library, evidence), std::string(code.cause),
               std::string(code.fix));
}

std::optional<Finding> mismatch(const Evidence& evidence) {
  if (evidence.stands(Sign::no_forward_compatibility)) {
    return fault(Reason::driver_mismatch, report_of(Sign::no_forward_compatibility, evidence),
                 text("the libcuda in use is newer than the kernel module ({}), and this GPU "
                      "does not support forward compatibility",
                      number_or(evidence.driver, "version not shown")),
                 std::string(driver_error(804)->fix));
  }
  if (!evidence.stands(Sign::driver_mismatch)) return {};
  return fault(Reason::driver_mismatch, report_of(Sign::driver_mismatch, evidence),
               text("the driver's libraries ({}) are not those of its kernel module ({})",
                    number_or(evidence.driver_library, "version not shown"),
                    number_or(evidence.driver, "version not shown")),
               std::string(driver_error(803)->fix));
}

std::optional<Finding> no_compute(const Evidence& evidence) {
  if (!evidence.stands(Sign::no_compute_in_container)) return {};
  return fault(Reason::no_driver, report_of(Sign::no_compute_in_container, evidence),
               "nvidia-smi works but shows no CUDA version, so libcuda.so.1 is absent: a "
               "container that lacks the compute capability looks like this",
               "start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility; outside a "
               "container, install the driver's compute package");
}

std::string how_to_get_driver(const Evidence& evidence) {
  if (evidence.is_on(Platform::slurm))
    return "run it on a node that has a GPU, by asking Slurm for one with --gres=gpu:1";
  if (evidence.is_on(Platform::wsl) && !evidence.is_on(Platform::container))
    return "install NVIDIA's driver in Windows, not in WSL, and then run `wsl --shutdown`";
  return "install NVIDIA's driver and reboot, or start the container with --gpus all; without an "
         "NVIDIA GPU, only the CPU can be used";
}

std::optional<Finding> unloadable(const Evidence& evidence) {
  const auto* load = failed_driver(evidence);
  if (load == nullptr) return {};
  // A program that tries each copy of the driver passes over the 32-bit one.
  const bool has_other_answered = evidence.stands(Sign::driver_too_old) ||
                                  evidence.stands(Sign::no_device) ||
                                  evidence.stands(Sign::error_code);
  if (load->reason == Reason::wrong_platform && !load->is_own && has_other_answered) return {};
  if (load->reason != (load->is_own ? Reason::no_driver : Reason::not_installed))
    return describe_failure(*load, evidence);
  const bool is_absent =
      evidence.stands(Sign::no_kernel_module) || evidence.stands(Sign::no_driver);
  if (load->file.name == "libcuda.so" && !load->is_own && !is_absent) {
    return as_guess(fault_of(
        *load, Reason::not_searched,
        "libcuda.so was not found; the driver is probably there as libcuda.so.1, without that link "
        "or outside ld.so's cache",
        "link libcuda.so to libcuda.so.1 in the driver's folder, and run `sudo ldconfig FOLDER` on "
        "it; only for linking, the toolkit's lib64/stubs on LIBRARY_PATH will do"));
  }
  if (!evidence.driver.empty() && !is_absent) {
    auto finding = fault_of(
        *load, Reason::not_searched,
        text("driver {} is installed, but the program did not find its {}", evidence.driver.str(),
             load->file.name),
        "put that file's folder on the library path; start a container with --gpus all and "
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility");
    finding.next_step = "`shimctl which driver` finds the file";
    return finding;
  }
  return fault(Reason::no_driver, load->report,
               text("{} was not found: no NVIDIA driver is installed, or the program cannot see it",
                    load->file.name),
               how_to_get_driver(evidence));
}

std::optional<Finding> absent(const Evidence& evidence) {
  if (evidence.stands(Sign::no_kernel_module)) {
    const auto& code = *nvml_error(9);
    const bool is_elsewhere = evidence.is_on(Platform::slurm) || evidence.is_on(Platform::wsl);
    return fault(code.reason, report_of(Sign::no_kernel_module, evidence), std::string(code.cause),
                 is_elsewhere ? how_to_get_driver(evidence) : std::string(code.fix));
  }
  if (evidence.stands(Sign::no_container_runtime)) {
    return fault(Reason::no_driver, Report::fatal, "Docker cannot hand the driver to a container",
                 "install NVIDIA's Container Toolkit on the host, run `sudo nvidia-ctk runtime "
                 "configure`, and restart Docker");
  }
  if (!evidence.stands(Sign::no_driver)) return {};
  return fault(
      Reason::no_driver, report_of(Sign::no_driver, evidence), "the program found no NVIDIA driver",
      how_to_get_driver(evidence) + "; if the driver is there, put its folder on the library path");
}

std::optional<Finding> too_old(const Evidence& evidence) {
  const auto series = series_in_use(evidence);
  const auto floor = series.empty() ? Version{} : driver_floor(series.back(), evidence.os);
  const bool is_below = evidence.driver.older_than(floor);
  const bool has_worked =
      evidence.when(Sign::gpu_used) != 0 || evidence.when(Sign::gpu_listed) != 0;
  if (!evidence.stands(Sign::driver_too_old) && (!is_below || has_worked)) return {};

  auto runs = evidence.driver_cuda;
  if (runs.empty() && !evidence.driver.empty())
    runs = newest_cuda_for(evidence.driver, evidence.os);
  const bool knows_floor = is_below || (evidence.driver.empty() && !floor.empty());
  auto message = knows_floor
                     ? text("the program's {} needs driver {}", name_cuda(series), floor.str())
                     : "the CUDA runtime that the program loads, which may be its own copy and not "
                       "the system's, needs a newer driver";
  if (!evidence.driver.empty()) message += text("; this one is {}", evidence.driver.str());
  if (!runs.empty()) message += text("; it runs CUDA up to {}", runs.str());
  const auto older = runs.empty() ? "install a build for an older CUDA"
                                  : text("install a build for CUDA {} or older", runs.str());
  const auto report = report_of(Sign::driver_too_old, evidence);
  if (const auto last = last_driver_for(evidence.capability); last.older_than(floor))
    return fault(Reason::driver_too_old, report, message,
                 text("{}; no driver after {} supports this GPU", older, last.str()));
  // The runtime gives the same error when it finds no driver at all.
  return fault(Reason::driver_too_old, report, message,
               text("update the driver{}, or {}{}",
                    knows_floor ? text(" to {} or newer", floor.str()) : "", older,
                    runs.empty() ? "; if nvidia-smi does not work there, install the driver, or "
                                   "start the container with --gpus all"
                                 : ""));
}

std::optional<Finding> hidden(const Evidence& evidence) {
  const bool sees_none =
      evidence.stands(Sign::no_device) || evidence.stands(Sign::no_known_devices);
  if (!evidence.stands(Sign::devices_hidden) || (!sees_none && evidence.when(Sign::gpu_used) != 0))
    return {};
  const bool is_job = evidence.is_on(Platform::slurm);
  auto finding = fault(
      Reason::devices_hidden, report_of(Sign::no_device, evidence),
      "CUDA_VISIBLE_DEVICES names no GPU, which hides them all",
      is_job ? how_to_get_gpu(evidence) : "unset it, in the shell and in the program's own code");
  if (!is_job && evidence.os != Os::windows) finding.commands = {"unset CUDA_VISIBLE_DEVICES"};
  return finding;
}

}  // namespace

std::optional<Finding> judge_driver(const Evidence& evidence) {
  // Each of these also brings on the messages of those after it.
  for (const auto rule : {stub, mismatch, no_compute, unloadable, absent, too_old}) {
    if (auto finding = rule(evidence)) return finding;
  }
  return {};
}

std::string how_to_get_gpu(const Evidence& evidence) {
  if (evidence.is_on(Platform::wsl))
    return "check that Windows has an NVIDIA GPU and its driver, and that `wsl -l -v` shows "
           "version 2";
  return evidence.is_on(Platform::slurm) ? "ask Slurm for a GPU, with --gres=gpu:1"
                                         : std::string(driver_error(100)->fix);
}

std::optional<Finding> judge_presence_of_device(const Evidence& evidence) {
  if (auto finding = hidden(evidence)) return finding;
  if (evidence.stands(Sign::gpu_lost)) {
    return fault(Reason::no_gpu, report_of(Sign::gpu_lost, evidence),
                 "the driver cannot reach the GPU", std::string(nvml_error(15)->fix));
  }
  const bool smi_sees_none = evidence.stands(Sign::no_device_in_smi);
  if ((!evidence.stands(Sign::no_device) && !smi_sees_none) || judge_driver(evidence)) return {};
  const auto report = report_of(Sign::no_device, evidence);
  const bool is_wsl = evidence.is_on(Platform::wsl);
  if (!smi_sees_none && (is_wsl || evidence.when(Sign::gpu_listed) != 0)) {
    return as_guess(
        fault(Reason::driver_mismatch, report,
              is_wsl ? "CUDA shows no device under WSL, probably because a Linux driver's libcuda "
                       "was loaded in place of the one that Windows provides"
                     : "one program sees the GPU and another does not, probably because it loads "
                       "another libcuda",
              "remove all but one driver install; under WSL, remove the Linux driver's packages, "
              "or put /usr/lib/wsl/lib first "
              "on LD_LIBRARY_PATH; for Numba, set "
              "NUMBA_CUDA_DRIVER=/usr/lib/wsl/lib/libcuda.so.1"));
  }
  if (!smi_sees_none && !evidence.gpus.empty()) {
    return as_guess(
        fault(Reason::devices_hidden, report,
              text("the machine has a {}, but CUDA shows the program no device: "
                   "CUDA_VISIBLE_DEVICES probably hides it",
                   evidence.gpus.front()),
              "unset CUDA_VISIBLE_DEVICES, or set it to the number of a GPU that exists"));
  }
  return fault(Reason::no_gpu, report, "the driver reports no GPU", how_to_get_gpu(evidence));
}

std::optional<Finding> judge_capability(const Evidence& evidence) {
  if (evidence.when(Sign::gpu_too_old) == 0 && evidence.when(Sign::gpu_not_in_build) == 0)
    return {};
  const bool stands = evidence.stands(Sign::gpu_too_old) || evidence.stands(Sign::gpu_not_in_build);
  const auto& own =
      evidence.refused_capability.empty() ? evidence.capability : evidence.refused_capability;
  const auto capability = own.empty() ? "this GPU" : "compute capability " + own.str();
  auto message = text("this build has no code for {}", capability);
  if (!evidence.least_capability.empty())
    message += text("; it starts at {}", evidence.least_capability.str());
  if (!stands) message += "; a GPU was put to use all the same";
  auto finding =
      fault(Reason::gpu_unsupported, report_of(Sign::gpu_not_in_build, evidence), message,
            text("install a build that includes {}, or build one from source; no driver "
                 "or toolkit changes this",
                 capability));
  if (const auto cuda = first_cuda_for(own); !cuda.empty() && evidence.least_capability.empty())
    finding.fix += text("; such builds are for CUDA {} or later", cuda.str());
  // PyTorch warns of this as it starts, and fails at the first kernel.
  if (evidence.stands(Sign::gpu_not_in_build) && finding.effect != Effect::fails)
    finding.effect = Effect::fails_later;
  if (!stands) finding = {finding.reason, Severity::note, finding.message, finding.fix};
  return finding;
}

}  // namespace gpushim::doctor::logs
