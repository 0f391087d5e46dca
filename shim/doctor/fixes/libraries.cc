// Fixes that get one of NVIDIA's libraries: as a wheel, from conda, from apt, or by hand.
#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/assumed.hpp"
#include "shim/doctor/fixes/advice.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Action = Remedy::Action;
using Manager = PackageStep::Manager;
using Verb = PackageStep::Verb;

/// A library, and the versions of it that will do.
struct Wanted {
  Library library;
  Version abi, least, limit;
  Version cuda = {};  ///< The release to get it for.

  [[nodiscard]] std::string specifier() const {
    return least.empty() ? "" : text(">={},<{}", least.str(), limit.str());
  }
};

void add_files(Plan& plan, Survey& survey, const std::string& folder, Library library,
               const Version& abi) {
  std::ranges::move(assumed_library(survey, folder, library, abi),
                    std::back_inserter(plan.disk.added));
}

std::string_view conda_package(Library library) {
  const auto packages = words(library->packages);
  return packages.empty() || std::ranges::count(packages, library->name) > 0 ? library->name
                                                                             : packages.front();
}

/// The package in NVIDIA's apt repository, on a machine that has installed from it; else empty.
std::string apt_package(const Model& model, Library library, const Version& version) {
  const auto* records = model.examination.survey.files.list("/var/lib/dpkg/info");
  const auto is_nvidias = [](std::string_view name) {
    return name.starts_with("libcudnn") || name.starts_with("cuda-cudart-");
  };
  if (records == nullptr || std::ranges::none_of(*records, is_nvidias)) return {};
  const auto& cuda = model.cuda;
  if (library->ships == Ships::with_toolkit && cuda.size() > 1)
    return text("cuda-toolkit-{}-{}", cuda[0], cuda[1]);
  if (library != known("cudnn") || version.empty()) return {};
  if (version[0] < 9) return text("libcudnn{}", version[0]);
  return cuda.empty() ? "" : text("libcudnn{}-cuda-{}", version[0], cuda[0]);
}

std::string by_hand(const Model& model, const Wanted& wanted) {
  const auto library = wanted.library;
  const auto release = model.cuda.empty() ? "" : " " + model.cuda.str();
  if (library->ships == Ships::with_toolkit)
    return text("install NVIDIA's CUDA Toolkit{}, which can sit beside other releases", release);
  auto& survey = model.examination.survey;
  const auto below = wanted.limit.size() > 1 ? ", before " + wanted.limit.str() + "," : "";
  auto advice = text("get {} {}{}{} from NVIDIA", library->title, wanted.least.str(), below,
                     release.empty() ? "" : " for CUDA" + release);
  const auto* runtime = model.sound_copy_of(Library::cudart);
  auto folder = runtime != nullptr ? survey.files.parent(runtime->real) : "";
  if (folder.empty() && !model.cuda.empty()) {
    const auto abi = abi_of_version(Library::cudart, {model.cuda[0], model.cuda[1]});
    if (const auto choice = model.elsewhere({Library::cudart, abi}).choice)
      folder = survey.files.parent(choice->path);
  }
  if (folder.empty() || contains(folder, "site-packages")) return advice;
  return text("{}, and copy its {} into {}", advice,
              survey.os == Os::windows ? "DLLs" : "libraries", quoted(folder, survey.os));
}

std::optional<Plan> from_apt(const Model& model, const Wanted& wanted) {
  auto& survey = model.examination.survey;
  const auto package = apt_package(model, wanted.library, wanted.abi);
  // apt has one version of each package's name to offer.
  if (package.empty() || wanted.limit.size() > 1 || survey.system_folders().empty())
    return std::nullopt;
  Plan plan{.packages = {{.verb = Verb::install, .name = package, .manager = Manager::apt}}};
  add_files(plan, survey, survey.system_folders().front(), wanted.library, wanted.abi);
  return plan;
}

std::optional<Plan> from_conda(const Model& model, const Wanted& wanted) {
  const auto* python = model.examination.python();
  const auto& cuda = wanted.cuda;
  if (python == nullptr || python->conda_prefix != python->prefix || cuda.empty())
    return std::nullopt;
  auto& survey = model.examination.survey;
  Plan plan;
  const auto add = [&](std::string_view name, std::string specifier) {
    plan.packages.push_back(
        {Verb::install, std::string(name), std::move(specifier), Manager::conda});
  };
  cuda[0] < 12 ? add("cudatoolkit", '=' + cuda.str()) : add("cuda-version", text("={}", cuda[0]));
  if (wanted.library->ships == Ships::alone) {
    add(conda_package(wanted.library), wanted.specifier());
  } else if (cuda[0] >= 12) {
    add(conda_package(wanted.library), wanted.least.size() > 1 ? wanted.specifier() : "");
  }
  add_files(plan, survey,
            survey.files.join(python->prefix, survey.os == Os::windows ? "Library/bin" : "lib"),
            wanted.library, wanted.abi);
  return plan;
}

