// Messages that only suggest a cause, or name none.
#include <algorithm>
#include <array>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/log/packages.hpp"
#include "shim/doctor/log/rules.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;
using enum Reason;

/// Whether a warning of this kind means that the program goes without the GPU.
enum class Warned : std::uint8_t { loses_gpu, may_keep_gpu };

struct Guess {
  Sign sign;
  Reason reason;
  Warned warned;
  /// In both, {library} stands for the one that the text names, and {path} for the variable.
  std::string_view cause, fix;
};

using enum Warned;

// clang-format off
// Of those that were reported as gravely, the first counts.
constexpr auto suggestions = std::to_array<Guess>({
  {Sign::driver_differs, driver_mismatch, loses_gpu,
   "the driver's libraries are probably not those of its kernel module",
   reboot_after_update},
  {Sign::driver_old, driver_too_old, may_keep_gpu,
   "the driver is probably too old for the CUDA that the program uses",
   update_driver},
  {Sign::gpu_refused, gpu_unsupported, may_keep_gpu,
   "this build, or the CUDA that compiles it, probably has no code for this GPU",
   "use a build or CUDA release that includes the GPU's compute capability: a newer one for a new "
   "GPU, and an older one for an old GPU"},
  {Sign::driver_absent, no_driver, loses_gpu,
   "there is probably no NVIDIA driver, or the program cannot see it",
   install_driver},
  {Sign::built_without_cuda, cpu_only_build, loses_gpu,
   "this is probably a build without CUDA",
   "install that program's CUDA build, or build it again with CUDA turned on and the toolkit's nvcc "
   "on PATH"},
  {Sign::cuda_builds_differ, wrong_cuda_build, may_keep_gpu,
   "two packages were probably built for different CUDA releases",
   "reinstall the add-on for the CUDA of its framework, or both from one index"},
  {Sign::framework_differs, wrong_framework_build, may_keep_gpu,
   "an add-on was probably built for another release of its framework",
   "install the release of the add-on that goes with the framework, from the same index, or build it "
   "from source against the framework that is installed"},
  {Sign::toolkit_differs, wrong_version, may_keep_gpu,
   "the toolkit that was found is probably not the release that the program was built with",
   "install the toolkit of that release and point CUDA_HOME at it, or install a build of the "
   "framework for the toolkit that is there"},
  {Sign::cudnn_part_differs, mixed_install, may_keep_gpu,
   "cuDNN probably got one of its parts from another release",
   "take other copies of cuDNN off {path}, or reinstall it whole"},
  {Sign::cudnn_part_missing, missing_dependency, may_keep_gpu,
   "cuDNN could not load one of its parts, which is probably not on the search path",
   "put the folder that holds all of cuDNN's files on {path}, or reinstall it whole"},
  {Sign::library_differs, wrong_version, may_keep_gpu,
   "the copy of {library} that loaded is probably not the version that the program needs",
   "install the version of {library} that the message asks for, and take other copies off {path}"},
  {Sign::libraries_clash, mixed_install, may_keep_gpu,
   "{library} probably comes from another install than the program's own",
   "take the other install's folder off {path}, so that all libraries come from one"},
  {Sign::compiler_part_absent, missing_dependency, may_keep_gpu,
   "the program compiles kernels as it runs, and CUDA's ptxas or libdevice is probably not installed",
   "install CUDA's compiler (conda's cuda-nvcc, or the toolkit), and name the folder that holds "
   "nvvm/libdevice in CUDA_HOME, or for XLA in `XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER`"},
  {Sign::toolkit_absent, not_installed, may_keep_gpu,
   "the CUDA toolkit is probably not installed, or not where the program looks",
   "install the toolkit with its compiler, set CUDA_HOME to its folder, and put its bin folder on "
   "PATH"},
  {Sign::out_of_resources, out_of_resources, may_keep_gpu,
   "the process probably had no memory or descriptor to spare for a library",
   "raise the limits that `ulimit -a` shows, or on Windows the paging file's size, and start fewer "
   "workers; for a static TLS block, load that library first, as with LD_PRELOAD"},
});

