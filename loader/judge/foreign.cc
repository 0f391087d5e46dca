#include "loader/judge/foreign.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr std::size_t most_dependencies = 2000;
/// A longer chain of imports is shown by its start and its end.
constexpr std::size_t most_importers_named = 4;

/// ld.so knows a loaded library by its SONAME too. Only a likely file is read to learn that.
bool answers_to(Survey& survey, const Module& module, std::string_view name) {
  if (survey.files.same_name(module.name, name)) return true;
  return survey.os == Os::gnu_linux && until(module.name, ".") == until(name, ".") &&
         survey.binary(module.path).own_name == name;
}

}  // namespace

std::optional<Problem> ForeignDependencies::require(const std::string& name,
                                                    const std::string& importer,
                                                    std::vector<OpenStep>& loads) {
  // A loop and not a recursion, as a host's thread may have a small stack.
  Chain chain{{{}, importer, importer}};
  auto problem = follow(name, chain);
  while (!problem && chain.size() > 1) {
    auto& last = chain.back();
    if (const auto& imports = survey_->binary(last.real).imports;
        last.next_import < imports.size()) {
      problem = follow(imports[last.next_import++], chain);
    } else {
      if (last.must_open)
        loads.push_back({survey_->os == Os::windows ? last.path : last.real,
                         last.needs_alias ? last.name : ""});
      chain.pop_back();
    }
  }
  for (auto index = chain.size() - 1; problem && index > 0; --index) {
    if (index < most_importers_named || index == chain.size() - 1)
      problem = Problem(Cause::dependency_needs, {.file = chain[index].name}, *problem);
  }
  return problem;
}

std::string ForeignDependencies::system_pick(const std::string& name, const std::string& importer) {
  // We open DLLs with the flag that puts their own folder first.
  if (survey_->os == Os::windows) {
    auto beside = survey_->files.join(survey_->files.parent(importer), name);
    if (survey_->files.exists(beside)) return beside;
  }
  return inventory_->system_loader.pick(name, importer);
}

std::optional<Problem> ForeignDependencies::follow(const std::string& name, Chain& chain) {
  const auto& machine = survey_->machine;
  const auto importer = chain.back().real;
  if (is_part_of_glibc(name)) return check_glibc(*inventory_, name, importer);
  const bool is_system = is_system_library(name, machine.os);
  if (is_system && machine.os == Os::windows) return std::nullopt;
  for (const auto& module : machine.process.modules) {
    if (answers_to(*survey_, module, name)) return check_versions(name, importer, module.path);
  }
  if (name == owner_->binary->own_name) return std::nullopt;
  if (const auto known = provided_.find(name); known != provided_.end())
    return check_versions(name, importer, known->second);

  auto file = system_pick(name, importer);
  auto flaw = file.empty() ? std::nullopt : load_problem(survey_->binary(file), machine);
  bool system_finds_it = !file.empty() && !flaw;
  if (auto own = system_finds_it && !is_system ? own_copy(name, importer, file) : "";
      !own.empty()) {
    file = std::move(own);
    system_finds_it = false;
  }
  if (!system_finds_it && !is_system) {
    if (auto other = look_further(name, chain); !other.empty()) {
      file = std::move(other);
      flaw.reset();
    }
  }
  if (flaw) return Problem(Cause::dependency_unusable, {.file = file}, *flaw);
  if (file.empty()) return when_absent(name);
  if (auto too_old = check_versions(name, importer, file)) return too_old;
  if (is_system) return std::nullopt;

  auto real = survey_->files.resolve(file).path;
  provided_.emplace(name, real);
  if (provided_.size() > most_dependencies)
    return Problem(Cause::too_many_dependencies, {.needed = std::to_string(most_dependencies)});
  // What lies in Windows' own folder imports more of Windows than we could list.
  if (machine.os == Os::windows && survey_->is_system_folder(survey_->files.parent(real)))
    return std::nullopt;
  // A plain library's dependency may use its neighbours' symbols, and so not load by itself.
  const bool must_open = !system_finds_it || !owner_->library()->is_plain();
  // ld.so knows a file that was opened by its path only by its SONAME.
  const bool needs_alias =
      !system_finds_it && machine.os == Os::gnu_linux && survey_->binary(real).own_name != name;
  chain.push_back({name, std::move(file), std::move(real), must_open, needs_alias});
  return std::nullopt;
}

