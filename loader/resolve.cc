#include "loader/resolve.hpp"

#include <algorithm>

#include "loader/choose/release.hpp"
#include "loader/choose/set.hpp"
#include "loader/inventory/link_map.hpp"
#include "loader/search/driver_host.hpp"
#include "loader/text/lists.hpp"

namespace gpushim::loader {
namespace {

/// The shared places of a source, and those of the requested libraries.
std::vector<Place> places_of(Places& places, Source source, const std::vector<Request>& requests) {
  auto all = places.of(source);
  for (const auto& request : requests) {
    for (const auto& place : places.own(source, request.library)) {
      if (std::ranges::count(all, place.folder, &Place::folder) == 0) all.push_back(place);
    }
  }
  std::ranges::stable_sort(all, {}, &Place::rank);
  return all;
}

std::vector<PlaceTried> list_places(Inventory& inventory, const std::vector<Request>& requests) {
  auto& survey = inventory.survey;
  const auto is_of_interest = [&](std::string_view name) {
    return parse_file_name(name, survey.os) ||
           std::ranges::any_of(requests, [&](const Request& request) {
             return request.library->is_plain() &&
                    is_name_of(request.library->file, name, survey.os);
           });
  };
  std::vector<PlaceTried> tried;
  for (const auto source : inventory.search.places.policy()) {
    if (source == Source::system && !survey.ld_cache().empty()) {
      const auto count =
          std::ranges::count_if(survey.ld_cache(), is_of_interest, &CacheEntry::name);
      tried.push_back({{"/etc/ld.so.cache", source, 0}, static_cast<std::size_t>(count)});
    }
    for (auto& place : places_of(inventory.search.places, source, requests)) {
      const bool is_searched = place.holds != Place::Holds::nothing;
      const auto* names = is_searched ? survey.files.list(place.folder) : nullptr;
      if (is_searched && names == nullptr)
        place.note = Problem(Cause::cannot_be_listed, {.found = survey.why_unreadable()});
      const auto count = names != nullptr ? std::ranges::count_if(*names, is_of_interest) : 0;
      tried.push_back({std::move(place), static_cast<std::size_t>(count)});
    }
  }
  return tried;
}

/// A folder that gpushim was told to search always counts. Any other counts only after a miss.
std::vector<Problem> unread_folders(Inventory& inventory, const std::vector<Request>& requests,
                                    bool has_miss) {
  auto& survey = inventory.survey;
  std::vector<Problem> unread;
  for (const auto source : inventory.search.places.policy()) {
    if (source != Source::override &&
        (!has_miss || source == Source::system || source == Source::known))
      continue;
    for (const auto& place : places_of(inventory.search.places, source, requests)) {
      const bool is_unread = place.holds == Place::Holds::nothing
                                 ? place.note && place.note->cause == Cause::cannot_be_listed
                                 : survey.files.list(place.folder) == nullptr;
      if (!is_unread) continue;
      add_once(unread, Problem(Cause::folder_not_read,
                               {.file = place.folder, .found = survey.why_unreadable()}));
    }
  }
  return unread;
}

/// Set where the release could be too new for a GPU that this driver serves, and the files do not
/// say which GPU there is.
std::optional<Problem> doubt_about_gpus(const Resolution& resolution) {
  const auto& release = resolution.release;
  const auto& driver = resolution.driver.choice;
  if (!driver || !may_serve_older_gpus(driver->version, release)) return std::nullopt;
  const auto oldest = oldest_capability(release);
  const auto is_unknown = [](const Gpu& gpu) { return gpu.capability.empty(); };
  const auto is_supported = [&](const Gpu& gpu) { return gpu.capability >= oldest; };
  const auto& gpus = resolution.gpus;
  if (std::ranges::any_of(gpus, is_supported) ||
      (!gpus.empty() && std::ranges::none_of(gpus, is_unknown)))
    return std::nullopt;
  return Problem(Cause::capability_unknown,
                 {.needed = oldest.str(), .needed_by = release.first(1).str()});
}

std::vector<Request> requests_of(const Query& query) {
  auto requests = query.requests;
  if (requests.empty()) {
    for (const auto library : libraries()) requests.push_back({library});
  }
  for (const auto& stub : query.stubs.requests)
    std::ranges::replace(requests, Request{stub.library}, stub);
  return requests;
}

/// The runtime's own version where the set has one; else as much as the series says.
Version release_of(const std::vector<Entry>& entries, const Series& series) {
  for (const auto& entry : entries) {
    if (entry.library == Library::cudart && entry.choice) return entry.choice->version.first(2);
  }
  return compatibility_family(series);
}

/// A search that could not read every file proves nothing: the best copy may be among those.
void withdraw(Entry& entry, const std::string& shortage) {
  const Problem miss(Cause::short_while_searching, {.found = shortage});
  entry = {entry.library, entry.file, {}, miss, {}, {}};
}

}  // namespace

Resolution resolve(const Machine& machine, const Settings& settings, const Query& query) {
  SelectionState state(machine, settings, query);
  state.asked_release = query.release.empty() ? settings.cuda : query.release;
  Resolution resolution;
  resolution.policy = state.inventory.search.places.policy();

  // The driver comes first, as it limits which releases can run.
  Selector any_release(state, {});
  resolution.driver = choose_set(state, any_release, {{Library::driver}}).entries.front();
  if (resolution.driver.choice) state.driver = resolution.driver.choice->version;

  const auto requests = requests_of(query);
  const bool needs_release = std::ranges::any_of(
      requests, [](const Request& request) { return request.library->follows_a_release(); });
  if (needs_release) {
    state.gpus = query.gpus.empty() ? listed_gpus(state.inventory.survey) : query.gpus;
    resolution.gpus = state.gpus;
  }
  const bool is_listing = query.requests.empty();
  auto selector = needs_release ? choose_release(state, requests, is_listing) : any_release;
  auto set = choose_set(state, selector, requests);
  resolution.entries = std::move(set.entries);
  resolution.release = release_of(resolution.entries, selector.series());

  const bool has_miss = set.files.size() < resolution.entries.size();
  resolution.unread_folders = unread_folders(state.inventory, requests, has_miss);
  if (query.wants_remarks) {
    if (auto doubt = doubt_about_gpus(resolution)) resolution.remarks.push_back(std::move(*doubt));
    // A listing is no set that one process would hold.
    for (auto& fault : is_listing ? std::vector<Fault>{} : state.judge.faults_of(set.files)) {
      if (fault.weight == Weight::remark) resolution.remarks.push_back(std::move(fault.problem));
    }
  }
  if (query.extent == Extent::every_place)
    resolution.places = list_places(state.inventory, requests);
  if (const auto shortage = machine.file_system->shortage(); !shortage.empty()) {
    withdraw(resolution.driver, shortage);
    for (auto& entry : resolution.entries) withdraw(entry, shortage);
    resolution.unread_folders.clear();
  }
  return resolution;
}

Resolution resolve_for_stubs(Machine machine, const Settings& settings, const std::string& host,
                             const LinkedStubs& stubs) {
  machine.process.embedder = host;
  return resolve(machine, settings, {.requests = stubs.requests, .stubs = stubs});
}

void ask_as_its_stubs(Machine& machine, const Settings& settings, Query& query) {
  Inventory inventory(machine, settings);
  const LinkMap map(inventory, machine.process.executable, {});
  query.stubs = map.stubs();
  machine.process.embedder = map.host_of_stubs();
}

}  // namespace gpushim::loader
