// What a package needs in order to compile kernels or extensions while it runs.
#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/python/interpreters.hpp"
#include "shim/doctor/releases.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

std::string_view named_toolkit(const Environment& environment) {
  return environment.get(environment.get("CUDA_HOME").empty() ? "CUDA_PATH" : "CUDA_HOME");
}

/// From its version files, its headers, its runtime's name or its folder's name.
Version release_of_toolkit(Survey& survey, const std::string& root) {
  constexpr std::size_t largest = 65536;
  const auto read = [&](std::string_view name) -> const auto& {
    return survey.files.read(survey.files.join(root, name), largest);
  };
  for (const auto* key : {"cuda_nvcc", "cuda"}) {
    if (const auto version = read_toolkit_version(read("version.json"), key); !version.empty())
      return version.first(2);
  }
  if (const auto version = Version::leading(after(read("version.txt"), "CUDA Version "));
      !version.empty())
    return version.first(2);
  for (const auto& [header, macro] : {std::pair("include/cuda.h", "CUDA_VERSION"),
                                      {"include/cuda_runtime_api.h", "CUDART_VERSION"}}) {
    if (const auto packed = read_version_macros(read(header), {macro}); !packed.empty())
      return release_of_packed(packed[0]);
  }
  for (const auto& folder : survey.folders(Layout::install, root)) {
    for (const auto& [name, parsed] : survey.named_files(folder)) {
      if (parsed.component->library == Library::cudart && !parsed.abi.empty())
        return parsed.abi.first(1);
    }
  }
  const auto named = Version::first_in(survey.files.name(root)).first(2);
  return series_of_release(named).empty() ? Version{} : named;
}

std::string nvcc_in(Survey& survey, std::string_view root) {
  const auto file = survey.files.join(root, survey.os == Os::windows ? "bin/nvcc.exe" : "bin/nvcc");
  return survey.files.is_file(file) ? file : "";
}

/// PyTorch builds an extension with the toolkit that a variable names, or else with the nvcc on
/// PATH.
std::optional<Finding> other_nvcc(const Model& model) {
  auto& survey = model.examination.survey;
  const auto named = named_toolkit(survey.machine.environment);
  const auto nvcc = named.empty() ? on_path(survey, "nvcc") : nvcc_in(survey, named);
  if (nvcc.empty() || model.cuda.empty()) return std::nullopt;
  auto release = release_of_toolkit(survey, survey.files.parent(survey.files.parent(nvcc)));
  if (release.empty())
    release = release_of_toolkit(
        survey, survey.files.parent(survey.files.parent(survey.files.resolve(nvcc).path)));
  if (release.empty() || release[0] == model.cuda[0]) return std::nullopt;
  Advice advice(
      text("nothing, unless you build extensions; then install a CUDA {} toolkit, and set "
           "CUDA_HOME to it",
           model.cuda[0]));
  for (const auto& root : survey.folders(Layout::known_roots)) {
    if (advice.plans.empty() && !nvcc_in(survey, root).empty() &&
        release_of_toolkit(survey, root)[0] == model.cuda[0])
      advice = Advice(model, {.set = {{"CUDA_HOME", root}}, .before = "to build extensions, "});
  }
  return with_advice(
      Reason::wrong_cuda_build, Severity::warning,
      text("{} is of CUDA {}, but {} is for CUDA {}, so its extensions will not compile", nvcc,
           release.str(), model.subject.title, model.cuda.str()),
      std::move(advice));
}