/// What the environment's packages require of a wheel, within what is wanted. Nothing where no
/// version meets both.
std::optional<std::string> within_pins(const Examination& examination, const std::string& wheel,
                                       const Wanted& wanted) {
  auto specifier = wanted.specifier();
  auto least = wanted.least;
  std::string exact;
  for (const auto& [by, requirement] : examination.pins_on(wheel)) {
    if (requirement->specifier.empty()) continue;
    specifier += (specifier.empty() ? "" : ",") + requirement->specifier;
    least = std::max(least, requirement->at_least());
    if (exact.empty()) exact = requirement->exactly();
  }
  if (!admits(specifier, exact.empty() ? least.str() : exact)) return std::nullopt;
  return exact.empty() ? specifier : "==" + exact;
}

/// In the environment itself, and else in a folder beside it.
std::vector<Plan> from_wheels(const Model& model, const Wanted& wanted) {
  auto& examination = model.examination;
  const auto* site = own_site(examination);
  const auto library = wanted.library;
  const auto& cuda = wanted.cuda;
  if (site == nullptr || cuda[0] < 11 || library->wheels.empty()) return {};
  // The wheels have only the last release of each major.
  if (library->ships == Ships::with_toolkit &&
      abi_in(series_of_release(cuda.first(1)).front(), library) != wanted.abi)
    return {};
  const auto wheel = wheel_for(library, cuda);
  const auto folder = folder_of_wheel(library, cuda, examination.survey.os);
  std::vector<Plan> plans;
  if (const auto specifier = within_pins(examination, wheel, wanted)) {
    auto& plan = plans.emplace_back();
    // The wheels for two CUDA majors own the same files, so the wrong one must go first.
    for (const auto& other : site->distributions) {
      if (library->ships == Ships::alone && other.name != wheel &&
          library_in_wheel(other.name) == library)
        add_uninstall(plan, other);
    }
    add_install(plan, model, {Verb::install, wheel, *specifier});
    add_files(plan, examination.survey, site->path(folder), library, wanted.abi);
  }
  const auto beside = examination.survey.files.join(
      site->python.prefix, text("{}{}-cu{}", library->name, wanted.abi[0], cuda[0]));
  auto& plan = plans.emplace_back();
  plan.packages = {
      {.verb = Verb::install, .name = wheel, .specifier = wanted.specifier(), .folder = beside}};
  plan.before = "the environment's own copy has to stay, so ";
  plan.searched_first = {examination.survey.files.join(beside, folder)};
  add_files(plan, examination.survey, plan.searched_first.front(), library, wanted.abi);
  return plans;
}

/// TensorFlow names its own wheels, in versions that another package's pins would clash with.
std::optional<Plan> from_tensorflows_extra(const Model& model) {
  const auto& subject = model.subject;
  const auto* site = own_site(model.examination);
  if (subject.version < Version{2, 14} || site == nullptr ||
      model.examination.distribution("torch") != nullptr)
    return std::nullopt;
  Plan plan{.packages = {{Verb::install, "tensorflow[and-cuda]", "==" + subject.version.str()}}};
  for (const auto& [library, abi] : subject.opens) {
    if (!library->wheels.empty())
      add_files(plan, site->survey,
                site->path(folder_of_wheel(library, model.cuda, site->survey.os)), library, abi);
  }
  return plan;
}

Advice how_to_get(const Model& model, Wanted wanted) {
  wanted.cuda = model.cuda;
  if (wanted.cuda.empty() && wanted.library->ships == Ships::alone) {
    auto major = major_to_install(model);
    while (major > 11 && !was_ever_built_for(wanted.library, wanted.abi, {major, 0})) --major;
    if (was_ever_built_for(wanted.library, wanted.abi, {major, 0})) wanted.cuda = {major};
  }
  const auto& examination = model.examination;
  const bool is_tensorflow = model.subject.framework == "tensorflow";
  std::vector<Plan> plans;
  const auto offer = [&](std::optional<Plan> plan) {
    if (plan) plans.push_back(std::move(*plan));
  };
  // A library comes from where the environment's others have come.
  const bool has_wheels = examination.distribution("nvidia-*") != nullptr;
  if (!has_wheels) offer(from_conda(model, wanted));
  if (!is_tensorflow || examination.survey.os == Os::gnu_linux) {
    if (is_tensorflow && wanted.limit.size() < 2) offer(from_tensorflows_extra(model));
    std::ranges::move(from_wheels(model, wanted), std::back_inserter(plans));
  }
  if (has_wheels) offer(from_conda(model, wanted));
  offer(from_apt(model, wanted));

  const auto whole = wanted.library->ships == Ships::with_toolkit
                         ? "the toolkit"
                         : std::string(wanted.library->name);
  Advice advice(by_hand(model, wanted), {Action::install, whole});
  for (auto& plan : plans) {
    if (plan.packages.front().manager == Manager::conda) plan.after = "; or " + advice.words;
  }
  advice.plans = std::move(plans);
  return advice;
}

}  // namespace

