#include "shim/doctor/trace/attempts.hpp"

#include <algorithm>
#include <utility>

#include "loader/inventory/link_map.hpp"
#include "loader/machine/path.hpp"
#include "loader/resolve.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Result = LoadAttempt::Result;

/// A load ends at its first failed search, which is also the failure of whatever led to that.
/// Returns false if every search succeeded.
bool blame_importers(std::vector<LoadAttempt>& load) {
  const auto& last = load.back();
  if (!last.path.empty() && !last.problem) return false;
  auto cause = last.problem
                   ? Problem(Cause::dependency_unusable, {.file = last.name}, *last.problem)
                   : Problem(Cause::dependency_missing, {.needed = last.name});
  const auto problem = Problem(Cause::needs, {}, std::move(cause)).as(Reason::missing_dependency);
  auto asker = last.asker;
  for (auto i = load.size() - 1; i-- > 0;) {
    if (load[i].result != Result::opened || load[i].found != asker) continue;
    load[i].problem = problem;
    asker = load[i].asker;
  }
  return true;
}

/// All was found, so most likely a version of a symbol is missing.
void blame_all(std::vector<LoadAttempt>& load, Inventory& inventory) {
  Judge judge(inventory);
  for (auto& attempt : load) {
    if (attempt.component == nullptr || attempt.result != Result::opened) continue;
    const auto& copy = inventory.inspector.inspect(*attempt.component, attempt.found);
    attempt.problem = copy.flaw ? copy.flaw : judge.dependencies(copy).problem;
    if (!attempt.problem) attempt.problem = Problem(Cause::load_unfinished);
  }
}

}  // namespace

void AttemptLog::add(const Event& event) {
  auto& process = processes_[event.process];
  auto& load = process.load;
  // A process that was forked has not been seen to start.
  if (process.image == 0) process.image = ++images_;
  switch (event.kind) {
    case Event::Kind::started:
      // In the middle of a load, it is the module that has started the program again, for more TLS.
      if (!load.empty() && load.back().mapped.empty()) conclude(event.process, process, false);
      process = {++images_, event.absolute(event.file), {}, false, {}};
      ++programs;
      look_for_stubs(process.program, event.process, process);
      break;
    case Event::Kind::asked:
      if (load.size() == 1 && load.front().mapped.empty()) conclude(event.process, process, false);
      load.push_back({event.file, event.absolute(event.asker)});
      break;
    case Event::Kind::tried:
      if (!load.empty()) load.back().tries.emplace_back(event.absolute(event.file), event.via);
      break;
    case Event::Kind::mapped:
      if (!load.empty()) load.back().mapped = event.absolute(event.file);
      [[fallthrough]];
    case Event::Kind::passed:
      look_for_stubs(event.absolute(event.file), event.process, process);
      break;
    case Event::Kind::unmapped: unmap(process, event.absolute(event.file)); break;
    case Event::Kind::settled: conclude(event.process, process, true); break;
  }
}

void AttemptLog::unmap(Process& process, const std::string& file) {
  const auto takes_part = [&](const Search& search) {
    return search.mapped == file || (search.asker == file && search.mapped.empty());
  };
  if (std::ranges::any_of(process.load, takes_part)) {
    process.is_undone = true;
    return;
  }
  const auto real = Files(*machine_.file_system, machine_.os).resolve(file).path;
  std::erase_if(process.held, [&](const Module& module) { return module.path == real; });
  for (auto& attempt : attempts) {
    if (attempt.image == process.image && attempt.result == Result::opened &&
        attempt.path == real && !std::exchange(attempt.is_unloaded, true))
      on_attempt_(attempt, News::unloaded);
  }
}

void AttemptLog::conclude_exhausted() {
  Files files(*machine_.file_system, machine_.os);
  for (auto& [id, process] : processes_) {
    if (process.load.empty()) continue;
    const auto& search = process.load.back();
    if (!search.mapped.empty() || search.tries.empty()) continue;
    const auto& [file, via] = search.tries.back();
    const bool is_last_resort = via == Via::default_directories || via == Via::full_path;
    if (is_last_resort && !files.exists(file)) conclude(id, process, false);
  }
}

void AttemptLog::conclude_all() {
  for (auto& [id, process] : processes_) conclude(id, process, false);
  for (const auto& host : hosts_) add_misses_of_stubs(host);
}

