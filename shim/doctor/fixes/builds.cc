// Fixes that put another build of a framework, or of an add-on, in the place of the installed one.
#include <algorithm>
#include <ranges>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/fixes/advice.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Action = Remedy::Action;
using Manager = PackageStep::Manager;
using Verb = PackageStep::Verb;

/// Whether the driver runs a release, and a GPU is within a build's range, as far as either is
/// known.
bool machine_runs(const Model& model, const Version& cuda, const Version& oldest) {
  const auto is_in_range = [&](const Gpu& gpu) {
    return !gpu.capability.older_than(oldest) && !cuda.older_than(first_cuda_for(gpu.capability));
  };
  return driver_supports(model.driver_runs, cuda) &&
         (model.gpus.empty() || std::ranges::any_of(model.gpus, is_in_range));
}

/// The CUDA release of the build of one of PyTorch's releases that suits the machine; empty for
/// none. It is `preferred` or of its major if that can be, else of the newest major; within a major
/// the oldest.
Version torch_build_for(const Model& model, const Version& torch, const Version& preferred) {
  auto builds = torch_builds(torch);
  std::erase_if(builds, [&](const Version& cuda) {
    return !machine_runs(model, cuda,
                         oldest_torch_capability(torch, cuda, model.examination.survey.os));
  });
  const auto best = std::ranges::max_element(builds, {}, [&](const Version& cuda) {
    // With no driver to ask, CUDA 12 runs on more machines.
    const auto major = model.driver_runs.empty() && cuda[0] == 12 ? UINT32_MAX : cuda[0];
    return std::tuple(cuda == preferred, cuda[0] == preferred[0], major);
  });
  return best == builds.end() ? Version{} : *best;
}

/// Such wheels for two CUDA majors own the same files.
void remove_wheels_of_other_majors(Plan& plan, const Model& model, unsigned major) {
  if (!model.examination.installed) return;
  for (const auto* distribution : model.examination.installed->distributions) {
    const auto library = library_in_wheel(distribution->name);
    const auto own = cuda_in_name(distribution->name);
    if (library && (*library)->ships == Ships::alone && distribution->name.starts_with("nvidia-") &&
        !own.empty() && own[0] != major)
      add_uninstall(plan, *distribution);
  }
}

/// A framework's wheel requires these, so the plan need not name them.
void assume_toolkit_wheels(Plan& plan, const Model& model, const Version& cuda) {
  Plan wheels;
  for (const auto* name :
       {"cuda-runtime", "cublas", "cufft", "curand", "cusolver", "cusparse", "cuda-cupti"}) {
    const auto wheel = text("nvidia-{}{}", name, cuda[0] < 13 ? text("-cu{}", cuda[0]) : "");
    if (model.examination.distribution(wheel) == nullptr) add_wheel(wheels, model, wheel, {}, cuda);
  }
  std::ranges::move(wheels.disk.added, std::back_inserter(plan.disk.added));
}

Plan install_torch(const Model& model, const Subject& torch, const Build& build) {
  const auto* site = own_site(model.examination);
  const auto tag = '+' + tag_of(build.cuda);
  Plan plan{.build = build};
  if (site != nullptr) {
    plan.disk.removed.push_back(site->path("torch/lib"));
    plan.disk.added.push_back({.path = site->path("torch/version.py"),
                               .text = text("__version__ = '{}{}'\ncuda = '{}'\n",
                                            build.version.str(), tag, build.cuda.str())});
  }
  const bool by_conda = torch.distribution != nullptr && is_condas(*torch.distribution);
  if (by_conda) {
    plan.disk.removed.push_back(torch.distribution->folder);
    plan.packages = {
        {Verb::install, "pytorch-gpu", '=' + build.version.first(2).str(), Manager::conda},
        {Verb::install, "cuda-version", text("={}", build.cuda[0]), Manager::conda}};
    return plan;
  }
  remove_wheels_of_other_majors(plan, model, build.cuda[0]);
  const auto add = [&](const std::string& name, const std::string& specifier) {
    add_install(plan, model,
                {.verb = Verb::install,
                 .name = name,
                 .specifier = specifier + (specifier.starts_with("==") ? tag : ""),
                 .index = torch_index(build.cuda)});
  };
  add("torch", "==" + build.version.str());
  assume_toolkit_wheels(plan, model, build.cuda);
  for (const auto* name : {"torchvision", "torchaudio"}) {
    const auto* add_on = model.examination.distribution(name);
    if (add_on == nullptr) continue;
    const auto specifier = facts_about(name).release_for(build.version);
    // A range would be met by the build that is there, which is for the wrong CUDA.
    if (!specifier.starts_with("==")) add_uninstall(plan, *add_on);
    add(name, specifier);
  }
  return plan;
}

