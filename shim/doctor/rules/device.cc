// The GPUs.
#include <algorithm>
#include <set>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/errors.hpp"
#include "shim/doctor/fixes/wording.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/python/interpreters.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

constexpr const char* ask_slurm =
    "ask Slurm for a GPU: add --gres=gpu:1 to srun, salloc or sbatch, in a partition that has GPUs";

bool is_slurm_job(const Model& model) {
  return !model.examination.machine.environment.get("SLURM_JOB_ID").empty();
}

bool probe_ran(const Model& model) {
  return model.driver_probe != nullptr && !model.driver_probe->failure;
}

bool is_identifier(std::string_view entry) {
  return entry.starts_with("GPU-") || entry.starts_with("MIG-");
}

/// The driver stops reading the list at the first entry that is not a device.
std::vector<std::string> devices_in(std::string_view list) {
  std::vector<std::string> devices;
  for (const auto written : split(list, ",")) {
    const auto entry = trim(written, " \t+");
    auto device =
        is_identifier(entry) ? std::string(entry) : Version::leading(entry).first(1).str();
    if (device.empty()) break;
    devices.push_back(std::move(device));
  }
  return devices;
}

bool hides_every_gpu(const Model& model, std::string_view list) {
  const auto devices = devices_in(list);
  if (devices.empty()) return true;
  if (probe_ran(model) && !model.driver_probe->gpus.empty()) return false;
  // A list that names a device twice is refused as a whole.
  if (std::set(devices.begin(), devices.end()).size() < devices.size()) return true;
  if (model.gpus.empty()) return false;
  if (is_identifier(devices.front())) return probe_ran(model) && model.driver_probe->finds_no_gpu();
  return Version::leading(devices.front())[0] >= model.gpus.size();
}

std::optional<Finding> hidden(const Model& model) {
  const auto* visible = model.examination.machine.environment.find("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr || !hides_every_gpu(model, *visible)) return std::nullopt;
  // Slurm hides what it has not given to the job, and that is not the person's to undo.
  const auto slurm = advice_for_slurm(model);
  const bool is_slurms = *visible == "NoDevFiles" || (!slurm.empty() && is_slurm_job(model));
  return error(Reason::devices_hidden,
               text("CUDA_VISIBLE_DEVICES is '{}', which hides every GPU", *visible),
               is_slurms ? Advice(ask_slurm) : Advice(model, {.unset = {"CUDA_VISIBLE_DEVICES"}}));
}

std::optional<Finding> none(const Model& model) {
  if (!probe_ran(model)) {
    const auto* listed = model.examination.survey.files.list("/proc/driver/nvidia/gpus");
    if (listed == nullptr || !listed->empty()) return std::nullopt;
    return error(Reason::no_gpu, "the kernel module is loaded, but lists no GPU",
                 "check that the GPU is seated and enabled: lspci | grep -i nvidia");
  }
  const auto& probe = *model.driver_probe;
  const bool is_the_drivers_fault = probe.status == cuda_error::stub_library ||
                                    probe.status == cuda_error::system_driver_mismatch ||
                                    probe.status == cuda_error::compat_not_supported;
  if (!probe.gpus.empty() || is_the_drivers_fault) return std::nullopt;
  const auto* code = probe.finds_no_gpu() ? nullptr : driver_error(probe.status);
  auto message = probe.finds_no_gpu()
                     ? "the driver library finds no GPU"
                     : text("the driver library cannot reach a GPU: cuInit gives error {}",
                            trim(text("{} {}", probe.status, probe.meaning)));
  if (code != nullptr) message += text("; {}", code->cause);
  const auto slurm = advice_for_slurm(model);
  auto finding = error(
      Reason::no_gpu, std::move(message),
      probe.finds_no_gpu() && !slurm.empty() ? slurm
      : code != nullptr
          ? std::string(code->fix)
          : "run nvidia-smi. If it lists no GPU either, check that the kernel module is loaded, "
            "or that the container or job was given one");
  if (code != nullptr && !code->command.empty() && model.examination.survey.os == Os::gnu_linux)
    finding.commands = {replace_all(code->command, "sudo ", as_root(model.examination.machine))};
  return finding;
}

std::optional<Finding> unsupported(const Model& model) {
  const auto& subject = model.subject;
  const auto oldest = std::max(subject.oldest_capability, oldest_capability(model.cuda));
  // PyTorch's wheels carry no PTX, so they do not run on GPUs newer than their CUDA.
  const auto is_out_of_range = [&](const Gpu& gpu) {
    if (gpu.capability.older_than(oldest)) return true;
    if (!subject.newest_capability.empty()) return gpu.capability[0] > subject.newest_capability[0];
    return subject.framework == "torch" && subject.cuda.older_than(first_cuda_for(gpu.capability));
  };
  if (model.gpus.empty() || !std::ranges::all_of(model.gpus, is_out_of_range)) return std::nullopt;
  const auto& [name, capability] = model.gpus.front();
  const auto has = text("the {} has compute capability {}", name, capability.str());
  const bool is_too_old = capability.older_than(oldest);
  const auto words =
      is_too_old ? text("use a build that includes compute capability {}{}", capability.str(),
                        capability < oldest_capability(model.cuda) ? ", and so an older CUDA"
                                                                   : ", or build one from source")
                 : text("install a build of PyTorch for CUDA {} or later",
                        first_cuda_for(capability).str());
  auto finding =
      error(Reason::gpu_unsupported,
            is_too_old ? text("{}, but {} starts at {}", has, subject.title, oldest.str())
                       : text("{}, which is newer than {} knows", has, subject.title),
            how_to_get_another_build(model).value_or(words));
  if (subject.framework != "tensorflow") finding.effect = Effect::fails_later;
  return finding;
}

std::optional<Finding> unsupported_by_a_library(const Model& model) {
  for (const auto& use : model.uses) {
    if (use.copy == nullptr || !use.is_main()) continue;
    const auto [oldest, since] = capability_limit(use.library(), use.copy->version);
    const auto is_too_old = [&, &limit = oldest](const Gpu& gpu) {
      return gpu.capability.older_than(limit);
    };
    if (model.gpus.empty() || !std::ranges::all_of(model.gpus, is_too_old)) continue;
    auto finding = error(
        Reason::gpu_unsupported,
        text("the {} has compute capability {}, but {} gets {}, which from {} on starts at {}",
             model.gpus.front().model, model.gpus.front().capability.str(), model.subject.title,
             describe(model, *use.copy), since.str(), oldest.str()),
        how_to_downgrade(model, *use.copy, since));
    finding.effect = Effect::fails_later;
    return finding;
  }
  return std::nullopt;
}

}  // namespace

std::string advice_for_slurm(const Model& model) {
  const auto& environment = model.examination.machine.environment;
  if (is_slurm_job(model)) {
    const auto is_set = [&](std::string_view name) { return !environment.get(name).empty(); };
    return std::ranges::any_of(words("SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE"), is_set)
               ? ""
               : ask_slurm;
  }
  if (on_path(model.examination.survey, "sbatch").empty()) return {};
  return "this may be a login node: run this in a job that has --gres=gpu:1, or judge the "
         "environment here with --assume-driver and --assume-gpu";
}

std::span<const ModelRule> device_rules() {
  static constexpr auto rules =
      std::to_array<ModelRule>({hidden, none, unsupported, unsupported_by_a_library});
  return rules;
}

}  // namespace gpushim::doctor
