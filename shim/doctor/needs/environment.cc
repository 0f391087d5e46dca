// A whole Python environment: which of its packages the person is likely to care about.
#include <algorithm>

#include "shim/doctor/needs/cuda_use.hpp"
#include "shim/doctor/needs/needs.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

std::vector<Subject> read_frameworks(Examination& examination, const Installed& installed) {
  std::vector<Subject> frameworks;
  for (const auto& site : installed.sites) {
    for (auto& subject : std::array{read_tensorflow(site), read_torch(site, examination),
                                    read_jax(site), read_onnxruntime(site), read_cupy(site)}) {
      // A package in an earlier site hides one of the same name.
      if (subject && std::ranges::count(frameworks, subject->framework, &Subject::framework) == 0)
        frameworks.push_back(*subject);
    }
  }
  return frameworks;
}

/// The builds of PyTorch and JAX all have one name, so whoever asks for one has not chosen the CPU.
bool is_named_for_the_cpu(const Subject& subject) {
  return subject.is_cpu_only() && !is_one_of(subject.framework, "torch jax");
}

}  // namespace

std::vector<Subject> read_environment(Examination& examination) {
  if (!examination.installed) return {};
  auto subjects = read_frameworks(examination, *examination.installed);
  const bool has_gpu_framework = !std::ranges::all_of(subjects, &Subject::is_cpu_only);
  std::ranges::move(read_packages(examination, subjects), std::back_inserter(subjects));

  const auto uses_gpu = [](const Subject& one) { return one.is_certain && !one.is_cpu_only(); };
  const auto gpu_users = std::ranges::count_if(subjects, uses_gpu);
  std::set<std::string> needed_on_gpu;
  for (const auto& subject : subjects) {
    if (subject.extends && uses_gpu(subject)) needed_on_gpu.insert(subject.extends->framework);
  }
  for (auto& subject : subjects) {
    const auto* distribution = subject.distribution;
    subject.is_dependency =
        distribution != nullptr && examination.installed->is_dependency(distribution->name);
    const bool is_alone = gpu_users == (uses_gpu(subject) ? 1 : 0);
    weigh_names(subject, is_alone);
    const bool is_obscure = subject.framework.empty() && subject.facts->names.empty() &&
                            !subject.extends && (distribution == nullptr || subject.is_dependency);
    if (subject.is_cpu_only() && !subject.extends) {
      if (!is_alone && !needed_on_gpu.contains(subject.framework))
        subject.gravest =
            has_gpu_framework || is_named_for_the_cpu(subject) ? Severity::note : Severity::warning;
    } else if (!subject.is_certain && !is_alone) {
      subject.gravest = Severity::note;
    } else if (is_obscure && has_gpu_framework) {
      subject.gravest = Severity::warning;
    }
    for (auto& build : subject.other_builds) build.gravest = subject.gravest;
  }
  // A CPU build that came with another package is as that package wants it.
  std::erase_if(subjects, [](const Subject& subject) {
    return is_named_for_the_cpu(subject) && subject.is_dependency &&
           subject.gravest == Severity::note;
  });
  return subjects;
}

}  // namespace gpushim::doctor