/// The CUDA release that one of PyTorch's add-ons was built for; empty for none.
Version cuda_of_add_ons(const Model& model) {
  for (const auto& [by, requirement] : model.examination.pins_on("torch")) {
    if (const auto cuda = cuda_in_tag(by->version); !cuda.empty()) return cuda;
  }
  return {};
}

/// The installed release first, then the older ones from the newest down, then the newer ones.
std::optional<Advice> another_torch(const Model& model) {
  const auto& subject = model.subject;
  const Version own{subject.version[0], subject.version[1], subject.version[2]};
  auto releases = torch_releases();
  std::erase_if(releases, [&](const Version& one) { return one.first(2) == own.first(2); });
  const auto newer = std::ranges::upper_bound(releases, own);
  std::reverse(releases.begin(), newer);
  if (own >= torch_releases().front().first(2)) releases.insert(releases.begin(), own);

  constexpr std::size_t most_plans = 4;
  std::optional<Advice> advice;
  for (const auto& release : releases) {
    const auto cuda = torch_build_for(model, release, cuda_of_add_ons(model));
    if (cuda.empty() || (release == own && cuda == subject.cuda)) continue;
    Advice one(model, install_torch(model, subject, {release, cuda}), {Action::install, "torch"});
    advice = advice ? std::move(*advice).or_else(std::move(one)) : std::move(one);
    if (advice->plans.size() == most_plans) break;
  }
  return advice;
}

Plan another_jax(const Model& model, unsigned major) {
  const auto& version = model.subject.version;
  // The first release with a plugin for CUDA 13.
  const Version first{0, 7, 1};
  // A driver for CUDA 13 runs 12 too, and other packages may have pinned the release.
  if (version < first && machine_runs(model, {12, 8}, oldest_capability({12}))) major = 12;
  const bool is_kept = major < 13 || version >= first;
  Plan plan{.build = Build{is_kept ? version : first, {major}}};
  for (const auto* kind : {"plugin", "pjrt"}) {
    if (const auto* old = model.examination.distribution(
            text("jax-cuda13-{0} jax-cuda12-{0} jax-cuda11-{0}", kind)))
      add_uninstall(plan, *old);
  }
  remove_wheels_of_other_majors(plan, model, major);
  plan.packages.push_back({Verb::install, text("jax[cuda{}]", major),
                           is_kept ? "==" + version.str() : ">=" + first.str()});
  if (const auto* site = own_site(model.examination)) {
    plan.disk.added.push_back(
        {site->path(text("jax_cuda{}_plugin-{}.dist-info/METADATA", major, version.str()))});
  }
  assume_toolkit_wheels(plan, model, {major});
  return plan;
}

std::optional<Plan> another_onnxruntime(const Model& model, unsigned major) {
  const auto& subject = model.subject;
  auto rows = releases_of(subject.framework);
  std::erase_if(rows, [&](const FrameworkRelease& row) { return row.cuda[0] != major; });
  if (rows.empty()) return std::nullopt;
  const auto own = release_of(subject.framework, subject.version);
  const bool is_kept = own && own->cuda[0] == major;
  // Sources disagree on the CUDA of the last release before a change, so the one before it is
  // taken.
  const auto& last = rows.back().last;
  const auto version =
      is_kept ? subject.version.first(2) : Version{last[0], last[1] - (major == 12 ? 1 : 0)};
  Plan plan{.build = Build{version, rows.back().cuda}};
  if (const auto* cpu = model.examination.distribution("onnxruntime")) {
    Plan without;
    add_uninstall(without, *cpu);
    plan.disk = without.disk;
    // What requires it keeps its record, and gets the GPU build's files in its place.
    if (model.examination.pins_on(cpu->name).empty()) plan.packages = without.packages;
  }
  add_install(plan, model, {Verb::install, "onnxruntime-gpu", text("=={}.*", version.str())});
  return plan;
}