constexpr auto symptoms = std::to_array<Guess>({
  {Sign::package_incomplete, broken_package, may_keep_gpu,
   "a package is probably not whole, because its install was cut short or another build overwrote it",
   "uninstall every build of that package, and install one again; check too that no file or folder "
   "of yours has its name"},
  {Sign::module_absent, not_installed, may_keep_gpu,
   "a Python package for CUDA is probably not installed in the environment that runs the program",
   "install its build for that machine's CUDA, into that environment"},
  {Sign::init_failed, no_gpu, loses_gpu,
   "the driver did not start, probably because its kernel module is not ready",
   "check that nvidia-smi works; after a suspend or an update, reboot or reload the nvidia_uvm module"},
  {Sign::extension_lacks_function, mixed_install, may_keep_gpu,
   "a DLL lacks a function, and probably comes from another install than the one that needs it",
   "take other copies of CUDA and cuDNN off PATH, and reinstall the package"},
  {Sign::extension_failed, missing_dependency, may_keep_gpu,
   "Windows could not load a DLL, which probably needs another that is absent",
   "install Microsoft's Visual C++ Redistributable (x64); if it uses CUDA, install NVIDIA's driver, and the CUDA and cuDNN "
   "that it was built for; from 3.8 Python ignores PATH, so name their folders with "
   "os.add_dll_directory"},
  {Sign::library_did_not_start, out_of_resources, may_keep_gpu,
   "one of CUDA's libraries did not start, probably because the GPU's memory is full",
   "end the other programs that nvidia-smi lists, or for TensorFlow set "
   "TF_FORCE_GPU_ALLOW_GROWTH=true; if memory is free, take other copies of cuDNN and cuBLAS off {path}"},
  {Sign::other_symbol_undefined, mixed_install, may_keep_gpu,
   "a library lacks a symbol, and is probably another version than the one that was built against",
   "reinstall the package and that library from one source, and take other copies off {path}"},
});

constexpr Guess unloadable_cuda{Sign::cuda_unloadable, not_installed, may_keep_gpu,
  "CUDA's libraries are probably absent, of another release, or not on the search path",
  "install the releases of CUDA and cuDNN that the program was built for, and put their folders on "
  "{path}"};
constexpr Guess unloadable_library{Sign::some_library_unloadable, missing_dependency, may_keep_gpu,
  "a library did not load, probably because a file that it needs is absent",
  "run `ldd` on it, or Dependencies on Windows, and install what that shows to be absent"};
// clang-format on

std::string with_words(std::string_view cause, const Seen& seen) {
  return seen.words.empty() ? std::string(cause) : text("{}; the text says: {}", cause, seen.words);
}

Finding worded(const Guess& guess, const Evidence& evidence) {
  const auto& seen = evidence.seen(guess.sign);
  const auto filled = [&](std::string_view words) {
    return replace_all(replace_all(words, "{path}", library_path_variable(evidence.os)),
                       "{library}", seen.library ? seen.library->title : "a CUDA library");
  };
  auto finding = as_guess(
      fault(guess.reason, seen.report, with_words(filled(guess.cause), seen), filled(guess.fix)));
  if (seen.report == Report::warning && guess.warned == may_keep_gpu) {
    finding.severity = Severity::warning;
    finding.effect = Effect::unknown;
  }
  return finding;
}

Finding from_code(const Evidence& evidence) {
  const auto& code = *evidence.code;
  const auto report = evidence.seen(Sign::error_code).report;
  auto finding =
      fault(code.reason, report, text("{} (error {}, {})", code.cause, code.number, code.name),
            std::string(code.fix));
  finding.is_guess = code.is_guess;
  const bool is_elsewhere = evidence.os == Os::windows || evidence.is_on(Platform::container);
  if (!code.command.empty() && !is_elsewhere) finding.commands = {std::string(code.command)};
  return finding;
}

std::optional<Finding> from_tensorflow(const Evidence& evidence) {
  // TensorFlow lists a GPU only once it has opened its libraries, whatever it said at its import.
  const auto is_open = [&](Sign sign) {
    return evidence.stands(sign) && evidence.when(sign) > evidence.when(Sign::gpu_listed);
  };
  const auto install = pip_in_words("install \"tensorflow[and-cuda]\"", evidence);
  if (is_open(Sign::some_libraries_missing)) {
    return fault(
        not_installed, Report::warning,
        "TensorFlow could not open some of its CUDA libraries, and the text does not say which",
        text("on Linux, run {}; TF_CPP_MAX_VLOG_LEVEL=3 makes it name them", install));
  }
  if (is_open(Sign::runtime_missing)) {
    return fault(not_installed, Report::warning,
                 "TensorFlow did not find the CUDA runtime, which its message calls \"cuda "
                 "drivers\"; the driver may be absent too",
                 "check that nvidia-smi works, and run " + install);
  }
  if (!evidence.stands(Sign::no_known_devices)) return {};
  if (std::ranges::any_of(evidence.loads,
                          [](const LoggedLoad& load) { return load.file.component != nullptr; })) {
    return Finding{no_gpu, Severity::warning,
                   "TensorFlow lists no device, and the text does not say why",
                   "paste its whole output, with TF_CPP_MIN_LOG_LEVEL=0"};
  }
  return as_guess(fault(
      cpu_only_build, Report::warning,
      text("{}TensorFlow lists no device and tried to load no CUDA library, so this build probably "
           "never asked for CUDA",
           evidence.when(Sign::device_query_passed) != 0
               ? "the driver and toolkit are fine, as deviceQuery passes; "
               : ""),
      "install a GPU build: tensorflow-gpu before 2.1, and no later than 2.10 on native Windows"));
}