Advice how_to_get_nvvm(const Model& model) {
  const auto* site = own_site(model.examination);
  const auto& own = *model.subject.distribution;
  const auto major = major_to_install(model);
  if (site == nullptr || major < 12)
    return "install NVIDIA's CUDA Toolkit, and set CUDA_HOME to it";
  Plan plan;
  add_wheel(plan, model, major < 13 ? "nvidia-cuda-nvcc-cu12" : "nvidia-nvvm", {}, {major});
  plan.packages.clear();
  const bool is_there = own.name == "numba-cuda";
  if (!is_there) plan.disk.added.push_back({site->path("numba_cuda-0.dist-info/METADATA")});
  if (is_condas(own)) {
    plan.packages = {{PackageStep::Verb::install, "numba-cuda", {}, PackageStep::Manager::conda},
                     {PackageStep::Verb::install, "cuda-version", text("={}", major),
                      PackageStep::Manager::conda}};
  } else {
    plan.packages = {{PackageStep::Verb::install, text("numba-cuda[cu{}]", major),
                      is_there ? "==" + own.version : ""}};
  }
  return {model, std::move(plan)};
}

/// Numba looks in a conda environment, in the toolkit that a variable names and in /usr/local/cuda.
/// Its newer target, numba-cuda, takes a wheel or a copy on the search path too.
std::optional<Finding> no_nvvm(const Model& model) {
  auto& survey = model.examination.survey;
  const auto* python = model.examination.python();
  if (python == nullptr || model.subject.distribution == nullptr) return std::nullopt;
  const bool is_new = model.subject.key() == "numba-cuda";
  const auto is_seen = [&](const Attempt& copy) {
    const auto is_under = [&](std::string_view root) {
      const auto& real = survey.files.resolve(root).path;
      return !real.empty() && survey.files.resolve(copy.path).path.starts_with(
                                  real + (survey.os == Os::windows ? '\\' : '/'));
    };
    if (copy.source == Source::python || contains(copy.path, "-packages")) return is_new;
    return copy.source == Source::system || (is_new && copy.source == Source::path) ||
           is_under(python->conda_prefix) || is_under(named_toolkit(survey.machine.environment)) ||
           is_under("/usr/local/cuda");
  };
  const auto entry = model.elsewhere({known("nvvm")});
  const auto is_usable = [&](const Attempt& copy) {
    return is_seen(copy) && !copy.is_rejected_as(Reason::damaged);
  };
  if (std::ranges::any_of(entry.attempts, is_usable)) return std::nullopt;
  const auto folder = survey.files.parent(found_as(entry));
  const auto lacks = text("{} finds no NVVM, so its kernels will not compile", model.subject.title);
  auto finding =
      with_advice(Reason::not_installed, Severity::warning, lacks, how_to_get_nvvm(model));
  if (entry.choice && survey.files.name(survey.files.parent(folder)) == "nvvm" &&
      !contains(folder, "-packages")) {
    finding = with_advice(
        Reason::not_searched, Severity::warning, text("{}; there is one in {}", lacks, folder),
        {model, {.set = {{"CUDA_HOME", survey.files.parent(survey.files.parent(folder))}}}});
  }
  finding.effect = Effect::fails_later;
  return finding;
}

/// Triton links its launcher against the driver, and asks `ldconfig -p` where that is.
std::optional<Finding> driver_outside_cache(const Model& model) {
  auto& survey = model.examination.survey;
  const auto* driver = model.sound_copy_of(Library::driver);
  if (driver == nullptr || survey.os != Os::gnu_linux) return std::nullopt;
  if (!model.examination.inventory.system_loader.system_wide("libcuda.so.1").empty())
    return std::nullopt;
  const auto folder = survey.files.parent(model.use_of(Library::driver)->link->path);
  auto finding = error(Reason::not_searched,
                       text("{} looks for the driver only in ld.so's cache, which does not have {}",
                            model.subject.title, folder),
                       how_to_cache(model, folder));
  finding.effect = Effect::fails_later;
  return finding;
}

}  // namespace

std::optional<Finding> compiler_finding(const Model& model) {
  const auto& subject = model.subject;
  if (subject.framework == "torch") return other_nvcc(model);
  if (subject.facts->needs_nvvm) return no_nvvm(model);
  if (!subject.version.empty() && subject.version < subject.facts->reads_only_ld_cache_before)
    return driver_outside_cache(model);
  return std::nullopt;
}

}  // namespace gpushim::doctor
