#include "tools/shimctl/doctor/diagnose.hpp"

#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/doctor/needs/needs.hpp"
#include "tools/shimctl/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Findings of one severity are listed in this order.
enum class Stage : std::uint8_t { build, driver, device, library, setting };

struct Ranked {
  Finding finding;
  Stage stage;
  Library library = Library::driver;
};

void apply_first(std::span<const SceneRule> rules, const Scene& scene, Stage stage,
                 std::vector<Ranked>& found) {
  for (const auto rule : rules) {
    if (auto finding = rule(scene)) {
      found.push_back({std::move(*finding), stage});
      return;
    }
  }
}

/// A library gets one finding, and libraries that one remedy mends share theirs.
void judge_libraries(const Scene& scene, std::vector<Ranked>& found) {
  const auto start = std::ssize(found);
  for (const auto& use : scene.uses) {
    if (use.library() == Library::driver) continue;
    std::optional<Finding> finding;
    for (const auto rule : library_rules()) {
      if (!finding) finding = rule(scene, use);
    }
    if (!finding) continue;
    const auto earlier = std::find_if(found.begin() + start, found.end(), [&](const Ranked& other) {
      const bool is_same_library =
          other.library == use.library() && other.finding.severity <= finding->severity;
      return is_same_library ||
             (other.finding.fix == finding->fix && other.finding.severity <= finding->severity);
    });
    if (earlier == found.end()) {
      found.push_back({std::move(*finding), Stage::library, use.library()});
    } else if (earlier->library != use.library() && use.is_main() &&
               earlier->finding.severity == finding->severity) {
      auto& message = earlier->finding.message;
      message += (contains(message, ". The same goes for ") ? ", " : ". The same goes for ") +
                 use.link->name;
      // An older copy is often what drags in the parts of another install.
      if (finding->reason == Reason::mixed_install) earlier->finding.reason = finding->reason;
    }
  }
  // These mostly come with the others, and so with their remedy.
  const bool is_sound = std::none_of(found.begin() + start, found.end(), [](const Ranked& r) {
    return r.finding.severity == Severity::error;
  });
  if (auto finding = other_library_finding(scene); finding && is_sound)
    found.push_back({std::move(*finding), Stage::library});
}

std::vector<Ranked> judge(const Scene& scene) {
  std::vector<Ranked> found;
  apply_first(build_rules(), scene, Stage::build, found);
  if (!scene.subject.why_cpu_only.empty()) return found;
  if (!found.empty() && found.back().finding.severity == Severity::warning)
    found.back().stage = Stage::setting;
  for (auto& finding : package_findings(scene)) found.push_back({std::move(finding), Stage::build});
  const bool is_broken = std::ranges::any_of(
      found, [](const Ranked& r) { return r.finding.severity == Severity::error; });
  apply_first(driver_rules(), scene, Stage::driver, found);
  apply_first(device_rules(), scene, Stage::device, found);
  // With its packages broken, the missing libraries only follow from that.
  if (!is_broken) judge_libraries(scene, found);
  if (scene.subject.is_incidental) {
    for (auto& ranked : found) {
      if (ranked.stage == Stage::library)
        ranked.finding.severity = std::max(ranked.finding.severity, Severity::warning);
    }
  }
  return found;
}

/// With no program to ask about, what stops gpushim itself from using a library that is installed.
void judge_installs(const Scene& scene, std::vector<Ranked>& found) {
  Query query;
  query.gpus = scene.gpus;
  for (const auto& entry : resolve(scene.ward.machine, scene.ward.settings, query).entries) {
    auto finding = install_finding(scene, entry);
    if (!finding) continue;
    const auto reason = finding->reason;
    if (std::ranges::any_of(found, [&](const Ranked& r) { return r.finding.reason == reason; }))
      continue;
    found.push_back({std::move(*finding),
                     reason == Reason::driver_too_old ? Stage::driver : Stage::library,
                     entry.library});
  }
}

std::string interpreter_in(Survey& survey, const PythonEnvironment& python) {
  for (const auto* name : {"bin/python", "bin/python3", "python.exe", "Scripts/python.exe"}) {
    if (auto file = survey.files.join(python.prefix, name); survey.files.is_file(file)) return file;
  }
  return {};
}

/// A program that lies in site-packages may miss libraries that lie there too.
std::string site_around(const Files& files, std::string path) {
  while (path != files.parent(path) && !files.name(path).ends_with("-packages"))
    path = files.parent(path);
  return files.name(path).ends_with("-packages") ? path : "";
}

