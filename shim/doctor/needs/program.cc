// A program or a shared library that is asked about by name, and the plug-ins beside it.
#include <algorithm>

#include "loader/text/strings.hpp"
#include "shim/doctor/needs/cuda_use.hpp"
#include "shim/doctor/needs/needs.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

constexpr int deepest_plug_in = 3;

/// Those beside the program, and those in a lib that is named after it. A folder that many programs
/// share says nothing about this one.
std::vector<std::string> possible_plug_ins(Survey& survey, const std::string& program) {
  auto& files = survey.files;
  const auto folder = files.parent(program);
  const auto root = files.parent(folder);
  const bool is_shared = folder == root || survey.is_system_folder(folder) ||
                         is_one_of(folder, "/usr/bin /usr/local/bin /bin /tmp") ||
                         folder == survey.machine.environment.get("HOME") ||
                         files.exists(files.join(root, "conda-meta"));
  auto found =
      is_shared ? std::vector<std::string>{} : libraries_under(survey, folder, deepest_plug_in);
  const auto own_lib = files.join(files.join(root, "lib"), until(files.name(program), "."));
  std::ranges::move(libraries_under(survey, own_lib, deepest_plug_in), std::back_inserter(found));
  std::erase_if(found, [](const std::string& file) { return contains(file, "-packages"); });
  return found;
}

/// The program's file, and the other libraries than NVIDIA's that it links.
std::vector<std::string> linked_files(Examination& examination, const Subject& subject) {
  LinkMap map(examination.inventory, examination.executable, subject.search_order);
  for (const auto& binary : subject.binaries) map.open(binary, map.program());
  std::vector<std::string> files;
  for (const auto& link : map.links()) {
    if (!link.path.empty() && !is_system_library(link.name, examination.survey.os))
      files.push_back(link.path);
  }
  return files;
}

/// The driver's libraries for video are one feature among many, unless a container was kept from
/// them.
void weigh_video(Subject& subject, const Machine& machine) {
  const auto* given = machine.environment.find("NVIDIA_DRIVER_CAPABILITIES");
  for (auto& named : subject.named) {
    if (parse_request(named.names.front()).value.value_or(Request{}).library->ships !=
        Ships::with_driver)
      continue;
    named.gravest =
        given != nullptr && !contains(*given, "all") ? Severity::error : Severity::warning;
  }
}

}  // namespace

Subject read_program(Examination& examination, const std::string& file) {
  auto& survey = examination.survey;
  Subject subject;
  subject.title = file;
  const bool is_library = survey.binary(file).is_library;
  if (is_library) {
    subject.binaries = {file};
    subject.search_order.ignores_path = ends_with_any_case(file, ".pyd");
  } else {
    examination.executable = file;
  }
  if (const auto& embedder = examination.machine.process.embedder;
      !embedder.empty() && embedder != file)
    subject.binaries.push_back(embedder);

  const auto linked = linked_files(examination, subject);
  auto own = read_cuda_use(examination, linked, {});
  subject.is_certain = own.is_certain() || own.names_driver || !own.named.empty();
  subject.named = std::move(own.named);

  // A program that links CUDA itself has no need of a plug-in for that.
  auto beside = is_library || own.imports_cuda
                    ? std::vector<std::string>{}
                    : possible_plug_ins(survey, survey.files.resolve(file).path);
  std::erase_if(beside,
                [&](const std::string& one) { return std::ranges::count(linked, one) > 0; });
  std::vector<Subject> builds;
  for (const auto& files : builds_among(survey, std::move(beside))) {
    auto cuda_use = read_cuda_use(examination, files, {});
    auto& build = builds.emplace_back(subject);
    if (!cuda_use.is_certain()) continue;
    if (!build.is_certain) build.presumed_plug_in = cuda_use.binaries.front();
    build.is_certain = true;
    // A program that cannot open a plug-in mostly goes on without it.
    build.without_import = Effect::uses_cpu;
    std::ranges::copy(cuda_use.binaries, std::back_inserter(build.binaries));
    std::ranges::move(cuda_use.named, std::back_inserter(build.named));
    // It may well look beside the plug-in, as Ollama does by setting the path for its own child.
    if (survey.files.parent(cuda_use.binaries.front()) != survey.files.parent(file))
      build.search_order.added = {survey.files.parent(cuda_use.binaries.front())};
  }
  for (auto& build : builds) {
    weigh_names(build, true);
    weigh_video(build, examination.machine);
  }
  subject = std::move(builds.front());
  subject.other_builds.assign(builds.begin() + 1, builds.end());
  return subject;
}

}  // namespace gpushim::doctor
