#include "loader/machine/system_loader.hpp"

#include <algorithm>
#include <array>

#include "loader/machine/path.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader {

const std::string& SystemLoader::pick(std::string_view name, std::string_view real_path) {
  auto& route = route_of(real_path);
  return remembered(route.picks, name, [&] {
    if (!contains(name, "/")) return search(name, route.steps).path;
    const auto file = path::absolute(survey_->os, name, survey_->machine.working_directory);
    return survey_->files.exists(file) ? file : "";
  });
}

bool SystemLoader::picks(std::string_view wanted, std::string_view name,
                         std::string_view real_path) {
  return survey_->files.resolve(pick(name, real_path)).path == wanted;
}

std::string SystemLoader::system_wide(std::string_view name) {
  return search(name, std::array{SearchStep{Via::ld_cache}, SearchStep{Via::default_directories}})
      .path;
}

const Version& SystemLoader::glibc_version() {
  const auto& process = survey_->machine.process;
  if (!process.glibc.empty()) return process.glibc;
  if (!glibc_) {
    const auto& libc =
        survey_->files.resolve(pick("libc.so.6", survey_->files.resolve(process.executable).path))
            .path;
    // Up to 2.33 the real file was named as libc-2.17.so.
    glibc_ = std::max(newest_node(survey_->binary(libc), "GLIBC_"),
                      Version::leading(after(survey_->files.name(libc), "libc-")));
  }
  return *glibc_;
}

SystemLoader::Route& SystemLoader::route_of(std::string_view real_path) {
  return *remembered(by_library_, real_path, [&] {
    const auto& binary = survey_->binary(real_path);
    const auto key = text("{}\n{}\n{}", survey_->files.parent(real_path),
                          binary.runpath.value_or("\n"), binary.rpath.value_or("\n"));
    return &remembered(routes_, key, [&] { return Route{steps_of(std::string(real_path)), {}}; });
  });
}

std::vector<SearchStep> SystemLoader::steps_of(const std::string& real_path) {
  auto& files = survey_->files;
  const auto& executable = survey_->machine.process.executable;
  if (survey_->os == Os::windows)
    return windows_steps(*survey_, executable, {.is_restricted = true, .tries_path = false});
  auto steps = linux_steps(*survey_, files.resolve(executable).path, {&real_path, 1});
  for (auto& [via, folders] : steps) {
    std::erase_if(folders, [&](const std::string& folder) { return !files.is_directory(folder); });
    for (auto& folder : folders) folder = files.resolve(folder).path;
  }
  return steps;
}

SystemLoader::Found SystemLoader::search(std::string_view name, std::span<const SearchStep> steps) {
  for (const auto& [via, folders] : steps) {
    auto file = via == Via::ld_cache
                    ? in_ld_cache(name)
                    : in_folders(name, via == Via::default_directories ? survey_->system_folders()
                                                                       : folders);
    if (!file.empty()) return {std::move(file), via};
  }
  return {};
}

bool SystemLoader::stops_at(const std::string& file) {
  auto& files = survey_->files;
  const bool is_ld_so = survey_->os == Os::gnu_linux;
  if (!files.is_file(file)) return is_ld_so && files.is_directory(file);
  const auto& binary = survey_->binary(file);
  if (!binary.damage) return binary.arch == survey_->machine.arch;
  return !is_ld_so || files.open(file) != nullptr;
}

std::string SystemLoader::in_folders(std::string_view name,
                                     const std::vector<std::string>& folders) {
  for (const auto& folder : folders) {
    if (auto file = survey_->files.join(folder, name); stops_at(file)) return file;
  }
  return {};
}

std::string SystemLoader::in_ld_cache(std::string_view name) {
  const auto& cache = survey_->ld_cache();
  const auto entry = std::ranges::find(cache, name, &CacheEntry::name);
  return entry != cache.end() && stops_at(std::string(entry->path)) ? std::string(entry->path) : "";
}

}  // namespace gpushim::loader