Advice how_to_install(const Model& model, Library library, const Version& abi,
                      const Version& version) {
  const auto least = version.empty() && !library->abi_is_apart ? abi.first(1) : version;
  return how_to_get(model, {library, abi, least, {least[0] + 1}});
}

Advice how_to_downgrade(const Model& model, const Copy& copy, const Version& limit) {
  const auto floor = model.subject.floor_of(copy.library());
  return how_to_get(model,
                    {copy.library(), copy.abi, floor.empty() ? copy.abi.first(1) : floor, limit});
}

void add_wheel(Plan& plan, const Model& model, const std::string& name,
               const std::string& specifier, const Version& cuda) {
  add_install(plan, model, {Verb::install, name, specifier});
  const auto* site = own_site(model.examination);
  const auto library = library_in_wheel(name);
  const auto series = series_of_release(cuda);
  if (site == nullptr || !library || series.empty()) return;
  const auto& uses = model.uses;
  const auto use =
      std::ranges::find(uses, &(*library)->file, [](const Use& one) { return one.name.component; });
  auto abi = abi_in(series.front(), *library);
  if (abi.empty() && use != uses.end()) abi = use->name.abi;
  if (!abi.empty())
    add_files(plan, site->survey, site->path(folder_of_wheel(*library, cuda, site->survey.os)),
              *library, abi);
}

Advice how_to_reinstall(const Model& model, const Copy& copy) {
  auto& survey = model.examination.survey;
  const auto* package =
      model.examination.inventory.inspector.packages.owner(copy.library(), copy.real);
  if (package == nullptr) {
    if (copy.library()->ships == Ships::with_driver)
      return {"reinstall the NVIDIA driver", {Action::reinstall, "the driver"}};
    auto advice = how_to_install(model, copy.library(), copy.abi);
    advice.words = text("replace {} with a whole copy: {}", copy.path, advice.words);
    advice.remedy = {Action::reinstall, copy.path};
    return advice;
  }
  Plan plan;
  const Remedy remedy{Action::reinstall, package->name};
  if (package->installer == Installer::pip) {
    const auto* distribution = model.examination.distribution(normalised(package->name));
    if (distribution == nullptr ||
        !copy.real.starts_with(survey.files.resolve(distribution->site->folder).path))
      return {text("reinstall the wheel {}, in the environment that has it", package->name),
              remedy};
    add_reinstall(plan, *distribution);
  } else if (package->installer == Installer::conda) {
    auto prefix = survey.files.parent(copy.real);
    while (prefix != survey.files.parent(prefix) &&
           !survey.files.exists(survey.files.join(prefix, "conda-meta")))
      prefix = survey.files.parent(prefix);
    plan.packages = {{.verb = Verb::reinstall,
                      .name = package->name,
                      .manager = Manager::conda,
                      .folder = prefix}};
  } else {
    plan.packages = {{.verb = Verb::reinstall, .name = package->name, .manager = Manager::apt}};
  }
  add_files(plan, survey, survey.files.parent(copy.path), copy.library(), copy.abi);
  return {model, std::move(plan), remedy};
}

Advice how_to_get_from_driver(const Model& model, Library library) {
  if (model.examination.survey.os == Os::windows)
    return {"reinstall the NVIDIA driver", {Action::reinstall, "the driver"}};
  const auto setting = container_setting_for(library);
  return {text("start the container with {}; outside a container, install the driver's package "
               "that has it",
               setting),
          {Action::install, setting}};
}

Advice how_to_supply(const Model& model, const std::string& name, const std::string& importer) {
  const auto& survey = model.examination.survey;
  if (is_visual_cpp_runtime(name))
    return {"install Microsoft's Visual C++ Redistributable", {Action::install, "Visual C++"}};
  return {survey.os == Os::windows ? text("get the 64-bit {}, and put it in {}", name,
                                          quoted(survey.files.parent(importer), survey.os))
                                   : text("install the system package that has {}", name),
          {Action::install, name}};
}

}  // namespace gpushim::doctor
