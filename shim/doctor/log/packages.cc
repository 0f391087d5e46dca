#include "shim/doctor/log/packages.hpp"

#include <algorithm>

#include "loader/catalog/gpus.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"
#include "shim/doctor/shell.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;

/// How their import names start.
constexpr std::string_view torch_add_ons =
    "torch vllm flash xformers bitsandbytes mmcv detectron2 dgl deepspeed apex auto_gptq awq "
    "exllama "
    "sgl transformer_engine pytorch3d kaolin mamba_ssm causal_conv1d selective_scan natten "
    "nunchaku "
    "sageattention pyg_lib fbgemm gsplat tinycudann";

/// The newest CUDA major that both the driver and the GPU take; 0 if the driver is not shown.
std::uint32_t newest_major(const Evidence& evidence) {
  auto major = evidence.driver_cuda[0];
  if (major == 0 && !evidence.driver.empty())
    major = newest_cuda_for(evidence.driver, evidence.os)[0];
  if (major > 12 && evidence.capability.older_than(oldest_capability({major, 0}))) major = 12;
  return major;
}

/// The CUDA major of NVIDIA's wheels in the environment; 0 for none.
std::uint32_t major_of_wheels(const Evidence& evidence) {
  if (const auto cuda = torch_cuda(evidence); !cuda.empty()) return cuda[0];
  const auto runtimes = providers_of(Library::cudart, evidence);
  return runtimes.empty() ? 0 : runtimes.front().cuda[0];
}

bool is_plain_path(std::string_view path) {
  return path.starts_with('/') && !contains(path, "..") && std::ranges::all_of(path, [](char c) {
           return is_letter(c) || is_digit(c) || contains("/._-+", {&c, 1});
         });
}

std::string with_uvs_spelling(std::string_view arguments) {
  return replace_all(replace_all(arguments, "--force-reinstall", "--reinstall"), " -y", "");
}

}  // namespace

Version torch_cuda(const Evidence& evidence) {
  const auto* torch = evidence.package("torch");
  return torch == nullptr ? Version{} : torch->cuda;
}

bool has_cpu_torch(const Evidence& evidence) {
  const auto* torch = evidence.package("torch");
  return torch != nullptr && torch->is_cpu_build;
}

bool uses(const Evidence& evidence, std::string_view package) {
  return evidence.package(package) != nullptr || std::ranges::count(evidence.imports, package) > 0;
}

bool is_torch_add_on(std::string_view name) {
  return name != "torch" && std::ranges::any_of(words(torch_add_ons), [&](auto start) {
           return name.starts_with(start);
         });
}

std::vector<Provider> providers_of(Library library, const Evidence& evidence) {
  const bool is_in_toolkit = library->ships == Ships::with_toolkit;
  std::vector<Provider> providers;
  for (const auto& package : evidence.packages) {
    const auto title = std::string(trim(package.name + ' ' + package.version));
    const auto number = package.number();
    if (package.name == "cudatoolkit") {
      if (is_in_toolkit) providers.push_back({title, number.first(2), {}});
    } else if (is_wheel_of(library, replace_all(package.name, "-", "_")) ||
               package.name == library->name) {
      // The toolkit's own wheels dropped the ending that names the major in CUDA 13.
      const bool is_recent = package.cuda.empty() && package.name.starts_with("nvidia");
      const auto cuda = is_recent ? Version{13} : package.cuda.first(1);
      if (!is_in_toolkit || !cuda.empty()) providers.push_back({title, cuda, number.first(1)});
    }
  }
  // PyTorch brings the libraries that most programs need, and from 2.4 that is cuDNN 9.
  const auto* torch = evidence.package("torch");
  if (!providers.empty() || torch == nullptr || torch->cuda.empty() ||
      (!is_in_toolkit && (library != known("cudnn") || torch->number() < Version{1, 7})))
    return providers;
  return {{text("PyTorch{}{} for CUDA {}", torch->version.empty() ? "" : " ", torch->number().str(),
                torch->cuda.str()),
           torch->cuda.first(torch->cuda[0] > 10 ? 1 : 2),
           {torch->number() >= Version{2, 4} ? 9U : 8U}}};
}

