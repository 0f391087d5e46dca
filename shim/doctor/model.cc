#include "shim/doctor/model.hpp"

#include <algorithm>
#include <set>

#include "loader/catalog/releases.hpp"
#include "loader/judge/driver.hpp"
#include "loader/search/driver_host.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// conda's Python reaches its own lib by RPATH, and on Windows by code of its own.
SearchOrder search_order_of(Examination& examination, const Subject& subject) {
  auto search_order = subject.search_order;
  const auto* python = examination.python();
  if (python == nullptr || python->conda_prefix.empty()) return search_order;
  const auto folders = examination.survey.folders(Layout::conda, python->conda_prefix);
  const auto is_unreadable = [&](const std::string& file) {
    return examination.survey.binary(file).damage.has_value();
  };
  const bool is_conda_python = python->prefix == python->conda_prefix;
  if (examination.survey.os == Os::windows ||
      (is_conda_python && (is_unreadable(examination.executable) || subject.binaries.empty()))) {
    std::ranges::copy(folders, std::back_inserter(search_order.presumed));
  }
  return search_order;
}

/// The release that the names of the missing libraries belong to.
Version release_by_names(const std::vector<Use>& uses) {
  Version release;
  for (const auto& use : uses) {
    const auto series =
        use.is_main() ? series_with_abi(use.library(), use.name.abi) : std::vector<Series>{};
    if (use.name.abi.empty() || only_major(series).empty()) continue;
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

Model::Model(Examination& shared, Subject examined)
    : examination(shared),
      subject(std::move(examined)),
      map(examination.inventory, examination.executable, search_order_of(examination, subject)) {
  load();
  for (int index = 0; index < std::ssize(map.links()); ++index) {
    const auto& link = map.at(index);
    const auto name = parse_file_name(link.name, examination.survey.os);
    if (!name) continue;
    const auto evidence = evidence_.find(index);
    const Use use{&link, *name,
                  link.path.empty()
                      ? nullptr
                      : &examination.inventory.inspector.inspect(*name->component, link.path),
                  evidence == evidence_.end() ? nullptr : evidence->second, is_own(link)};
    const auto is_same = [&](const Use& other) { return other.link->name == link.name; };
    // Whatever else has a preloaded file's name, those who ask by that name get the preloaded one.
    if (link.is_preloaded) std::erase_if(uses, is_same);
    if (std::ranges::any_of(uses, is_same)) continue;
    // The driver that counts is the first of the uses, whichever of its names that has.
    uses.insert(index == driver_link_ && link.name.ends_with(".so") ? uses.begin() : uses.end(),
                use);
  }
  std::ranges::stable_sort(uses, {}, &Use::library);

  // What the subject imports itself counts first: a wrong build asks for the wrong release's names.
  auto own_uses = uses;
  std::erase_if(own_uses, [&](const Use& use) {
    return is_asked_for_by_nvidia(*use.link) &&
           std::ranges::count(subject.binaries, map.at(use.link->asker).path) == 0;
  });
  cuda = subject.cuda;
  if (cuda.empty()) cuda = std::max(release_by_names(own_uses), compatibility_family(stubs.cuda));
  if (cuda.empty()) cuda = release_by_names(uses);
  if (const auto* runtime = sound_copy_of(Library::cudart);
      cuda.size() < 2 && runtime != nullptr && runtime->version.size() > 1)
    cuda = runtime->version.first(2);

  std::vector<const Copy*> files;
  for (const auto& use : uses) {
    if (use.copy != nullptr) files.push_back(use.copy);
  }
  faults = examination.judge.faults_of(files, cuda);

  const auto* driver = sound_copy_of(Library::driver);
  if (driver != nullptr && !driver_mismatch(examination.survey, *driver))
    driver_probe = examination.probe_of(driver->real);
  auto& results = examination.results;
  if (driver_probe != nullptr && results.gpus.empty()) results.gpus = driver_probe->gpus;
  if (driver_probe != nullptr && results.driver_runs.empty())
    results.driver_runs = driver_probe->version;
  gpus = driver_probe != nullptr ? driver_probe->gpus : results.gpus;
  if (gpus.empty()) gpus = listed_gpus(examination.survey);
  if (driver != nullptr && !driver->version.empty())
    driver_runs = newest_cuda_for(driver->version, examination.survey.os);
  if (const auto& probed = driver_probe != nullptr ? driver_probe->version : results.driver_runs;
      !probed.empty() && (driver_runs.empty() || driver_probe != nullptr))
    driver_runs = compatibility_family(probed);
}

void Model::load() {
  auto& survey = examination.survey;
  int asker = map.program();
  const int program = asker;
  if (subject.extends) {
    for (const auto& binary : subject.extends->binaries) map.open(binary, program);
    first_own_link_ = map.links().size();
  }
  for (const auto& binary : subject.binaries) asker = map.open(binary, program);
  for (const auto& [library, abi] : subject.opens)
    map.open(file_name(library->file, abi, survey.os), asker);
  for (const auto& named : subject.named) open_named(named);
  open_for_stubs();
  map.open_lazy_parts();
  // The runtime opens the driver, unless it is linked in or the subject does that first.
  const auto runtime = std::ranges::find_if(map.links(), [&](const MapEntry& link) {
    return !link.path.empty() && is_name_of(Library::cudart->file, link.name, survey.os);
  });
  if (runtime != map.links().end() && subject.opens.empty())
    asker = static_cast<int>(runtime - map.links().begin());
  open_driver(asker);
}

void Model::open_driver(int asker) {
  const auto& machine = examination.machine;
  auto name = file_name(Library::driver->file, {1}, machine.os);
  if (const auto unversioned = file_name(Library::driver->file, {}, machine.os);
      subject.facts->tries_unversioned_driver && map.would_find(unversioned, asker))
    name = unversioned;
  if (const auto file = machine.environment.get(subject.facts->driver_variable);
      is_name_of(Library::driver->file, examination.survey.files.name(file), machine.os))
    name = file;
  driver_link_ = map.open(name, asker);
}

/// Of several names, the first that is found. Failing that, one that is at least installed.
void Model::open_named(const NamedByEvidence& named) {
  const int program = map.program();
  const auto& real = examination.survey.files.resolve(named.asker).path;
  auto asker =
      static_cast<int>(std::ranges::find(map.links(), real, &MapEntry::real) - map.links().begin());
  if (named.asker.empty() || asker == std::ssize(map.links()))
    asker =
        examination.survey.files.is_file(named.asker) ? map.open(named.asker, program) : program;
  auto name = std::ranges::find_if(named.names,
                                   [&](const auto& one) { return map.would_find(one, asker); });
  if (name == named.names.end() && named.names.size() > 1) {
    name = std::ranges::find_if(named.names, [&](const std::string& one) {
      const auto request = parse_request(one).value;
      return request && !request->abi.empty() && elsewhere(*request).choice;
    });
  }
  const auto count = std::ssize(map.links());
  const int opened = map.open(name == named.names.end() ? named.names.front() : *name, asker);
  // What it brings along is no more certain to be needed than it is.
  for (auto index = static_cast<int>(count); index < std::ssize(map.links()); ++index)
    evidence_[index] = &named;
  if (!subject.is_judged_by_names_alone) return;
  for (int index = 0; index < std::ssize(map.links()); ++index) {
    if (map.at(index).name == map.at(opened).name) evidence_.try_emplace(index, &named);
  }
}

/// A library's parts belong to whoever asked for the library.
bool Model::is_own(const MapEntry& link) const {
  const auto* first = &link;
  while (is_asked_for_by_nvidia(*first)) first = &map.at(first->asker);
  return static_cast<std::size_t>(first - map.links().data()) >= first_own_link_;
}

/// A stub does not ask the system's loader. It searches as gpushim does, from its own module.
void Model::open_for_stubs() {
  stubs = map.stubs();
  if (stubs.requests.empty()) return;
  const auto resolution =
      resolve_for_stubs(examination.machine, examination.settings, map.host_of_stubs(), stubs);
  stub_entries = resolution.entries;
  std::set<const Entry*> opened;
  const auto open = [&](const auto& self, const Entry& entry) -> void {
    if (!entry.choice || !opened.insert(&entry).second) return;
    for (const auto need : entry.choice->needs) self(self, stub_entries[need]);
    for (const auto& step : entry.choice->loads) map.open_for_stub(step.path);
  };
  open(open, resolution.driver);
  for (const auto& entry : stub_entries) open(open, entry);
}

const Fault* Model::fault_where(const std::function<bool(const Fault&)>& condition) const {
  const auto fault = std::ranges::find_if(faults, condition);
  return fault == faults.end() ? nullptr : &*fault;
}

const Use* Model::use_of(Library library) const {
  const auto use =
      std::ranges::find_if(uses, [&](const Use& u) { return u.name.component == &library->file; });
  return use == uses.end() ? nullptr : &*use;
}

const Copy* Model::sound_copy_of(Library library) const {
  const auto* use = use_of(library);
  return use != nullptr && use->copy != nullptr && !use->copy->flaw ? use->copy : nullptr;
}

Entry Model::elsewhere(Request request) const {
  for (const auto& made : examination.wide_searches) {
    if (made.request == request && made.cuda == cuda &&
        std::ranges::equal(made.gpus, gpus, {}, &Gpu::capability, &Gpu::capability))
      return made.answer;
  }
  // What the process has mapped says nothing about what else is on the disk.
  auto machine = examination.machine;
  machine.process.modules.clear();
  // A name that several majors share, as libcufft.so.10, does not say which is meant.
  const auto sharing = series_with_abi(request.library, request.abi);
  const bool is_shared = !sharing.empty() && sharing.front()[0] > sharing.back()[0] &&
                         cuda[0] <= sharing.front()[0] && cuda[0] >= sharing.back()[0];
  const bool needs_release = request.library->ships == Ships::alone || is_shared;
  Query query{{request}, needs_release ? cuda : Version{}, cuda};
  query.gpus = gpus;
  auto answer = resolve(machine, examination.wide_search, query).entries.front();
  examination.wide_searches.push_back({std::move(request), cuda, gpus, answer});
  return answer;
}

bool Model::is_asked_for_by_nvidia(const MapEntry& link) const {
  return link.asker >= 0 &&
         parse_file_name(map.at(link.asker).name, examination.survey.os).has_value();
}

std::string Model::asker_of(const MapEntry& link) const {
  return is_asked_for_by_nvidia(link) ? map.at(link.asker).real : subject.title;
}

}  // namespace gpushim::doctor
