#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/needs/needs.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Windows builds write the release as in a DLL's name: 64_101, 64_12.
Version number_in(const std::optional<std::string>& written, bool is_release) {
  if (!written) return {};
  const auto number = Version::leading(written->starts_with("64_") ? written->substr(3) : *written);
  return is_release && number[0] >= 50 ? Version::undotted(number[0]) : number;
}

/// From "'sm_35', 'compute_80'", or "3.5,7.0".
Version lowest_capability(std::string_view list) {
  Version lowest;
  for (const auto item : words(list, ", ")) {
    auto capability = Version::first_in(item);
    if (capability.size() == 1) capability = Version::undotted(capability[0]);
    if (!capability.empty() && (lowest.empty() || capability < lowest)) lowest = capability;
  }
  return lowest;
}

/// cuda_config.h has the endings of the very names that will be opened.
void apply_config(std::string_view config, Subject& subject) {
  for (auto& [library, abi] : subject.opens) {
    const auto macro =
        text("TF_{}_VERSION", upper(library == known("cublaslt") ? "cublas" : library->name));
    const auto written = std::string(trim(until(after(config, macro), "\n"), " \t\r\""));
    if (const auto exact = number_in(written, true); !exact.empty())
      abi = library == known("cudnn") ? exact.first(1) : exact;
  }
}

std::string conda_build_of(const Site& site) {
  if (const auto* names =
          site.survey.files.list(site.survey.files.join(site.python.conda_prefix, "conda-meta"))) {
    const auto base = std::ranges::find_if(
        *names, [](const auto& name) { return name.starts_with("tensorflow-base-"); });
    if (base != names->end()) return base->substr(16);
  }
  return {};
}

}  // namespace

void want_tensorflows_libraries(Subject& subject, const Version& cudnn, Os os) {
  if (os == Os::windows && subject.version >= Version{2, 11}) {
    subject.why_cpu_only = "since 2.11 TensorFlow has no GPU support on native Windows";
    subject.cure_for_cpu_only = "use WSL2, or the last release that has it: tensorflow<2.11";
    return;
  }
  want_toolkit(subject, {Library::cudart, known("cublas"), known("cufft"), known("cusolver")});
  if (subject.cuda[0] >= 11) want_toolkit(subject, {known("cublaslt")});
  if (subject.version < Version{2, 13}) want_toolkit(subject, {known("curand")});
  if (subject.version.empty() || subject.version >= Version{1, 14})
    want_toolkit(subject, {known("cusparse")});
  // Without it, these list no GPU and say nothing.
  if (subject.version >= Version{2, 21}) subject.opens.push_back({known("nvml"), {1}});
  want_cudnn(subject, cudnn);
}

std::optional<Subject> read_tensorflow(const Site& site) {
  const auto* distribution =
      site.find("tensorflow-gpu tensorflow-cpu tensorflow-intel tensorflow tf-nightly*");
  const std::string package = site.has("tensorflow_core/python") ? "tensorflow_core" : "tensorflow";
  const auto records = site.text_of(package + "/python/platform/build_info.py");
  if (distribution == nullptr && records.empty()) return std::nullopt;

  const auto conda_build = conda_build_of(site);
  const auto version =
      Version::leading(distribution != nullptr ? distribution->version : conda_build);
  auto subject = subject_named("tensorflow", version.str(), distribution);
  const auto official = release_of("tensorflow", subject.version).value_or(FrameworkRelease{});
  const auto value = [&](std::string_view name, std::string_view older_name) {
    const auto found = python_value(records, name);
    return found ? found : python_value(records, older_name);
  };
  const auto recorded_cuda = number_in(value("cuda_version", "cuda_version_number"), true).first(2);
  const auto recorded_cudnn = number_in(value("cudnn_version", "cudnn_version_number"), false);
  subject.cuda =
      recorded_cuda.size() > 1 || !recorded_cuda.agrees_with(official.cuda) || official.cuda.empty()
          ? recorded_cuda
          : official.cuda;
  subject.oldest_capability =
      lowest_capability(python_value(records, "cuda_compute_capabilities").value_or(""));
  // The records give only cuDNN's major. The minor is known for the official build alone.
  const bool is_official = subject.cuda.first(2) == official.cuda &&
                           recorded_cudnn.agrees_with(official.cudnn) &&
                           !contains(conda_build, "-");
  want_tensorflows_libraries(subject,
                             recorded_cudnn.size() < 2 && (is_official || recorded_cudnn.empty())
                                 ? official.cudnn
                                 : recorded_cudnn,
                             site.survey.os);
  for (const auto* header : {"/include/third_party/gpus/cuda/cuda_config.h",
                             "/include/external/local_config_cuda/cuda/cuda/cuda_config.h",
                             "/include/third_party/gpus/cuda/cuda/cuda_config.h"}) {
    apply_config(site.text_of(package + header), subject);
  }

  const auto flag = python_value(records, "is_cuda_build");
  const auto name = distribution != nullptr ? distribution->name : "";
  const bool says_gpu = flag == "True" || !recorded_cuda.empty() || name == "tensorflow-gpu" ||
                        contains(conda_build, "gpu") || contains(conda_build, "cuda");
  const bool is_old_default = name == "tensorflow" && subject.version < Version{2, 1} &&
                              subject.version.first(2) != Version{1, 15};
  const bool says_cpu = name == "tensorflow-cpu" || name == "tensorflow-intel" ||
                        !conda_build.empty() || is_old_default;
  if (subject.why_cpu_only.empty() && (flag == "False" || (!says_gpu && says_cpu))) {
    subject.why_cpu_only = flag == "False" ? "its build_info.py says is_cuda_build = False"
                                           : "that package is built without CUDA";
    const auto wheel = subject.version < Version{2, 1} ? "tensorflow-gpu" : "tensorflow";
    subject.cure_for_cpu_only = conda_build.empty()
                                    ? text("install {}=={} in its place", wheel,
                                           subject.version.empty() ? "2.*" : subject.version.str())
                                    : "install conda-forge's tensorflow-gpu in its place";
  }

  for (const auto* binary :
       {"/python/_pywrap_tensorflow_internal.so", "/python/_pywrap_tensorflow_internal.pyd",
        "/libtensorflow_framework.so", "/libtensorflow_framework.so.1",
        "/libtensorflow_framework.so.2"}) {
    if (site.has(package + binary)) subject.binaries.push_back(site.path(package + binary));
  }
  subject.exporters = subject.binaries;
  if (const auto other = package + "/libtensorflow_cc.so.2"; site.has(other))
    subject.exporters.push_back(site.path(other));
  subject.namespaces = "tensorflow tsl";
  // From 2.14 its RUNPATH leads to NVIDIA's wheels.
  if (subject.binaries.empty() && subject.version >= Version{2, 14})
    subject.search_order.added = site.wheel_folders();
  return subject;
}

}  // namespace gpushim::doctor