std::string pip_in_words(std::string_view arguments, const Evidence& evidence) {
  return evidence.is_on(Platform::uv) ? text("`uv pip {}`", with_uvs_spelling(arguments))
                                      : text("`pip {}`", arguments);
}

std::vector<std::string> pip_commands(const std::vector<std::string>& steps,
                                      const Evidence& evidence) {
  const auto& prefix = evidence.environment;
  // A system's or a user's own site-packages belongs to no one Python.
  if (!is_plain_path(prefix) || prefix.starts_with("/usr") || prefix.ends_with("/.local") ||
      (!evidence.is_on(Platform::uv) && !evidence.is_on(Platform::pip)))
    return {};
  std::vector<std::string> commands;
  commands.reserve(steps.size());
  for (const auto& step : steps) {
    commands.push_back(
        evidence.is_on(Platform::uv)
            ? text("uv pip {} --python {}/bin/python", with_uvs_spelling(step), prefix)
            : text("{}/bin/python -m pip {}", prefix, step));
  }
  return commands;
}

std::string jax_install(const Evidence& evidence) {
  // The wheels of two majors overwrite each other, so those that are there decide.
  const auto installed = major_of_wheels(evidence);
  const auto major = installed >= 12 ? installed : newest_major(evidence);
  return major < 12 ? "" : text("install --upgrade \"jax[cuda{}]\"", major);
}

std::string how_to_get_jax_plugin(const Evidence& evidence) {
  if (evidence.os == Os::windows) return "use WSL2, as JAX has no CUDA plugin for Windows";
  if (const auto install = jax_install(evidence); !install.empty())
    return "run " + pip_in_words(install, evidence);
  return text(
      "run {}, or the same with cuda12 if nvidia-smi or a PyTorch in that environment "
      "shows CUDA 12",
      pip_in_words("install --upgrade \"jax[cuda13]\"", evidence));
}

std::string how_to_get_torch_for_cuda(const Evidence& evidence) {
  const auto major = newest_major(evidence);
  if (evidence.is_on(Platform::jetson))
    return "replace it with NVIDIA's build of PyTorch for that JetPack release";
  if (major < 11)
    return "replace it with a CUDA build from https://pytorch.org/get-started/locally/, or on a "
           "Jetson with "
           "NVIDIA's";
  // No release is named, since each index has only some: cu126 ends before 2.15.
  const Version cuda = major >= 13                    ? Version{13, 0}
                       : major == 11                  ? Version{11, 8}
                       : evidence.capability[0] >= 10 ? Version{12, 8}
                                                      : Version{12, 6};
  std::string packages = "torch";
  for (const auto* companion : {"torchvision", "torchaudio"}) {
    if (uses(evidence, companion)) packages += text(" {}", companion);
  }
  return "replace it with the newest build for that driver: " +
         pip_in_words(
             text("install --force-reinstall {} --index-url {}", packages, torch_index(cuda)),
             evidence);
}

std::string how_to_match_framework(std::string_view name, const Evidence& evidence) {
  const auto* torch = evidence.package("torch");
  const auto framework = torch != nullptr && !torch->version.empty()
                             ? "PyTorch " + torch->version
                             : "the framework that is installed";
  return text(
      "install the build of {} for {}, or build it again from source against that, with "
      "the options `--no-build-isolation --no-cache-dir`",
      name.empty() ? "that package" : name, framework);
}

std::string onnxruntime_needs(const Evidence& evidence) {
  if (!evidence.requirements.empty()) return evidence.requirements;
  const auto* package = evidence.package("onnxruntime-gpu");
  const auto release =
      package == nullptr ? std::nullopt : release_of("onnxruntime-gpu", package->number());
  if (release) return text("CUDA {} and cuDNN {}", release->cuda[0], release->cudnn[0]);
  return "the CUDA and cuDNN of that release (CUDA 11 and cuDNN 8 up to 1.18, then CUDA 12 and "
         "cuDNN "
         "9, and CUDA 13 from 1.27)";
}

std::vector<std::string> search_commands(const std::string& folder) {
  if (!is_plain_path(folder)) return {};
  return {line_to_search_first({&folder, 1}, Os::gnu_linux, Shell::sh)};
}

}  // namespace gpushim::doctor::logs
