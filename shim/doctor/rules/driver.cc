// The driver library that the subject gets.
#include "loader/judge/driver.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/search/driver_host.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

const Use& driver_of(const Model& model) { return *model.use_of(Library::driver); }

/// For a driver library that is in the way of the right one.
Advice way_to_the_right_one(const Model& model, const std::string& otherwise) {
  const auto right = model.elsewhere({Library::driver}).choice;
  const auto& link = *driver_of(model).link;
  if ((link.via == Via::ld_library_path || link.is_preloaded) && (right || otherwise.empty()))
    return how_to_avoid(model, link);
  const auto& files = model.examination.survey.files;
  if (right && files.parent(right->path) == files.parent(link.real)) {
    // ldconfig points the link at the highest version in a folder, so the other has to go.
    return text("reboot if the driver was just updated; else remove {}, and run ldconfig",
                quoted(link.real, model.examination.survey.os));
  }
  if (right) return how_to_search(model, files.parent(right->path));
  return otherwise.empty() ? how_to_avoid(model, link) : Advice(otherwise);
}

std::optional<Finding> absent(const Model& model) {
  const auto& use = driver_of(model);
  if (use.copy != nullptr) return std::nullopt;
  auto& survey = model.examination.survey;
  const auto other = model.elsewhere({Library::driver});
  const auto module = kernel_module_version(survey);
  // CUDA's images all have a forward-compatibility copy, and its toolkits a stub. Neither is the
  // host's driver.
  const bool has_real_one = std::ranges::any_of(other.attempts, [](const Attempt& attempt) {
    return !contains(attempt.path, "compat") && !attempt.is_rejected_as(Reason::link_stub);
  });
  if (other.choice && has_real_one) {
    const auto& file = found_as(other);
    const auto folder = survey.files.parent(file);
    if (!survey.files.exists(survey.files.join(folder, use.link->name))) {
      return error(Reason::not_searched,
                   text("the driver library is {}, but no link names it {}", file, use.link->name),
                   how_to_name(model, file, use.link->name));
    }
    return error(
        Reason::not_searched,
        text("the driver library is in {}, where {} does not look", folder, model.subject.title),
        how_to_search(model, folder));
  }
  if (has_real_one && other.miss && other.miss->reason != Reason::no_driver)
    return error(other.miss->reason, describe(*other.miss),
                 "reinstall the NVIDIA driver, and reboot");
  if (survey.os == Os::gnu_linux && model.elsewhere({known("nvml")}).choice) {
    return error(Reason::no_driver,
                 "NVML is here, so nvidia-smi works, but libcuda.so.1 is not: a container that "
                 "lacks the compute capability looks like this",
                 "start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility; outside a "
                 "container, install the driver's compute package");
  }
  if (const auto slurm = advice_for_slurm(model); !slurm.empty())
    return error(Reason::no_driver,
                 text("this node has no NVIDIA driver: {} was not found", use.link->name), slurm);
  if (is_wsl(survey))
    return error(Reason::no_driver, "WSL has no libcuda.so.1 in /usr/lib/wsl/lib",
                 "install NVIDIA's driver in Windows, not in WSL, then run `wsl --shutdown` there");
  if (!module.empty()) {
    return error(
        Reason::no_driver,
        text("kernel module {} is loaded, but its library libcuda.so.1 is not installed",
             module.str()),
        text("install the libraries of driver {}; in a container, start it with --gpus all",
             module.str()));
  }
  return error(
      Reason::no_driver, text("no NVIDIA driver is installed: {} was not found", use.link->name),
      survey.files.exists("/.dockerenv")
          ? "if the host has an NVIDIA GPU and its driver, start the container with --gpus all"
          : "install the NVIDIA driver, if this machine has an NVIDIA GPU; to judge it for one "
            "that has, use --assume-driver");
}

std::optional<Finding> hooked(const Model& model) {
  return preloaded_hook(model, driver_of(model));
}

std::optional<Finding> unusable(const Model& model) {
  const auto& use = driver_of(model);
  const auto& flaw = use.copy->flaw;
  if (!flaw) return std::nullopt;
  return error(flaw->reason,
               text("{} cannot serve as the driver: {}; {} gets that file through {}",
                    use.link->path, describe(*flaw), model.subject.title, name_of(use.link->via)),
               way_to_the_right_one(
                   model, flaw->reason == Reason::link_stub ? "" : "reinstall the NVIDIA driver"));
}

std::optional<Finding> mismatched(const Model& model) {
  const auto& use = driver_of(model);
  const auto problem = driver_mismatch(model.examination.survey, *use.copy);
  if (!problem) return std::nullopt;
  const bool is_ordinary = !is_wsl(model.examination.survey) &&
                           !is_forward_compatible(model.examination.survey, *use.copy);
  return error(
      problem->reason,
      text("{} does not match: {}", describe(model, *use.copy), describe(*problem)),
      way_to_the_right_one(
          model, is_ordinary ? "reboot, so that the kernel module of the installed driver is loaded"
                             : ""));
}

