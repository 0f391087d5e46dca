// Why a file was not found. The message is the same for every cause, so the rest of the text
// decides.
#include <algorithm>

#include "loader/catalog/file_names.hpp"
#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/log/failures.hpp"
#include "shim/doctor/log/packages.hpp"
#include "shim/doctor/log/rules.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;
using enum Reason;

/// One or more of NVIDIA's files that were not found.
struct Absence {
  const Loads& missing;
  const Evidence& evidence;
  const LoggedLoad& load = *missing.front();
  const File& file = load.file;
  Library library = file.component->library;
  Os os = file.abi.empty() ? evidence.os : file.os;
};

bool release_has(const Version& release, const Loads& loads) {
  return std::ranges::any_of(series_of_release(release), [&](const Series& series) {
    return std::ranges::all_of(loads, [&](const LoggedLoad* load) {
      return load->file.abi.empty() ||
             has_abi(series, load->file.component->library, load->file.abi);
    });
  });
}

/// The series that would have the missing files, newest first.
std::vector<Series> needed_series(const Absence& a) {
  auto series = wanted_series(a.evidence);
  return series.empty() || !release_has(series.front(), a.missing) ? series_with(a.missing)
                                                                   : series;
}

/// "CUDA 11.2 to 11.8", "cuDNN 9"
std::string what_is_needed(const Absence& a) {
  if (!a.file.is_from_toolkit() || a.file.abi.empty() || is_optional(a.file))
    return std::string(trim(text("{} {}", a.library->title, a.file.abi.str())));
  const auto series = needed_series(a);
  return series.empty() && a.file.abi.size() > 1 ? "CUDA " + a.file.abi.str() : name_cuda(series);
}

std::string complaint(const Absence& a) {
  if (a.file.is_bare) return text("the program could not load {}", a.library->title);
  std::vector<std::string> names;
  names.reserve(a.missing.size());
  for (const auto* load : a.missing) names.push_back(load->file.name);
  return text("{} needs {}, and did not find {}",
              a.load.asker.empty() ? "the program" : a.load.asker, what_is_needed(a),
              join(names, ", "));
}

std::string how_to_install(const Absence& a) {
  const auto variable = library_path_variable(a.os);
  if (a.evidence.is_on(Platform::jetson))
    return text(
        "install {} from JetPack, or use a build of the program for the JetPack that is there",
        what_is_needed(a));
  if (a.file.is_from_toolkit())
    return text(
        "install {} and put its {} folder on {}",
        a.file.abi.empty() ? "the CUDA toolkit that the program was built for" : what_is_needed(a),
        a.os == Os::windows ? "bin" : "lib64", variable);
  const auto series = wanted_series(a.evidence);
  return text("install {} for {}, and put its folder on {}", what_is_needed(a),
              series.empty() ? "the program's CUDA" : name_cuda(series), variable);
}

/// For a program in a Python environment, which needs no whole toolkit. Empty unless the text
/// shows one CUDA major, from 12 on: the wheels of 11 have only the file names of 11.8.
std::string how_to_install_wheels(const Absence& a) {
  const auto series = needed_series(a);
  if (a.evidence.environment.empty() || a.evidence.is_on(Platform::jetson) || series.empty() ||
      series.front()[0] < 12 || series.front()[0] != series.back()[0])
    return {};
  std::vector<std::string> wheels, folders;
  for (const auto* load : a.missing) {
    const auto& file = load->file;
    const auto library = file.component->library;
    if (!file.is_from_toolkit() || file.abi.empty() || !is_needed_to_compute(library)) return {};
    add_once(wheels, text("\"{}=={}.*\"", wheel_for(library, series.front()), file.abi[0]));
    add_once(folders, "site-packages/" + folder_of_wheel(library, series.front(), a.os));
  }
  return text("in that environment, run {}, and put {} on {}",
              pip_in_words("install " + join(wheels, " "), a.evidence), join(folders, " and "),
              library_path_variable(a.os));
}

bool is_right(const Provider& provider, const Absence& a) {
  return a.file.is_from_toolkit() ? release_has(provider.cuda, a.missing)
                                  : provider.abi.agrees_with(a.file.abi);
}

std::optional<Finding> comes_with_driver(const Absence& a) {
  if (a.library->ships != Ships::with_driver) return {};
  const auto fix = text("start the container with {}, or install the driver's package that has it",
                        container_setting_for(a.library));
  if (is_dispensable(a.load)) {
    return fault_of(
        a.load, not_installed,
        text("{} was not found; most programs do without NVML, but TensorFlow from 2.21 "
             "then lists no GPU",
             a.file.name),
        "if you need it, " + fix);
  }
  return fault_of(a.load, no_driver,
                  text("{} was not found; it comes with the NVIDIA driver", a.file.name),
                  a.os == Os::windows ? "install or update NVIDIA's driver" : fix);
}

