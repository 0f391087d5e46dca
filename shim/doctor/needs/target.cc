// From a target to its subjects.
#include <algorithm>

#include "shim/doctor/needs/needs.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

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

void look_around(Examination& examination, const std::string& program) {
  auto& survey = examination.survey;
  auto& places = examination.wide_search.directories;
  if (auto site = site_around(survey.files, program); !site.empty())
    places.push_back(std::move(site));
  // A program that was unpacked or built in place often has a lib beside it, or beside its bin.
  const auto folder = survey.files.parent(program);
  for (const auto& root : {folder, survey.files.parent(folder)}) {
    const auto lib = survey.files.join(root, "lib");
    if (survey.files.is_directory(lib) && !survey.is_system_folder(survey.files.resolve(lib).path))
      places.push_back(lib);
  }
}

/// A run shows which of the packages count, and has needs of its own.
void apply(const Observation& observed, std::vector<Subject>& subjects, bool is_python) {
  if (is_python && observed.modules) {
    const auto was_used = [&](const std::string& module) {
      return observed.modules->contains(module);
    };
    std::erase_if(subjects, [&](const Subject& subject) {
      return std::ranges::none_of(subject.modules, was_used);
    });
    // A CPU build is beside the point only while something else that the command used is for the
    // GPU.
    if (std::ranges::all_of(subjects, &Subject::is_cpu_only) && observed.asked.empty()) {
      for (auto& subject : subjects) subject.gravest = Severity::error;
    }
  }
  // What it really asked for takes the place of what its strings suggest.
  for (auto& subject : subjects) {
    if (observed.modules)
      std::erase_if(subject.named, [](const NamedByEvidence& named) { return named.is_guess; });
  }
  if (observed.asked.empty()) return;
  auto& command = subjects.emplace_back();
  command.title = observed.title;
  command.named = observed.asked;
  command.is_judged_by_names_alone = true;
}

}  // namespace

std::vector<Subject> read_target(const Target& target, Examination& examination) {
  auto& survey = examination.survey;
  const auto& program = target.machine.process.executable;
  std::ranges::copy(target.other_places, std::back_inserter(examination.wide_search.directories));
  if (auto python = python_environment(survey, program)) {
    examination.executable =
        survey.files.is_file(program) ? program : interpreter_in(survey, *python);
    examination.installed.emplace(survey, std::move(*python), examination.results.records);
  }
  std::vector<Subject> subjects;
  if (target.release) {
    auto& subject =
        subjects.emplace_back(subject_of_release(*target.release, target.version, survey.os));
    const auto* installed = examination.installed ? &*examination.installed : nullptr;
    if (installed != nullptr && !installed->sites.empty() && subject.framework == "tensorflow" &&
        subject.version >= Version{2, 14})
      subject.search_order.added = installed->sites.front().wheel_folders();
  } else if (examination.installed) {
    subjects = read_environment(examination);
  } else if (!program.empty()) {
    look_around(examination, program);
    subjects.push_back(read_program(examination, program));
  }
  if (target.observed) apply(*target.observed, subjects, examination.installed.has_value());
  return subjects;
}

}  // namespace gpushim::doctor
