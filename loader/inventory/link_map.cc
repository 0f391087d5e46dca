#include "loader/inventory/link_map.hpp"

#include <algorithm>

#include "loader/machine/path.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {

namespace {

constexpr std::size_t most_links = 10000, largest_preload_file = 65536;

}  // namespace

LinkMap::LinkMap(Inventory& inventory, const std::string& executable, SearchOrder search_order)
    : inventory_(&inventory),
      survey_(&inventory.survey),
      search_order_(std::move(search_order)),
      executable_(survey_->files.resolve(executable).path) {
  const int program = survey_->files.is_file(executable_) ? add(executable_, -1, true) : -1;
  for (const auto& module : survey_->machine.process.modules) {
    auto& link = links_[static_cast<std::size_t>(add(module.path, program, true))];
    link.via = Via::mapped;
    link.name = survey_->binary(module.path).own_name.empty()
                    ? module.name
                    : survey_->binary(module.path).own_name;
  }
  if (survey_->os == Os::gnu_linux) preload(program);
  load_dependencies();
}

void LinkMap::preload(int program) {
  const auto list = std::string(survey_->machine.environment.get("LD_PRELOAD")) + ' ' +
                    survey_->files.read("/etc/ld.so.preload", largest_preload_file);
  for (const auto name : words(list, ": \t\n")) {
    const auto index = static_cast<std::size_t>(add(std::string(name), program, false));
    links_[index].is_preloaded = true;
    // ld.so goes on without one that it does not find.
    if (links_[index].path.empty()) links_.pop_back();
  }
}

int LinkMap::open(const std::string& name, int asker) {
  const int index = add(name, asker, true);
  load_dependencies();
  return index;
}

bool LinkMap::would_find(const std::string& name, int asker) {
  return loaded(name) >= 0 || !search(name, asker, true).path.empty();
}

void LinkMap::open_for_stub(const std::string& path) {
  const auto count = links_.size();
  add(path, program(), true);
  if (links_.size() > count) {
    // On Windows, what a DLL imports is looked for beside it only while `via` says so.
    load_dependencies();
    auto& link = links_[count];
    link.via = Via::stub;
    if (const auto& name = survey_->binary(path).own_name;
        survey_->os == Os::gnu_linux && !name.empty())
      link.name = name;
  }
}

void LinkMap::remember(const std::string& name, int index) {
  names_.insert_or_assign(survey_->os == Os::windows ? lower(name) : name, index);
}

/// One file may answer to the name of another library, as a hook with the driver's SONAME does.
/// That name then gets an entry of its own.
int LinkMap::under_name(int index, const std::string& name, int asker, bool is_opened) {
  const auto asked = parse_file_name(name, survey_->os);
  if (!asked || is_name_of(*asked->component, at(index).name, survey_->os)) return index;
  auto link = at(index);
  link.name = name;
  link.asker = asker;
  link.is_opened = is_opened;
  links_.push_back(std::move(link));
  index = static_cast<int>(links_.size() - 1);
  remember(name, index);
  return index;
}

int LinkMap::loaded(const std::string& name) const {
  const auto known = names_.find(survey_->os == Os::windows ? lower(name) : name);
  return known == names_.end() ? -1 : known->second;
}

int LinkMap::add(const std::string& written, int asker, bool is_opened) {
  const auto name =
      asker < 0 ? written
                : with_tokens_filled(*survey_, written, survey_->files.parent(at(asker).path));
  if (const int known = loaded(name); known >= 0) return under_name(known, name, asker, is_opened);
  auto link = search(name, asker, is_opened);
  link.real = survey_->files.resolve(link.path).path;
  auto index =
      static_cast<int>(std::ranges::find(links_, link.real, &MapEntry::real) - links_.begin());
  if (link.path.empty() || index == std::ssize(links_)) {
    index = static_cast<int>(links_.size());
    links_.push_back(link);
  }
  // A name that was not found may yet be found for another asker.
  if (link.path.empty()) return index;
  // ld.so knows a library by its SONAME too, and Windows by its file's name.
  const auto other_name = survey_->os == Os::windows ? std::string(survey_->files.name(link.path))
                                                     : survey_->binary(link.path).own_name;
  for (const auto& known_as : {name, other_name}) {
    if (loaded(known_as) < 0) remember(known_as, index);
  }
  return under_name(index, name, asker, is_opened);
}

/// Breadth first, as ld.so goes.
void LinkMap::load_dependencies() {
  for (; scanned_ < links_.size() && links_.size() < most_links; ++scanned_) {
    const auto& binary = survey_->binary(links_[scanned_].path);
    const bool is_windows_own =
        survey_->os == Os::windows &&
        survey_->is_system_folder(survey_->files.parent(links_[scanned_].real));
    if (binary.damage || (is_windows_own && !parse_file_name(links_[scanned_].name, Os::windows)))
      continue;
    const auto named = parse_file_name(links_[scanned_].name, survey_->os);
    const bool is_driver = named && named->component->library->ships == Ships::with_driver;
    for (const auto* imports : {&binary.imports, &binary.delay_imports}) {
      for (const auto& name : *imports) {
        if (survey_->os == Os::windows && (is_driver || is_system_library(name, Os::windows)))
          continue;
        add(name, static_cast<int>(scanned_), imports == &binary.delay_imports);
      }
    }
  }
}