std::optional<Finding> done_without(const Absence& a) {
  if (!is_dispensable(a.load)) return {};
  return fault_of(a.load, not_installed,
                  text("{} was not found, and the program only warns of it; just the features that "
                       "use {} need it",
                       a.file.name, a.library->title),
                  text("if you use {}, {}", a.library->title, how_to_install(a)));
}

/// An add-on is loaded after PyTorch, and would have got PyTorch's copy of the right release.
std::optional<Finding> add_on_for_other_cuda(const Absence& a) {
  const auto& asker = a.load.asker;
  if (!is_torch_add_on(asker) || !a.file.is_from_toolkit() || a.file.abi.empty()) return {};
  if (has_cpu_torch(a.evidence)) {
    auto finding = cpu_torch(a.evidence);
    return fault_of(a.load, cpu_only_build, text("{}; {}", complaint(a), finding.message),
                    std::move(finding.fix));
  }
  const auto cuda = torch_cuda(a.evidence);
  if (!cuda.empty() && release_has(cuda, a.missing)) return {};
  const auto fix = text(
      "install the build of {} for {}, or build it from source against that "
      "PyTorch; a newer driver does not cure this",
      asker, cuda.empty() ? "the CUDA that `torch.version.cuda` gives" : "CUDA " + cuda.str());
  if (cuda.empty()) {
    return as_guess(fault_of(a.load, wrong_cuda_build,
                             complaint(a) + "; it was probably built for another CUDA than PyTorch",
                             fix));
  }
  return fault_of(a.load, wrong_cuda_build,
                  text("{}, since PyTorch is built for CUDA {}", complaint(a), cuda.str()), fix);
}

std::optional<Finding> wheel_of_torch(const Absence& a) {
  if (a.load.asker != "torch" || a.load.report != Report::fatal || a.os == Os::windows ||
      a.evidence.is_on(Platform::jetson) || a.file.is_bare || a.file.is_part() ||
      a.file.abi.empty())
    return {};
  const auto* torch = a.evidence.package("torch");
  // Earlier releases took these files from the system, or held them themselves.
  const auto series = series_with(a.missing);
  if ((torch != nullptr && torch->number().older_than({1, 13})) ||
      (!series.empty() && series.front()[0] < 11))
    return {};
  return as_guess(fault_of(
      a.load, broken_package,
      complaint(a) + "; PyTorch brings that in a package of NVIDIA's, which is probably absent or "
                     "was overwritten",
      text("reinstall PyTorch with its dependencies, with the same version and index: {}",
           pip_in_words("install --force-reinstall torch", a.evidence))));
}

std::optional<Finding> shown_at_path(const Absence& a) {
  const auto copy = std::ranges::find_if(a.evidence.copies, [&](const ShownCopy& shown) {
    return shown.file.component == a.file.component && !shown.file.abi.empty() &&
           shown.file.abi == a.file.abi;
  });
  if (copy == a.evidence.copies.end()) return {};
  auto finding = fault_of(
      a.load, not_searched, text("{}, though the text shows it in {}", complaint(a), copy->folder),
      a.os == Os::windows
          ? "put that folder on PATH; from 3.8 Python ignores PATH, and needs os.add_dll_directory"
          : "put that folder on LD_LIBRARY_PATH, or start the program with `shimctl run --`");
  finding.commands = search_commands(copy->folder);
  return finding;
}

std::optional<Finding> in_listed_package(const Absence& a) {
  const auto providers = providers_of(a.library, a.evidence);
  const auto right = std::ranges::find_if(providers, [&](auto& h) { return is_right(h, a); });
  if (right == providers.end() || a.file.abi.empty()) return {};
  return as_guess(fault_of(
      a.load, not_searched,
      text("{}; {} is installed, so it is probably where this program does not look", complaint(a),
           right->title),
      a.os == Os::windows
          ? "name that package's folder of DLLs with os.add_dll_directory, or import torch first"
          : "start the program with `shimctl run --`, or put that package's lib folder on "
            "LD_LIBRARY_PATH; installing it again changes nothing"));
}

/// A file of the same library and another ABI that the text shows, and does not show failing.
const File* other_version(const File& wanted, const Evidence& evidence) {
  for (const auto& file : evidence.named_files) {
    if (!file.is(wanted.component->library) || file.abi.agrees_with(wanted.abi) ||
        (wanted.is_from_toolkit() && file.component != wanted.component))
      continue;
    if (const auto* load = evidence.load_of(file); load == nullptr || load->opened) return &file;
  }
  return nullptr;
}

