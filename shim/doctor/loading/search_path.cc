#include "shim/doctor/loading/search_path.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/assumed.hpp"
#include "shim/doctor/causes.hpp"
#include "shim/doctor/diagnose.hpp"
#include "shim/doctor/loading/wanted.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// Adds the folder of each chosen file, unless the subject would get that file with no variable
/// set.
void add_folders(const Model& model, const Resolution& resolution, bool says_misses,
                 PathForTarget& path) {
  auto& survey = model.examination.survey;
  const std::array unaided{SearchStep{Via::ld_cache}, SearchStep{Via::default_directories},
                           SearchStep{Via::system_directory, survey.system_folders()}};
  for (const auto& entry : resolution.entries) {
    if (entry.miss && says_misses)
      add_once(path.problems, text("{}: {}", entry.file, describe(*entry.miss)));
    if (!entry.choice) continue;
    const auto is_its = [&](const Use& use) { return use.library() == entry.library; };
    const auto gets_it_unaided = [&](const Use& use) {
      const bool is_chosen =
          use.copy != nullptr && (use.copy->real == entry.choice->path ||
                                  std::ranges::count(entry.choice->parts, use.copy->real) > 0);
      return !is_its(use) || (is_chosen && !is_by_variable(use.link->via)) ||
             (use.copy == nullptr && use.name.component->role > Role::lazy);
    };
    const auto* own = model.use_of(entry.library);
    if (own != nullptr && own->copy != nullptr && own->copy->real != entry.choice->path &&
        own->link->via == Via::rpath)
      add_once(path.problems, text("{} gets {} through RPATH, which comes before LD_LIBRARY_PATH; "
                                   "`shimctl run` can give it {}",
                                   model.subject.title, own->copy->real, entry.choice->path));
    const auto systems = model.examination.inventory.system_loader.search(entry.file, unaided).path;
    const bool is_reached = std::ranges::any_of(model.uses, is_its)
                                ? std::ranges::all_of(model.uses, gets_it_unaided)
                                : survey.files.resolve(systems).path == entry.choice->path;
    if (is_reached) continue;
    add_once(path.folders, survey.files.parent(found_as(entry)));
    for (const auto& load : entry.choice->loads) {
      if (const auto folder = survey.files.parent(load.path);
          !parse_file_name(survey.files.name(load.path), survey.os) &&
          !survey.is_system_folder(folder))
        add_once(path.folders, folder);
    }
  }
}

}  // namespace

PathForTarget plan_path(Target target, const Version& release) {
  SharedResults results;
  choose_python(target, results);
  Examination examination(target.machine, target.host_settings, nullptr, results);
  auto models = models_of(target, examination);
  PathForTarget path;
  bool has_needs = false;
  for (const auto& model : models) {
    Query query{{}, release, model->cuda, Extent::to_the_winner};
    for (const auto& use : model->uses) {
      auto request = parse_request(wanted_name(*model, use)).value;
      if (!request || (use.library() == Library::driver && !model->elsewhere(*request).choice))
        continue;
      if (const auto floor = model->subject.floor_of(use.library()); !floor.empty())
        request->at_least = floor;
      add_once(query.requests, *request);
    }
    has_needs = has_needs || model->subject.is_certain || model->uses.size() > 1;
    if (query.requests.empty()) continue;
    auto machine = target.machine;
    machine.process.own_folders = own_folders_of(*model);
    add_folders(*model, resolve(machine, examination.settings, query), true, path);
  }
  if (!has_needs) {
    const Model any(examination, {});
    add_folders(any, resolve(target.machine, examination.settings, {{}, release}), false, path);
  }
  const char separator = target.machine.os == Os::windows ? ';' : ':';
  std::erase_if(path.folders, [&](const std::string& folder) {
    const bool cannot_be_listed =
        folder.find(separator) != std::string::npos || contains(folder, ";");
    if (cannot_be_listed)
      path.problems.push_back(text("{} cannot be an entry of a search path", folder));
    return cannot_be_listed;
  });

  target.machine = after_plan(std::move(target.machine), {.searched_first = path.folders});
  Examination afterwards(target.machine, target.host_settings, nullptr, results);
  const bool has_misses = !path.problems.empty();
  for (const auto& cause :
       has_needs && !has_misses ? find_causes(target, afterwards).found : std::vector<Ranked>{}) {
    if (cause.stage == Stage::library && cause.finding.severity == Severity::error)
      path.problems.push_back("even so, " + cause.finding.message);
  }
  return path;
}

}  // namespace gpushim::doctor