void LinkMap::open_lazy_parts() {
  for (int index = 0; index < std::ssize(links_); ++index) {
    const auto name = parse_file_name(at(index).name, survey_->os);
    if (!name || name->component->role != Role::main || at(index).path.empty()) continue;
    const auto& owner = inventory_->inspector.inspect(*name->component, at(index).path);
    const auto parts = parts_of(owner.library(), owner.abi);
    // A library with a base part can do nothing until it has opened its parts.
    if (owner.flaw || std::ranges::count(parts, Role::base, &Component::role) == 0) continue;
    const bool tries_long_names = owner.abi[0] >= owner.library()->tries_long_names_from;
    int base = index;
    for (const auto* part : parts) {
      const int asker = part->is_opened_by_base ? base : index;
      auto wanted = file_name(*part, owner.abi, survey_->os);
      for (const std::size_t fields : {2, 3}) {
        const auto longer = file_name(*part, owner.version.first(fields), survey_->os);
        const bool is_tried = survey_->os == Os::gnu_linux && tries_long_names;
        if (is_tried && !search(longer, asker, true).path.empty()) wanted = longer;
      }
      const int opened = open(wanted, asker);
      if (part->role == Role::base && !at(opened).path.empty()) base = opened;
    }
  }
}

MapEntry LinkMap::search(const std::string& name, int asker, bool is_opened) {
  const auto& machine = survey_->machine;
  MapEntry link{name, {}, {}, Via::none, asker, is_opened};
  if (path::name(machine.os, name) != name) {
    const auto file = path::absolute(machine.os, name, machine.working_directory);
    if (survey_->files.exists(file)) link.path = file;
    link.name = survey_->files.name(file);
    link.via = Via::full_path;
    return link;
  }
  auto steps =
      machine.os == Os::windows ? steps_on_windows(asker, is_opened) : steps_on_linux(asker);
  steps.insert(steps.begin(), {Via::environment, search_order_.presumed});
  auto found = inventory_->system_loader.search(name, steps);
  link.path = std::move(found.path);
  link.via = found.via;
  return link;
}

std::vector<SearchStep> LinkMap::steps_on_linux(int asker) const {
  // A library inherits from those that depend on it, but not from one that called dlopen. Its
  // $ORIGIN is the folder that it was found in, not that of a link's target.
  std::vector<std::string> askers;
  for (int link = asker; link >= 0; link = at(link).is_opened ? -1 : at(link).asker)
    askers.push_back(at(link).path);
  auto steps = linux_steps(*survey_, executable_, askers);
  steps.push_back({Via::own_search, search_order_.added});
  return steps;
}

std::vector<SearchStep> LinkMap::steps_on_windows(int asker, bool is_opened) const {
  // The dependencies of a DLL that was opened by its full path are looked for beside it. What such
  // a DLL opens itself is found in the usual way.
  int opened = is_opened ? -1 : asker;
  while (opened >= 0 && !at(opened).is_opened) opened = at(opened).asker;
  DllSearch search{.added = search_order_.added};
  if (opened >= 0 && at(opened).via == Via::full_path) {
    search.opened_folder = survey_->files.parent(at(opened).path);
    search.is_restricted = search_order_.ignores_path;
    search.tries_path = !search.is_restricted || search_order_.retries_with_path;
  }
  return windows_steps(*survey_, executable_, search);
}

LinkedStubs LinkMap::stubs() const {
  LinkedStubs linked;
  for (const auto& link : links_) {
    for (const auto& stub : stubs_in(survey_->binary(link.path))) linked.add(stub);
  }
  return linked;
}

std::string LinkMap::host_of_stubs() const {
  const auto host = std::ranges::find_if(
      links_, [&](const MapEntry& link) { return !stubs_in(survey_->binary(link.path)).empty(); });
  return host == links_.end() ? "" : host->real;
}

std::vector<std::string> LinkMap::bundled_folders(const MapEntry& link) const {
  auto folders = link.asker < 0 ? std::vector<std::string>{}
                                : embedded_search_path(*survey_, at(link.asker).path);
  std::ranges::copy(search_order_.added, std::back_inserter(folders));
  return folders;
}

std::vector<StubRecord> stubs_in(const Binary& binary) {
  std::vector<StubRecord> stubs;
  if (!is_drop_in(binary))
    std::ranges::transform(binary.stub_records, std::back_inserter(stubs), read_stub_record);
  return stubs;
}

}  // namespace gpushim::loader