/// What the text shows in place of the missing files; empty for nothing.
std::string other_install(const Absence& a) {
  const auto& evidence = a.evidence;
  const auto& toolkits = evidence.toolkits;
  if (a.file.is_from_toolkit()) {
    if (std::ranges::any_of(toolkits, [&](const Version& v) { return release_has(v, a.missing); }))
      return {};
    if (!toolkits.empty()) return text("the text shows CUDA {}", toolkits.front().str());
  }
  if (const auto providers = providers_of(a.library, evidence); !providers.empty())
    return "the text shows " + providers.front().title;
  if (a.file.is(known("cudnn")) && !evidence.cudnn_found.agrees_with(a.file.abi))
    return "the text shows cuDNN " + evidence.cudnn_found.str();
  for (const auto* load : a.missing) {
    if (const auto* other = other_version(load->file, evidence))
      return "the text shows " + other->name;
  }
  // One name alone changes between some releases, as cuSOLVER's does from 11.0 to 11.1.
  Loads opened;
  for (const auto& load : evidence.loads) {
    if (load.opened && load.file.is_from_toolkit()) opened.push_back(&load);
  }
  if (!a.file.is_from_toolkit() || a.missing.size() > 1 || opened.size() < 3) return {};
  auto others = series_with(opened);
  std::erase_if(others, [&](const Series& series) { return release_has(series, a.missing); });
  return others.empty()
             ? ""
             : text("the libraries that opened are probably those of {}", name_cuda(others));
}

/// For cuDNN, whose majors share the wheel nvidia-cudnn, so that one replaces the other.
std::string how_to_get_other_version(const Absence& a) {
  if (a.file.is_from_toolkit())
    return how_to_install(a) + ", or install a build of the program for the CUDA that is there";
  if (!a.file.is(known("cudnn")) || a.file.abi[0] != 8) return how_to_install(a);
  return text(
      "upgrade the program to a release for cuDNN 9 (CTranslate2 4.5 or onnxruntime-gpu 1.19, "
      "say); or install cuDNN 8 in a folder of its own, not over PyTorch's, and put that on {}",
      library_path_variable(a.os));
}

std::optional<Finding> only_other_version(const Absence& a) {
  const auto other = a.file.abi.empty() ? "" : other_install(a);
  if (other.empty()) return {};
  auto finding = fault_of(a.load, wrong_version, text("{}; {}", complaint(a), other),
                          how_to_get_other_version(a));
  finding.is_guess = contains(other, "probably");
  return finding;
}

std::optional<Finding> in_toolkit_of_nvcc(const Absence& a) {
  const auto& nvcc = a.evidence.nvcc;
  const auto is_open = [](const LoggedLoad& l) { return l.opened && l.file.is_from_toolkit(); };
  if (!a.file.is_from_toolkit() || nvcc.empty() || !release_has(nvcc, a.missing) ||
      std::ranges::any_of(a.evidence.loads, is_open))
    return {};
  return as_guess(fault_of(
      a.load, not_searched,
      text("{}; nvcc shows CUDA {}, so its libraries are probably not on the search path",
           complaint(a), nvcc.str()),
      text(
          "put that toolkit's {} folder on {}; if the file is not there, install the whole toolkit",
          a.os == Os::windows ? "bin" : "lib64", library_path_variable(a.os))));
}

std::optional<Finding> lacks_link(const Absence& a) {
  if (!a.file.abi.empty() || a.file.is_bare || a.file.os == Os::windows) return {};
  const auto link = file_name(*a.file.component, {}, Os::gnu_linux);
  return as_guess(fault_of(
      a.load, not_searched,
      text("the program asked for {} with no version in its name; {} is probably there without the "
           "link {}, which only development packages have",
           a.file.name, a.library->title, link),
      text(
          "install the development package of {0}, or link {1} to the {1}.N that is there, and put "
          "its folder on {2}; if there is none, install {0}",
          a.library->title, link, library_path_variable(a.os))));
}

std::optional<Finding> lacks_part(const Absence& a) {
  if (!a.file.is_part() ||
      (a.file.component->role == Role::accessory && a.file.component->suffix == Suffix::abi))
    return {};
  const auto whole = text("install all of {}, and put the folder that holds its files on {}",
                          what_is_needed(a), library_path_variable(a.os));
  // Some packages carry only cuDNN's small front library, and take the parts from the machine.
  if (a.file.is(known("cudnn")) && a.file.abi[0] == 8) {
    return as_guess(fault_of(a.load, wrong_version,
                             complaint(a) +
                                 "; the machine probably has only cuDNN 9, which PyTorch "
                                 "brings from 2.4 on",
                             how_to_get_other_version(a)));
  }
  if (a.file.is(known("cudnn")) && a.file.component->role != Role::base) {
    return as_guess(fault_of(a.load, not_installed,
                             complaint(a) + "; it probably carries only cuDNN's front library, and "
                                            "the rest is absent or not on the search path",
                             whole));
  }
  return fault_of(a.load, missing_dependency,
                  text("{} did not find its part {}", a.library->title, a.file.name), whole);
}