std::optional<Plan> another_tensorflow(const Model& model) {
  const auto& subject = model.subject;
  if (!subject.is_cpu_only() || subject.distribution == nullptr ||
      subject.version < Version{2, 1} || model.examination.survey.os == Os::windows ||
      is_condas(*subject.distribution) || subject.distribution->name == "tensorflow")
    return std::nullopt;
  Plan plan;
  add_uninstall(plan, *subject.distribution);
  plan.disk.removed.push_back(subject.distribution->site->path("tensorflow"));
  add_install(plan, model, {Verb::install, "tensorflow", "==" + subject.distribution->version});
  return plan;
}

std::optional<Plan> another_cupy(const Model& model, unsigned major) {
  const auto* old = model.subject.distribution;
  if (old == nullptr || is_condas(*old) || major < 12) return std::nullopt;
  Plan plan;
  add_uninstall(plan, *old);
  add_install(plan, model, {Verb::install, text("cupy-cuda{}x", major), "==" + old->version});
  return plan;
}

}  // namespace

unsigned major_to_install(const Model& model) {
  const auto runs = [&](unsigned major) {
    return machine_runs(model, {major}, oldest_capability({major}));
  };
  for (const auto& [wheel, major] : {std::pair("nvidia-cudnn-cu13", 13U),
                                     {"nvidia-cudnn-cu12", 12U},
                                     {"nvidia-cuda-runtime", 13U},
                                     {"nvidia-cuda-runtime-cu12", 12U}}) {
    if (model.examination.distribution(wheel) != nullptr && runs(major)) return major;
  }
  if (!model.driver_runs.empty() && runs(13)) return 13;
  return runs(12) || !runs(11) ? 12 : 11;
}

std::optional<Advice> how_to_get_another_build(const Model& model) {
  const auto& subject = model.subject;
  if (subject.framework == "torch") return another_torch(model);
  const auto major = major_to_install(model);
  if (!subject.is_cpu_only() && major == subject.cuda[0]) return std::nullopt;
  std::optional<Plan> plan;
  if (subject.framework == "jax" && model.examination.survey.os == Os::gnu_linux && major >= 12)
    plan = another_jax(model, major);
  if (subject.framework == "onnxruntime-gpu") plan = another_onnxruntime(model, major);
  if (subject.framework == "tensorflow") plan = another_tensorflow(model);
  if (subject.framework == "cupy") plan = another_cupy(model, major);
  if (!plan) return std::nullopt;
  return Advice(model, std::move(*plan), {Action::install, subject.framework});
}

std::optional<Advice> how_to_fit_the_framework(const Model& model, const Version& version,
                                               const Version& cuda) {
  const auto& base = *model.subject.extends;
  const Version release{version[0], version[1], version[2]};
  const auto build = base.framework == "torch" ? torch_build_for(model, release, cuda) : Version{};
  if (build.empty() || (!cuda.empty() && build[0] != cuda[0])) return std::nullopt;
  return Advice(model, install_torch(model, base, {release, build}));
}

Advice how_to_fit_the_add_on(const Model& model) {
  const auto& subject = model.subject;
  const auto& base = *subject.extends;
  const auto* old = subject.distribution;
  const auto words = text("install a build of {} for {} and CUDA {}",
                          old != nullptr ? old->name : "it", base.title, base.cuda.str());
  Plan plan;
  if (old != nullptr && subject.facts->release_for != nullptr) {
    PackageStep step{Verb::install, old->name, subject.facts->release_for(base.version)};
    const auto usual = release_of(base.framework, base.version);
    if (is_condas(*old)) {
      step.manager = Manager::conda;
    } else if (!usual || usual->cuda != base.cuda || model.examination.survey.os == Os::windows) {
      step.index = torch_index(base.cuda);
      if (step.specifier.starts_with("==")) step.specifier += '+' + tag_of(base.cuda);
    }
    if (admits(step.specifier, old->version)) add_uninstall(plan, *old);
    add_install(plan, model, std::move(step));
  } else if (old != nullptr && subject.facts->is_built_on_install) {
    add_uninstall(plan, *old);
    plan.packages = {{Verb::rebuild, old->name, "==" + std::string(until(old->version, "+"))}};
    plan.after = text(", which needs nvcc {}; or {}", base.cuda[0], words);
  } else {
    return words;
  }
  for (const auto& binary : subject.binaries) plan.disk.removed.push_back(binary);
  return {model, std::move(plan)};
}

}  // namespace gpushim::doctor