std::optional<Finding> from_other_frameworks(const Evidence& evidence) {
  if (evidence.stands(Sign::jax_library_missing)) {
    return fault(not_installed, evidence.seen(Sign::jax_library_missing).report,
                 "JAX could not load one of its CUDA libraries",
                 "unset LD_LIBRARY_PATH, and " + how_to_get_jax_plugin(evidence));
  }
  if (evidence.stands(Sign::provider_failed)) {
    return fault(
        missing_dependency, Report::warning,
        "onnxruntime could not create its CUDA provider, and the text does not say what it lacks",
        text("install {} where the program looks; for NVIDIA's wheels, call "
             "`onnxruntime.preload_dlls()` first",
             onnxruntime_needs(evidence)));
  }
  if (!evidence.stands(Sign::extension_lacks_function) || evidence.imports.empty() ||
      !is_torch_add_on(evidence.imports.back()))
    return {};
  const auto& seen = evidence.seen(Sign::extension_lacks_function);
  return as_guess(
      fault(wrong_framework_build, seen.report,
            with_words(evidence.imports.back() + " was probably built for another PyTorch", seen),
            how_to_match_framework(evidence.imports.back(), evidence)));
}

/// For a program that says only that it has no GPU, or no CUDA.
std::optional<Finding> from_lack_of_gpu(const Evidence& evidence) {
  const auto sign = evidence.stands(Sign::gpu_absent) ? Sign::gpu_absent : Sign::cuda_unavailable;
  if (!evidence.stands(sign) || evidence.when(Sign::gpu_used) != 0) return {};
  const auto& seen = evidence.seen(sign);
  const auto* torch = evidence.package("torch");
  const bool has_gpu = !evidence.gpus.empty() || !evidence.driver.empty() ||
                       evidence.when(Sign::gpu_listed) != 0 ||
                       evidence.when(Sign::gpu_present) != 0;
  // PyPI's PyTorch for Windows has no CUDA, and no tag that says so.
  const bool is_from_pypi = evidence.os == Os::windows &&
                            (uses(evidence, "torch") || contains(lower(seen.words), "torch"));
  if (torch_cuda(evidence).empty() && (has_gpu || is_from_pypi)) {
    return as_guess(
        fault(cpu_only_build, seen.report,
              with_words(has_gpu ? "the machine has a GPU, so this is probably a build without CUDA"
                                 : "this is probably PyPI's PyTorch for Windows, which has no CUDA",
                         seen),
              torch != nullptr || is_from_pypi
                  ? "if `torch.version.cuda` is None, " + how_to_get_torch_for_cuda(evidence)
                  : "install the program's CUDA build, and the libraries that it needs"));
  }
  return as_guess(fault(
      no_gpu, seen.report,
      with_words("the program gets no GPU, probably because the driver shows it none", seen),
      how_to_get_gpu(evidence) +
          "; if nvidia-smi works there, check that the program is a CUDA "
          "build, for a CUDA no newer than nvidia-smi shows, and that it finds its libraries"));
}

}  // namespace

std::optional<Finding> judge_suggestions(const Evidence& evidence) {
  if (evidence.stands(Sign::error_code) && !evidence.code->is_guess) return from_code(evidence);
  const Guess* best = nullptr;
  const auto weight = [&](const Guess& guess) {
    const auto report = evidence.seen(guess.sign).report;
    return report == Report::fatal ? 2
                                   : int{report != Report::warning || guess.warned == loses_gpu};
  };
  for (const auto& guess : suggestions) {
    if (evidence.stands(guess.sign) && (best == nullptr || weight(guess) > weight(*best)))
      best = &guess;
  }
  // An error from CUDA shows that the program got as far as the driver, whatever it goes on to say.
  const auto explains_code = [&](const Guess& guess) {
    return weight(guess) > 0 && guess.reason != cpu_only_build && guess.reason != not_installed;
  };
  if (evidence.stands(Sign::error_code) && (best == nullptr || !explains_code(*best)))
    return from_code(evidence);
  return best == nullptr ? std::optional<Finding>() : worded(*best, evidence);
}

std::optional<Finding> judge_symptoms(const Evidence& evidence) {
  if (auto finding = from_other_frameworks(evidence)) return finding;
  for (const auto& guess : symptoms) {
    // A symbol of somebody else's matters only if the program stopped at it.
    const bool matters = guess.sign != Sign::other_symbol_undefined ||
                         evidence.seen(guess.sign).report >= Report::error;
    if (evidence.stands(guess.sign) && matters) return worded(guess, evidence);
  }
  if (auto finding = from_tensorflow(evidence)) return finding;
  if (evidence.stands(unloadable_cuda.sign)) return worded(unloadable_cuda, evidence);
  if (evidence.stands(unloadable_library.sign) &&
      evidence.seen(unloadable_library.sign).report >= Report::error)
    return worded(unloadable_library, evidence);
  return from_lack_of_gpu(evidence);
}

}  // namespace gpushim::doctor::logs