/// What the search itself shows, whatever became of the load.
LoadAttempt AttemptLog::describe(const Search& search, Survey& survey) {
  auto& files = survey.files;
  LoadAttempt attempt;
  attempt.name = search.name;
  attempt.asker = search.asker;
  if (const auto name = parse_file_name(files.name(search.name), machine_.os))
    attempt.component = name->component;
  for (const auto& [file, via] : search.tries) {
    const auto& folder = files.resolve(files.parent(file));
    const bool is_named = via == Via::ld_cache || via == Via::default_directories;
    const auto place = is_named ? name_of(via) : std::string_view(folder.path);
    if (via != Via::full_path && (is_named || folder.kind == Kind::directory) &&
        std::ranges::count(attempt.searched, place) == 0)
      attempt.searched.emplace_back(place);
  }
  if (search.tries.empty()) return attempt;
  const auto& [tried, via] = search.tries.back();
  // A file that was mapped may have gone since, or be one that only that process can see.
  if (search.mapped.empty() && !files.exists(tried)) return attempt;
  attempt.found = search.mapped.empty() ? tried : search.mapped;
  attempt.via = via == Via::rpath && survey.binary(search.asker).runpath ? Via::runpath : via;
  attempt.path = files.is_file(attempt.found) ? files.resolve(attempt.found).path : attempt.found;
  attempt.result = search.mapped.empty() ? Result::seen : Result::opened;
  if (search.mapped.empty()) attempt.problem = load_problem(survey.binary(attempt.found), machine_);
  return attempt;
}

void AttemptLog::explain_absence(LoadAttempt& attempt, const Process& process) {
  auto machine = machine_;
  machine.process.executable = process.program;
  machine.process.modules = process.held;
  auto& searched = attempt.searched;
  // ld.so says nothing of a cache that lacks the name.
  if (!searched.empty() && std::ranges::count(searched, name_of(Via::ld_cache)) == 0)
    searched.emplace(std::ranges::find(searched, name_of(Via::default_directories)),
                     name_of(Via::ld_cache));
  Particulars where;
  for (const auto& folder : searched) where.places.push_back({folder});
  attempt.problem = Problem(Cause::not_in_places, where);

  const auto request = parse_request(attempt.name).value.value_or(Request{});
  const auto entry =
      resolve(machine, settings_, {{request}, {}, {}, Extent::to_the_winner}).entries.front();
  if (entry.miss) attempt.problem = Problem(Cause::not_in_places_because, where, *entry.miss);
  if (!entry.choice) return;
  Inventory inventory(machine, settings_);
  const Copy* copy = &inventory.inspector.inspect(entry.library->file, entry.choice->path);
  if (request.part != nullptr) copy = inventory.own_part(*copy, *request.part);
  if (copy == nullptr) return;
  if (!entry.library->is_plain()) attempt.elsewhere = copy->real;
  attempt.problem = Problem(Cause::not_in_places_because, where,
                            Problem(Cause::only_elsewhere, {.file = copy->real}));
}

void AttemptLog::conclude(int id, Process& process, bool has_settled) {
  const auto searches = std::exchange(process.load, {});
  const bool has_failed = std::exchange(process.is_undone, false) || !has_settled;
  if (searches.empty()) return;
  Inventory inventory(machine_, settings_);
  std::vector<LoadAttempt> load;
  load.reserve(searches.size());
  for (const auto& search : searches) load.push_back(describe(search, inventory.survey));
  const auto is_blamed = [](const LoadAttempt& one) {
    return one.component != nullptr && one.problem;
  };
  if (has_failed && !blame_importers(load)) {
    blame_all(load, inventory);
  } else if (has_failed && load.back().component == nullptr &&
             std::ranges::count(inventory.survey.binary(load.back().asker).imports,
                                load.back().name) > 0 &&
             std::ranges::none_of(load, is_blamed)) {
    // No attempt names the file that the load failed for want of, so it gets one of its own.
    if (const auto library = parse_library(load.back().name).value)
      load.back().component = &(*library)->file;
  }

  const auto first_new = attempts.size();
  for (auto& attempt : load) {
    attempt.process = id;
    if (attempt.component != nullptr) record(std::move(attempt), process, inventory);
  }
  judge(process, first_new, inventory);
  for (const auto& attempt : std::span(attempts).subspan(first_new))
    on_attempt_(attempt, News::made);
}

