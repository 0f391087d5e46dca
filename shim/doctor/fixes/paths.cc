// Fixes that change where a program looks.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/fixes/advice.hpp"
#include "shim/doctor/fixes/wording.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Action = Remedy::Action;

/// The folders of the wheels that hold what the subject misses, where `folder` is one of them.
std::vector<std::string> with_sibling_wheels(const Model& model, const std::string& folder) {
  auto& files = model.examination.survey.files;
  const auto nvidia = files.parent(files.parent(folder));
  if (files.name(nvidia) != "nvidia" || !files.name(files.parent(nvidia)).ends_with("-packages"))
    return {folder};
  const auto siblings = files.glob(nvidia, text("*/{}", files.name(folder)));
  std::vector<std::string> folders;

  for (const auto& use : model.uses) {
    const auto file =
        model.examination.inventory.system_loader.in_folders(use.link->name, siblings);
    if (use.copy == nullptr && !file.empty()) add_once(folders, files.parent(file));
  }
  add_once(folders, folder);
  return folders;
}

/// Whether ldconfig has been told of a folder.
bool is_in_ld_so_conf(Files& files, const std::string& folder) {
  constexpr std::size_t largest = 65536;
  auto listed = files.read("/etc/ld.so.conf", largest);
  if (const auto* names = files.list("/etc/ld.so.conf.d")) {
    for (const auto& name : *names) {
      if (name.ends_with(".conf"))
        listed += '\n' + files.read("/etc/ld.so.conf.d/" + name, largest);
    }
  }
  return std::ranges::any_of(words(listed, " \t\r\n"), [&](std::string_view entry) {
    return entry.starts_with('/') && files.resolve(entry).path == files.resolve(folder).path;
  });
}

/// Whether ld.so.conf lists a folder that ld.so's cache has nothing of.
bool has_stale_cache(Survey& survey, const std::string& folder) {
  const auto& real = survey.files.resolve(folder).path;
  const auto is_cached = [&](const CacheEntry& entry) {
    return parse_file_name(entry.name, survey.os) &&
           survey.files.resolve(survey.files.parent(entry.path)).path == real;
  };
  return !survey.is_system_folder(real) && is_in_ld_so_conf(survey.files, folder) &&
         std::ranges::none_of(survey.ld_cache(), is_cached);
}

/// The loaded environment module whose file names a folder's install, or else whose name and
/// version are both in the folder's path. Empty for none.
std::string module_that_adds(Survey& survey, const std::string& folder) {
  constexpr std::size_t largest = 65536;
  const auto names = words(survey.machine.environment.get("LOADEDMODULES"), ":");
  const auto files = words(survey.machine.environment.get("_LMFILES_"), ":");
  for (std::size_t index = 0; index < std::min(names.size(), files.size()); ++index) {
    const auto written = words(survey.files.read(files[index], largest), " \t\r\n\"'(),:");
    if (std::ranges::count(written, folder) +
            std::ranges::count(written, survey.files.parent(folder)) >
        0)
      return std::string(names[index]);
  }
  for (const auto name : names) {
    const auto version = Version::leading(name.substr(name.rfind('/') + 1)).first(2).str();
    if (contains(lower(folder), lower(until(name, "/"))) && contains(folder, version))
      return std::string(name);
  }
  return {};
}

Advice how_to_stop_preloading(const Model& model, const MapEntry& link) {
  auto& files = model.examination.survey.files;
  const Remedy remedy{Action::avoid, link.path};
  std::vector<std::string> kept;
  const auto entries = words(model.examination.machine.environment.get("LD_PRELOAD"), ": ");
  for (const auto entry : entries) {
    if (files.name(entry) != files.name(link.path)) kept.emplace_back(entry);
  }
  if (kept.size() == entries.size())
    return {text("remove {} from /etc/ld.so.preload", link.path), remedy};
  Plan plan{.before = text("take {} out of LD_PRELOAD: ", link.path)};
  if (kept.empty()) {
    plan.unset = {"LD_PRELOAD"};
  } else {
    plan.set = {{"LD_PRELOAD", join(kept, ":")}};
  }
  return {model, std::move(plan), remedy};
}

}  // namespace

Advice how_to_search(const Model& model, const std::string& folder) {
  auto& survey = model.examination.survey;
  const auto& subject = model.subject;
  const auto folders = with_sibling_wheels(model, folder);
  const Remedy remedy{Action::search, join(folders, ";")};
  if (survey.os == Os::windows && subject.search_order.ignores_path &&
      !subject.search_order.retries_with_path) {
    return {text("call os.add_dll_directory(r\"{}\") before the import, or gpushim.preload()",
                 join(folders, "\"), os.add_dll_directory(r\"")),
            remedy};
  }
  Plan plan{.searched_first = folders};
  if (subject.framework == "onnxruntime-gpu" && subject.version >= Version{1, 21} &&
      contains(folder, "site-packages"))
    plan.after = "; or call onnxruntime.preload_dlls() before making a session";
  Advice advice(model, std::move(plan), remedy);
  if (survey.os == Os::windows || !has_stale_cache(survey, folder)) return advice;
  auto cached = how_to_cache(model, folder);
  cached.remedy = remedy;
  return std::move(cached).or_else(std::move(advice));
}

Advice how_to_cache(const Model& model, const std::string& folder) {
  auto& survey = model.examination.survey;
  const bool is_listed = is_in_ld_so_conf(survey.files, folder);
  Plan plan;
  plan.others.push_back(
      {is_listed ? text("run ldconfig, as ld.so.conf lists {} and its cache does not", folder)
                 : text("run ldconfig on {}; to make that last, list the folder in /etc/ld.so.conf",
                        folder),
       text("{}ldconfig{}", as_root(survey.machine),
            is_listed ? "" : ' ' + quoted(folder, survey.os))});
  // To a program, a file in the cache is as one in a default directory.
  const auto system =
      survey.system_folders().empty() ? "/usr/lib" : survey.system_folders().front();
  for (const auto& [name, parsed] : survey.named_files(folder))
    plan.disk.added.push_back(
        {.path = survey.files.join(system, name), .link = survey.files.join(folder, name)});
  return {model, std::move(plan), {Action::search, folder}};
}

Advice how_to_name(const Model& model, const std::string& file, const std::string& name) {
  auto& survey = model.examination.survey;
  const auto folder = survey.files.parent(file);
  const auto link = survey.files.join(folder, name);
  const std::string target(survey.files.name(file));
  const auto sudo = folder.starts_with("/usr/") ? as_root(survey.machine) : "";
  Plan plan{.others = {{text("link {} to {}", link, target),
                        text("{}ln -sf {} {}", sudo, quoted(target, survey.os),
                             quoted(link, survey.os))}},
            .disk = {.added = {{.path = link, .link = target}}}};
  if (survey.is_system_folder(folder)) plan.others.push_back({"run ldconfig", sudo + "ldconfig"});
  return {model, std::move(plan)};
}

Advice how_to_avoid(const Model& model, const MapEntry& link) {
  auto& survey = model.examination.survey;
  if (link.is_preloaded) return how_to_stop_preloading(model, link);
  if (!is_by_variable(link.via)) {
    return {text("remove {}, which is found through {}", link.path, name_of(link.via)),
            {Action::avoid, link.path}};
  }
  const auto folder = survey.files.parent(link.path);
  Plan plan{.no_longer_searched = {folder}};
  if (auto module = module_that_adds(survey, folder); !module.empty())
    plan.unloaded_modules.push_back(std::move(module));
  return {model, std::move(plan), {Action::avoid, folder}};
}

}  // namespace gpushim::doctor