/// For a package that has a file for each CUDA release, as libbitsandbytes_cuda124.so is.
Finding build_for_release_absent(const LoggedLoad& load, const Version& cuda,
                                 const Evidence& evidence) {
  const auto& name = load.file.name;
  const auto for_cpu = name.substr(0, name.find("cuda")) + "cpu";
  if (std::ranges::any_of(evidence.loads, [&](const LoggedLoad& other) {
        return !other.opened && other.reason == not_installed &&
               other.file.name.starts_with(for_cpu);
      })) {
    return fault(
        broken_package, load.report,
        text("{} was not found, and nor was the package's file for the CPU", name),
        "reinstall that package from its wheel, and run the program outside its source folder");
  }
  if (evidence.when(Sign::cuda_overridden) != 0) {
    return fault(bad_setting, load.report,
                 text("BNB_CUDA_VERSION asks for CUDA {}, and there is no {}", cuda.str(), name),
                 "unset BNB_CUDA_VERSION");
  }
  return fault(wrong_cuda_build, load.report,
               text("{} was not found, so this release has no build for CUDA {}", name, cuda.str()),
               "upgrade that package, or install a PyTorch for a CUDA that it has a file for");
}

Finding foreign_absence(const LoggedLoad& load, const Evidence& evidence) {
  const auto& name = load.file.name;
  const auto stem = lower(until(name, "."));
  const auto absent = text("{} was not found", name);
  const auto asker = load.asker.empty() ? "the package that needs it" : load.asker;
  if (stem == "zlibwapi") {
    return fault_of(load, missing_dependency,
                    "zlibwapi.dll, which cuDNN 8 opens on first use, was not found",
                    "put a 64-bit zlibwapi.dll in the folder of cuDNN's DLLs, on PATH");
  }
  if (is_visual_cpp_runtime(name))
    return fault_of(load, missing_dependency, absent,
                    "install Microsoft's Visual C++ Redistributable (x64)");
  if (stem.starts_with("libnvidia-") || stem.starts_with("libnvoptix"))
    return fault_of(load, no_driver, absent + "; it comes with the NVIDIA driver",
                    "start the container with NVIDIA_DRIVER_CAPABILITIES=all, or install the "
                    "driver's package that has it");
  if (is_another_nvidia_library(name))
    return fault_of(load, missing_dependency, "NVIDIA's " + absent,
                    text("install the CUDA toolkit that the program was built for, or the package "
                         "of NVIDIA's that has it, and put its folder on {}",
                         library_path_variable(load.file.os)));
  if (stem == "libtorch_cuda_cu" || stem == "libtorch_cuda_cpp")
    return fault_of(load, wrong_framework_build, absent + "; only some builds of PyTorch 1 had it",
                    text("install the build of {} for the PyTorch that is there", asker));
  if (const auto packed = Version::leading(after(stem, "cuda"))[0]; packed >= 90 && packed < 1000)
    return build_for_release_absent(load, Version::undotted(packed), evidence);
  if (contains(stem, "cuda")) {
    const bool is_torchs = stem == "libtorch_cuda" || stem == "libc10_cuda";
    return as_guess(fault_of(load, cpu_only_build,
                             text("{}, so {} is probably a build without CUDA", absent,
                                  is_torchs ? "PyTorch" : "its package"),
                             is_torchs ? how_to_get_torch_for_cuda(evidence)
                                       : "install that package's CUDA build; if the file is there, "
                                         "put it beside the program"));
  }
  if (stem.starts_with("libtorch") || stem == "libc10")
    return fault_of(load, not_searched, absent + "; it is PyTorch's, and is in torch/lib",
                    "import torch first, or put torch/lib on LD_LIBRARY_PATH");
  auto finding = fault_of(load, missing_dependency, absent + "; it is no part of CUDA",
                          "install the package that provides it");
  if (load.report != Report::fatal) {
    finding.severity = Severity::note;
    finding.fix += ", if the program stopped there";
  }
  return finding;
}

}  // namespace

Finding explain_absence(const Loads& missing, const Evidence& evidence) {
  if (missing.front()->file.component == nullptr)
    return foreign_absence(*missing.front(), evidence);
  const Absence absence{missing, evidence};
  for (const auto rule :
       {comes_with_driver, done_without, shown_at_path, add_on_for_other_cuda, wheel_of_torch,
        in_listed_package, in_toolkit_of_nvcc, only_other_version, lacks_link, lacks_part}) {
    if (auto finding = rule(absence)) return *finding;
  }
  const auto by_wheels = how_to_install_wheels(absence);
  return fault_of(absence.load, not_installed,
                  complaint(absence) +
                      "; the text cannot tell whether it is absent or only not on the search path",
                  by_wheels.empty() ? how_to_install(absence) : by_wheels);
}

}  // namespace gpushim::doctor::logs