std::vector<Subject> subjects_of(const Patient& patient, Ward& ward) {
  auto& survey = ward.survey;
  const auto& target = patient.machine.process.executable;
  ward.python = python_environment(survey, target);
  for (const auto* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix(patient.machine.environment.get(variable));
    if (target.empty() && !ward.python && survey.files.is_directory(prefix))
      ward.python = python_environment(survey, prefix);
  }
  if (ward.python)
    ward.executable = survey.files.is_file(target) ? target : interpreter_in(survey, *ward.python);
  if (patient.release) {
    auto subject = subject_of_release(*patient.release, patient.version, survey.os);
    if (ward.python && subject.framework == "tensorflow" && subject.version >= Version{2, 14})
      subject.habits.added = Site(survey, *ward.python, {}).wheel_folders();
    return {subject};
  }
  if (ward.python) return read_environment(survey, *ward.python);
  if (target.empty()) return {};

  Subject subject;
  subject.title = target;
  if (survey.binary(target).is_library) {
    subject.binaries = {target};
    subject.habits.ignores_path = ends_with_any_case(target, ".pyd");
  } else {
    ward.executable = target;
  }
  if (auto site = site_around(survey.files, target); !site.empty())
    ward.wide_search.directories.push_back(std::move(site));
  // A program that was unpacked or built in place often has a lib beside it, or beside its bin.
  const auto folder = survey.files.parent(target);
  for (const auto& root : {folder, survey.files.parent(folder)}) {
    const auto lib = survey.files.join(root, "lib");
    if (survey.files.is_directory(lib) && !survey.is_system_folder(survey.files.resolve(lib).path))
      ward.wide_search.directories.push_back(lib);
  }
  return {subject};
}

/// A driver that is absent or broken does not count: it stops every release alike.
bool has_error_of_its_own(const std::vector<Ranked>& found) {
  return std::ranges::any_of(found, [](const Ranked& r) {
    return r.finding.reason == Reason::driver_too_old ||
           (r.stage != Stage::driver && r.finding.severity == Severity::error);
  });
}

/// The official releases that would find all their libraries here.
std::string working_releases(Ward& ward, const Subject& like) {
  std::vector<std::string> working;
  for (const auto& release : releases_of(like.framework)) {
    auto subject = subject_of_release(release, release.last, ward.survey.os);
    subject.habits = like.habits;
    auto found = judge(Scene(ward, subject));
    std::erase_if(found, [](const Ranked& r) {
      return r.stage == Stage::device && r.finding.reason != Reason::gpu_unsupported;
    });
    if (!has_error_of_its_own(found)) working.push_back(describe({release}));
  }
  return join(working, ", ");
}

void add_predictions(const Scene& scene, std::vector<Prediction>& libraries) {
  for (const auto& use : scene.uses) {
    const Prediction prediction{use.link->name, use.link->real, use.link->via};
    const bool is_known = std::ranges::any_of(libraries, [&](const auto& p) {
      return p.name == prediction.name && p.path == prediction.path;
    });
    if (!is_known && (use.copy != nullptr || use.name.component->role != Role::occasional))
      libraries.push_back(prediction);
  }
}

}  // namespace

Diagnosis diagnose(const Patient& patient, const Prober& prober) {
  Ward ward(patient.machine, prober);
  std::ranges::copy(patient.other_places, std::back_inserter(ward.wide_search.directories));
  auto subjects = subjects_of(patient, ward);
  const bool is_bare = subjects.empty();
  if (is_bare) subjects.emplace_back().title = "a CUDA program";

  Diagnosis diagnosis;
  std::vector<Ranked> found;
  for (auto& subject : subjects) {
    const Scene scene(ward, std::move(subject));
    auto mine = judge(scene);
    if (is_bare) judge_installs(scene, mine);
    if (diagnosis.facts.empty()) diagnosis.facts = facts_of(scene);
    const auto& title = scene.subject.title;
    if (!scene.subject.framework.empty()) {
      diagnosis.facts.push_back(
          {"Framework", scene.subject.cuda.empty() || !scene.subject.why_cpu_only.empty()
                            ? title
                            : text("{}, for CUDA {}", title, scene.subject.cuda.str())});
    } else if (!is_bare && scene.uses.size() == 1) {
      diagnosis.facts.push_back(
          {"Program",
           "links none of CUDA's libraries; it may hold the runtime, or open them itself"});
    }
    if (patient.release && has_error_of_its_own(mine)) {
      const auto working = working_releases(ward, scene.subject);
      diagnosis.facts.push_back(
          {"Would work", working.empty() ? "no release, as this machine is"
                                         : text("{} {}", scene.subject.framework, working)});
      const auto first = std::ranges::find(mine, Severity::error,
                                           [](const Ranked& r) { return r.finding.severity; });
      if (!working.empty())
        first->finding.fix +=
            text("; or use {} {}, whose libraries are here", scene.subject.framework, working);
    }
    if (scene.subject.why_cpu_only.empty()) add_predictions(scene, diagnosis.libraries);
    if (const auto* report = scene.driver_probe;
        report != nullptr && !why_unusable(*report, {}, scene.cuda, ward.machine.environment))
      diagnosis.saw_usable_gpu = true;
    std::ranges::move(mine, std::back_inserter(found));
  }
  for (auto& finding : setting_findings(ward))
    found.push_back({std::move(finding), Stage::setting});

  std::ranges::stable_sort(found, {}, [](const Ranked& r) {
    return std::tuple(r.finding.severity, r.stage, r.library);
  });
  for (auto& [finding, stage, library] : found) {
    // Several subjects can meet the same fault of the machine.
    const auto is_same = [&, &f = finding, s = stage](const Finding& other) {
      return other.reason == f.reason &&
             (other.message == f.message || (s != Stage::setting && other.fix == f.fix));
    };
    if (std::ranges::none_of(diagnosis.findings, is_same))
      diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

}  // namespace gpushim::doctor