std::optional<Finding> displaced_by_nouveau(const Model& model) {
  constexpr std::size_t largest_list = 1U << 20U;
  const auto modules = '\n' + model.examination.survey.files.read("/proc/modules", largest_list);
  if (!contains(modules, "\nnouveau ") || contains(modules, "\nnvidia ")) return std::nullopt;
  return error(
      Reason::no_driver,
      "the kernel has loaded nouveau, which does not run CUDA, in place of NVIDIA's module",
      "put \"blacklist nouveau\" in /etc/modprobe.d/nouveau.conf, rebuild the initramfs and "
      "reboot; Secure Boot refuses NVIDIA's module unless it is signed");
}

std::string way_to_an_answer(const Model& model, Reason reason) {
  if (reason == Reason::damaged)
    return "reboot; if that does not help, reinstall the NVIDIA driver";
  if (reason == Reason::out_of_resources)
    return "try again; if that does not help, raise the limits on processes, open files and memory";
  return text("it may only be slow: raise GPUSHIM_PROBE_SECONDS{}. If nvidia-smi hangs too, reboot",
              model.examination.survey.os == Os::windows
                  ? ""
                  : ", or keep the GPUs initialised with `sudo nvidia-smi -pm 1`");
}

std::optional<Finding> fails_its_probe(const Model& model) {
  const auto* probe = model.driver_probe;
  if (probe == nullptr) return std::nullopt;
  const auto driver = describe(model, *driver_of(model).copy);
  if (const auto& failure = probe->failure) {
    return error(failure->reason, text("{} {}", driver, describe(*failure)),
                 way_to_an_answer(model, failure->reason));
  }
  if (probe->status == cuda_error::stub_library)
    return error(Reason::link_stub, text("{} says that it is a stub", driver),
                 way_to_the_right_one(model, ""));
  if (probe->status != cuda_error::system_driver_mismatch &&
      probe->status != cuda_error::compat_not_supported)
    return std::nullopt;
  return error(
      Reason::driver_mismatch,
      text("{} does not fit the kernel module: cuInit gives error {}", driver, probe->status),
      is_forward_compatible(model.examination.survey, *driver_of(model).copy)
          ? how_to_avoid(model, *driver_of(model).link)
          : "reboot; if it is a forward-compatibility copy, " +
                how_to_avoid(model, *driver_of(model).link).words);
}

std::string way_to_an_older_cuda(const Model& model, const Version& runs) {
  const auto* python = model.examination.python();
  if (runs.empty()) return {};
  const auto build =
      text("a build of {} for CUDA {}",
           model.subject.framework.empty() ? "the program" : model.subject.framework, runs.str());
  if (python == nullptr || python->conda_prefix.empty()) return text("use {}, or ", build);
  return text("install conda's {}={} with {}, or ", runs[0] < 12 ? "cudatoolkit" : "cuda-version",
              runs.str(), build);
}

std::optional<Finding> too_old(const Model& model) {
  const auto os = model.examination.survey.os;
  const auto* runtime = model.sound_copy_of(Library::cudart);
  const bool runtime_says = runtime != nullptr && runtime->version.size() > 1;
  const auto series = series_of_release(runtime_says ? runtime->version.first(2) : model.cuda);
  const auto& version = driver_of(model).copy->version;
  const auto probed =
      model.driver_probe != nullptr ? model.driver_probe->version : model.driver_runs;
  if (series.empty()) return std::nullopt;
  const auto floor = driver_floor(series.back(), os);
  if (!version.older_than(floor) && driver_supports(probed, model.cuda)) return std::nullopt;

  const auto needy =
      runtime != nullptr
          ? text("{} loads {}, which", model.subject.title, describe(model, *runtime))
          : text("{} is built for CUDA {}, which", model.subject.title, model.cuda.str());
  const auto have =
      version.empty() ? text("runs only up to CUDA {}", probed.str()) : "is " + version.str();
  auto update = text("update the driver to {} or newer", floor.str());
  for (const auto& gpu : model.gpus) {
    if (last_driver_for(gpu.capability).older_than(floor))
      update = text("use a newer GPU: no driver that new serves the {}", gpu.model);
  }
  Advice advice(
      way_to_an_older_cuda(model, version.empty() ? probed : newest_cuda_for(version, os)) + update,
      {Remedy::Action::update_driver, floor.str() + model.subject.key()});
  if (auto other = how_to_get_another_build(model)) advice.plans = std::move(other->plans);
  for (auto& plan : advice.plans) plan.after += "; or " + update;
  return error(Reason::driver_too_old,
               text("{} needs driver {}; this one {}", needy, floor.str(), have),
               std::move(advice));
}

}  // namespace

std::span<const ModelRule> driver_rules() {
  static constexpr std::array<ModelRule, 7> rules{
      absent, hooked, unusable, mismatched, displaced_by_nouveau, fails_its_probe, too_old};
  return rules;
}

}  // namespace gpushim::doctor