std::string ForeignDependencies::own_copy(const std::string& name, const std::string& importer,
                                          const std::string& systems) {
  auto& files = survey_->files;
  const auto known = parse_file_name(name, survey_->os);
  if (!owner_->library()->is_plain() ||
      (known && known->component->library->ships == Ships::with_driver))
    return {};
  const auto folder = files.parent(importer);
  auto beside = files.join(folder, name);
  if (survey_->is_system_folder(folder) || !files.is_file(beside) ||
      files.resolve(beside).path == files.resolve(systems).path ||
      load_problem(survey_->binary(beside), survey_->machine))
    return {};
  return inventory_->system_loader.system_wide(name) == systems ? beside : "";
}

std::string ForeignDependencies::look_further(const std::string& name, const Chain& chain) {
  std::vector<std::string> folders;
  for (const auto& importer : std::views::reverse(chain)) {
    if (!survey_->binary(importer.real).runpath)
      std::ranges::move(embedded_search_path(*survey_, importer.real), std::back_inserter(folders));
  }
  folders.push_back(survey_->files.parent(chain.back().real));
  folders.push_back(survey_->files.parent(owner_->real));
  auto& places = inventory_->search.places;
  for (const auto source : places.policy()) {
    for (const auto* group : {&places.of(source), &places.own(source, owner_->library())}) {
      for (const auto& place : *group) {
        if (place.holds != Place::Holds::nothing) folders.push_back(place.folder);
      }
    }
  }
  for (const auto& folder : folders) {
    auto file = survey_->files.join(folder, name);
    if (survey_->files.is_file(file) && !load_problem(survey_->binary(file), survey_->machine))
      return file;
  }
  return {};
}

std::optional<Problem> ForeignDependencies::check_versions(const std::string& name,
                                                           const std::string& importer,
                                                           const std::string& provider) {
  const auto& needs = survey_->binary(importer).version_needs;
  const auto from_it = std::ranges::find(needs, name, &VersionNeeds::file);
  if (from_it == needs.end()) return std::nullopt;
  const auto& nodes = survey_->binary(provider).version_nodes;
  for (const auto& node : from_it->nodes) {
    // ld.so only warns about a library that has no versions at all.
    if (nodes.empty() || std::ranges::find(nodes, node) != nodes.end()) continue;
    const auto family = std::string(until(node, "_")) + '_';
    const auto newest = newest_node(survey_->binary(provider), family);
    return Problem(newest.empty() ? Cause::symbol_version_missing : Cause::symbol_version_too_old,
                   {.file = provider, .found = family + newest.str(), .needed = node});
  }
  return std::nullopt;
}

/// glibc's files are installed together and carry one version, so none of them need be looked up.
std::optional<Problem> check_glibc(Inventory& inventory, const std::string& name,
                                   const std::string& importer) {
  auto& survey = inventory.survey;
  const auto& installed = inventory.system_loader.glibc_version();
  if (installed.empty() && (survey.files.exists("/lib/ld-musl-x86_64.so.1") ||
                            survey.files.exists("/lib/ld-musl-aarch64.so.1")))
    return Problem(Cause::musl);
  for (const auto& [file, nodes] : survey.binary(importer).version_needs) {
    if (file != name) continue;
    for (const auto& node : nodes) {
      if (installed.older_than(Version::leading(after(node, "GLIBC_"))))
        return Problem(Cause::glibc_too_old, {.found = installed.str(), .needed = node});
    }
  }
  return std::nullopt;
}

std::optional<Problem> ForeignDependencies::when_absent(const std::string& name) {
  // A tree that holds only part of a system says nothing about that system's own libraries.
  if (is_system_library(name, survey_->os)) return std::nullopt;
  if (!is_visual_cpp_runtime(name)) return Problem(Cause::dependency_missing, {.needed = name});
  if (inventory_->system_loader.pick("kernel32.dll", {}).empty()) return std::nullopt;
  return Problem(Cause::visual_cpp_missing, {.needed = name});
}

}  // namespace gpushim::loader