void AttemptLog::record(LoadAttempt attempt, Process& process, Inventory& inventory) {
  const auto file = inventory.survey.files.name(attempt.name);
  // cuDNN 9 tries each of its parts under two longer names first, as a matter of course.
  const auto name = parse_file_name(file, machine_.os);
  const bool is_longer_name = name && attempt.component->role != Role::main &&
                              attempt.component->suffix != Suffix::version &&
                              !name->version.empty();
  if (is_longer_name && attempt.path.empty()) return;
  attempt.image = process.image;
  const auto is_repeat = [&](const LoadAttempt& other) {
    return other.image == attempt.image && other.path == attempt.path &&
           (other.name == attempt.name || attempt.result == Result::seen) &&
           (other.result == attempt.result || attempt.result != Result::opened);
  };
  if (attempt.problem) attempt.result = Result::failed;
  if (std::ranges::any_of(attempts, is_repeat)) return;
  if (attempt.path.empty()) {
    explain_absence(attempt, process);
  } else if (attempt.problem) {
    attempt.problem = Problem(Cause::in_file, {.file = attempt.path}, *attempt.problem);
  } else {
    attempt.version = inventory.inspector.inspect(*attempt.component, attempt.found).version;
    if (attempt.result == Result::opened) process.held.push_back({attempt.path, std::string(file)});
  }
  attempts.push_back(std::move(attempt));
}

/// A file may load, and the program be none the better for it.
void AttemptLog::judge(const Process& process, std::size_t first_new, Inventory& inventory) {
  std::vector<const Copy*> files;
  std::map<const Copy*, std::size_t> index_of;
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    auto& attempt = attempts[index];
    if (attempt.image != process.image || attempt.result == Result::failed || attempt.is_unloaded ||
        !inventory.survey.files.is_file(attempt.found))
      continue;
    const Copy& copy = inventory.inspector.inspect(*attempt.component, attempt.found);
    if (attempt.result == Result::seen) {
      attempt.problem = copy.flaw;
    } else if (index_of.emplace(&copy, index).second) {
      files.push_back(&copy);
    }
  }
  for (auto& [problem, weight, file, other, part] : Judge(inventory).faults_of(files)) {
    if (problem.cause == Cause::two_installs) {
      auto& paths = inventory.survey.files;
      const auto is_known = [&, a = file, b = other](const auto& pair) {
        return paths.parent(pair.first) == paths.parent(a->real) &&
               paths.parent(pair.second) == paths.parent(b->real);
      };
      if (std::ranges::none_of(mixed, is_known)) mixed.emplace_back(file->real, other->real);
      continue;
    }
    const auto index = index_of.at(file);
    auto& attempt = attempts[index];
    // It has loaded, so the process has a glibc that suits it, whatever this machine's is.
    if (attempt.problem || problem.reason == Reason::wrong_platform) continue;
    attempt.is_unusable = weight == Weight::fatal && problem.cause != Cause::drop_in;
    attempt.problem = std::move(problem);
    if (index < first_new) on_attempt_(attempt, News::faulted);
  }
}

void AttemptLog::look_for_stubs(const std::string& module, int id, const Process& process) {
  if (stubs_in(survey_.binary(module)).empty() ||
      std::ranges::count(hosts_, module, &Host::module) > 0)
    return;
  hosts_.push_back({module, process.program, id, process.image});
}

/// A stub that finds nothing usable asks ld.so for nothing, so its search is made again here.
void AttemptLog::add_misses_of_stubs(const Host& host) {
  LinkedStubs stubs;
  for (const auto& stub : stubs_in(survey_.binary(host.module))) stubs.add(stub);
  std::erase_if(stubs.requests, [&](const Request& request) {
    return std::ranges::any_of(attempts, [&](const LoadAttempt& attempt) {
      return attempt.component == &request.library->file &&
             (attempt.result == Result::opened || attempt.image == host.image) &&
             request.admits_abi(parse_request(attempt.name).value.value_or(Request{}).abi);
    });
  });
  if (stubs.requests.empty()) return;
  auto machine = machine_;
  machine.process.executable = host.program;
  for (const auto& entry : resolve_for_stubs(machine, settings_, host.module, stubs).entries) {
    if (!entry.miss) continue;
    auto& attempt = attempts.emplace_back();
    attempt.process = host.process;
    attempt.image = host.image;
    attempt.name = entry.file;
    attempt.asker = host.module;
    attempt.component = &entry.library->file;
    attempt.problem = entry.miss;
    on_attempt_(attempt, News::foreseen);
  }
}

}  // namespace gpushim::doctor
