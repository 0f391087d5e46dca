#include <algorithm>

#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Recent providers do not import cuDNN, but open it for the first operator that needs it.
void want_lazy_cudnn(Subject& subject, const Site& site, const Distribution& distribution) {
  const auto is_cudnn = [&](const std::string& name) {
    return is_name_of(known("cudnn")->file, name, site.survey.os);
  };
  if (std::ranges::any_of(site.survey.binary(subject.binaries.back()).imports, is_cudnn)) return;
  for (const auto& requirement : site.requirements(distribution)) {
    if (library_in_wheel(requirement.name) == known("cudnn"))
      want_cudnn(subject, requirement.at_least());
  }
}

}  // namespace

std::optional<Subject> read_onnxruntime(const Site& site) {
  const auto* distribution = site.find("onnxruntime-gpu onnxruntime");
  const std::string provider = site.survey.os == Os::windows
                                   ? "onnxruntime/capi/onnxruntime_providers_cuda.dll"
                                   : "onnxruntime/capi/libonnxruntime_providers_cuda.so";
  if (distribution == nullptr && !site.has(provider)) return std::nullopt;
  auto subject = subject_named("onnxruntime-gpu",
                               distribution != nullptr ? distribution->version : "", distribution);
  if (const auto* cpu = site.find("onnxruntime"); cpu != nullptr && cpu != distribution)
    subject.rivals = {cpu};
  if (site.has(provider)) {
    // The provider imports this, which the runtime has loaded by then.
    const auto shared = replace_all(provider, "_cuda", "_shared");
    if (site.has(shared)) subject.binaries.push_back(site.path(shared));
    subject.binaries.push_back(site.path(provider));
    if (distribution != nullptr) want_lazy_cudnn(subject, site, *distribution);
  } else if (const auto release = release_of(subject.framework, subject.version);
             release && distribution->name != "onnxruntime") {
    const auto official = subject_of_release(*release, subject.version, site.survey.os);
    std::tie(subject.cuda, subject.opens, subject.floors) =
        std::tie(official.cuda, official.opens, official.floors);
  } else {
    subject.why_cpu_only = "it has no CUDA provider";
    subject.cure_for_cpu_only = "install onnxruntime-gpu in its place";
  }
  return subject;
}

}  // namespace gpushim::doctor
