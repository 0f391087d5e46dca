#include "tools/shimctl/doctor/scene.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/choose/driver.hpp"
#include "loader/search/driver_host.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// conda's Python reaches its own lib by RPATH, and on Windows by code of its own.
Habits habits_in(Ward& ward, const Subject& subject) {
  auto habits = subject.habits;
  if (!ward.python || ward.python->conda_prefix.empty()) return habits;
  const auto folders = ward.survey.folders(Layout::conda, ward.python->conda_prefix);
  const auto is_unreadable = [&](const std::string& file) {
    return !ward.survey.binary(file).damage.empty();
  };
  const bool is_conda_python = ward.python->prefix == ward.python->conda_prefix;
  if (ward.survey.os == Os::windows ||
      (is_conda_python && (is_unreadable(ward.executable) || subject.binaries.empty()))) {
    std::ranges::copy(folders, std::back_inserter(habits.presumed));
  }
  return habits;
}

void load(LinkMap& map, const Subject& subject, Survey& survey) {
  int asker = map.links().empty() ? -1 : 0;
  const int program = asker;
  for (const auto& binary : subject.binaries) asker = map.open(binary, program);
  for (const auto& [library, abi] : subject.wants)
    map.open(file_name(main_component(library), abi, survey.os), asker);
  map.open_lazy_parts();
  // The runtime opens the driver, unless it is linked in or the subject does that first.
  const auto runtime = std::ranges::find_if(map.links(), [&](const Link& link) {
    return !link.path.empty() && is_name_of(main_component(Library::cudart), link.name, survey.os);
  });
  if (runtime != map.links().end() && subject.wants.empty())
    asker = static_cast<int>(runtime - map.links().begin());
  map.open(file_name(main_component(Library::driver), {1}, survey.os), asker);
}

/// The release that the names of the missing libraries belong to.
Version release_by_names(const std::vector<Use>& uses) {
  Version release;
  for (const auto& use : uses) {
    const auto series =
        use.is_main() ? series_with_abi(use.library(), use.name.abi) : std::vector<Series>{};
    if (use.name.abi.empty() || series.empty() || series.front()[0] != series.back()[0]) continue;
    release = std::max(release, series.size() == 1 ? compatibility_family(series.front())
                                                   : series.front().first(1));
  }
  return release;
}

}  // namespace

const std::string& found_as(const Entry& entry) {
  static const std::string none;
  const auto chosen = std::ranges::find(entry.attempts, true, &Attempt::chosen);
  return chosen != entry.attempts.end() ? chosen->path : none;
}

Ward::Ward(const Machine& examined, Prober prober)
    : machine(examined),
      settings(with_environment({}, examined)),
      wide_search(settings),
      candidates(examined, wide_search),
      survey(candidates.survey),
      prober_(std::move(prober)) {
  wide_search.pins.clear();
  wide_search.policy.reset();
  wide_search.cuda = {};
}

const Probe* Ward::probe_of(const std::string& path) {
  if (!prober_) return nullptr;
  const auto [slot, is_new] = probes_.try_emplace(path);
  if (is_new) slot->second = prober_(path);
  return &slot->second;
}

Scene::Scene(Ward& shared, Subject examined)
    : ward(shared),
      subject(std::move(examined)),
      map(ward.candidates, ward.executable, habits_in(ward, subject)) {
  load(map, subject, ward.survey);
  for (const auto& link : map.links()) {
    const auto name = parse_file_name(link.name, ward.survey.os);
    const auto is_same = [&](const Use& use) { return use.link->name == link.name; };
    if (!name || std::ranges::any_of(uses, is_same)) continue;
    uses.push_back({&link, *name,
                    link.path.empty()
                        ? nullptr
                        : &ward.candidates.inspector.inspect(*name->component, link.path)});
  }
  std::ranges::stable_sort(uses, {}, &Use::library);

  cuda = subject.cuda.empty() ? release_by_names(uses) : subject.cuda;
  if (const auto* runtime = sound_copy_of(Library::cudart);
      cuda.size() < 2 && runtime != nullptr && runtime->version.size() > 1)
    cuda = runtime->version.first(2);

  const auto* driver = sound_copy_of(Library::driver);
  if (driver != nullptr && !driver_mismatch(ward.survey, *driver))
    driver_probe = ward.probe_of(driver->real);
  if (driver_probe != nullptr) gpus = driver_probe->gpus;
  if (gpus.empty()) gpus = listed_gpus(ward.survey);
}

const Use* Scene::use_of(Library library) const {
  const auto use = std::ranges::find_if(
      uses, [&](const Use& u) { return u.name.component == &main_component(library); });
  return use == uses.end() ? nullptr : &*use;
}

const Copy* Scene::sound_copy_of(Library library) const {
  const auto* use = use_of(library);
  return use != nullptr && use->copy != nullptr && !use->copy->flaw ? use->copy : nullptr;
}

Entry Scene::elsewhere(Request request) const {
  // What the process has mapped says nothing about what else is on the disk.
  auto machine = ward.machine;
  machine.process.modules.clear();
  const bool needs_release = info(request.library).ships == Ships::alone;
  Query query{{request}, needs_release ? cuda : Version{}, cuda};
  query.gpus = gpus;
  return resolve(machine, ward.wide_search, query).entries.front();
}

bool Scene::is_asked_for_by_nvidia(const Link& link) const {
  return link.asker >= 0 && parse_file_name(map.at(link.asker).name, ward.survey.os).has_value();
}

std::string Scene::asker_of(const Link& link) const {
  return is_asked_for_by_nvidia(link) ? map.at(link.asker).real : subject.title;
}

}  // namespace gpushim::doctor
