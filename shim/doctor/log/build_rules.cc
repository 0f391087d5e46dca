// Builds of a framework that cannot use a GPU, whatever the machine has.
#include "loader/text/format.hpp"
#include "shim/doctor/log/packages.hpp"
#include "shim/doctor/log/rules.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;
using enum Reason;

Finding tensorflow_on_windows(Report report, const Evidence& evidence) {
  return fault(cpu_only_build, report, "TensorFlow 2.11 and later use no GPU on native Windows",
               "use WSL2, or run " + pip_in_words("install \"tensorflow<2.11\"", evidence));
}

Finding cpu_onnxruntime(Report report, const Evidence& evidence) {
  const std::vector<std::string> steps{"uninstall -y onnxruntime onnxruntime-gpu",
                                       "install onnxruntime-gpu"};
  const bool has_both =
      evidence.package("onnxruntime") != nullptr && evidence.package("onnxruntime-gpu") != nullptr;
  auto finding = fault(has_both ? broken_package : cpu_only_build, report,
                       has_both ? "onnxruntime and onnxruntime-gpu are both installed, and the "
                                  "files of the one without CUDA are in use"
                                : "this onnxruntime has no CUDA provider",
                       text("run {}, and then {}", pip_in_words(steps[0], evidence),
                            pip_in_words(steps[1], evidence)));
  finding.commands = pip_commands(steps, evidence);
  return finding;
}

Finding cpu_jax(Report report, const Evidence& evidence) {
  auto finding =
      fault(cpu_only_build, report, "this JAX has no CUDA plugin", how_to_get_jax_plugin(evidence));
  if (const auto install = jax_install(evidence); !install.empty())
    finding.commands = pip_commands({install}, evidence);
  return finding;
}

}  // namespace

Finding cpu_torch(const Evidence& evidence) {
  const auto* torch = evidence.package("torch");
  const auto version =
      torch == nullptr || torch->version.empty() ? "" : " (" + torch->version + ")";
  const auto sign = evidence.stands(Sign::cpu_only_torch) ? Sign::cpu_only_torch : Sign::failure;
  return fault(cpu_only_build, evidence.seen(sign).report,
               text("this PyTorch{} was built without CUDA", version),
               how_to_get_torch_for_cuda(evidence));
}

std::optional<Finding> judge_build(const Evidence& evidence) {
  using enum Sign;
  const auto report = [&](Sign sign) { return evidence.seen(sign).report; };
  if (evidence.stands(cpu_only_torch)) return cpu_torch(evidence);
  if (evidence.stands(cpu_only_on_windows))
    return tensorflow_on_windows(report(cpu_only_on_windows), evidence);
  if (evidence.stands(cpu_only_tensorflow)) {
    return fault(cpu_only_build, Report::warning, "this TensorFlow was built without CUDA",
                 "install a GPU build: tensorflow[and-cuda] on Linux, tensorflow-gpu before 2.1, "
                 "and no later than 2.10 on native Windows");
  }
  if (evidence.stands(cpu_only_jax)) return cpu_jax(Report::warning, evidence);
  if (evidence.stands(cpu_only_onnxruntime))
    return cpu_onnxruntime(report(cpu_only_onnxruntime), evidence);
  if (!evidence.stands(wheels_missing)) return {};
  return fault(broken_package, report(wheels_missing),
               "PyTorch looked for the NVIDIA wheels that it requires, and they are not installed",
               "reinstall it with its dependencies, with the same version and index: " +
                   pip_in_words("install --force-reinstall torch", evidence));
}

std::optional<Finding> judge_packages(const Evidence& evidence) {
  if (evidence.when(Sign::gpu_used) != 0 || evidence.when(Sign::gpu_listed) != 0) return {};
  if (has_cpu_torch(evidence)) return cpu_torch(evidence);
  const auto* tensorflow = evidence.package("tensorflow");
  if (tensorflow != nullptr && tensorflow->number() >= Version{2, 11} &&
      evidence.os == Os::windows && !uses(evidence, "torch"))
    return tensorflow_on_windows(Report::warning, evidence);
  return {};
}

}  // namespace gpushim::doctor::logs
