#include "shim/doctor/loading/wanted.hpp"

#include "loader/text/lists.hpp"
#include "shim/doctor/needs/needs.hpp"

namespace gpushim::doctor {

using namespace loader;

std::vector<std::unique_ptr<Model>> models_of(const Target& target, Examination& examination) {
  std::vector<std::unique_ptr<Model>> models;
  for (auto& subject : read_target(target, examination)) {
    if (!subject.is_cpu_only())
      models.push_back(model_of_best_build(examination, std::move(subject)));
  }
  return models;
}

std::string wanted_name(const Model& model, const Use& use) {
  const bool is_dispensable = use.name.component->role > Role::lazy ||
                              (use.evidence != nullptr && use.evidence->gravest == Severity::note);
  if (is_dispensable || !use.is_own) return {};
  return use.is_main() ? use.link->name
                       : file_name(use.library()->file, use.name.abi, model.examination.survey.os);
}

std::vector<std::string> own_folders_of(const Model& model) {
  auto& files = model.examination.survey.files;
  std::vector<std::string> folders;
  for (const auto& use : model.uses) {
    const auto via = use.link->via;
    if (use.copy != nullptr && !use.copy->flaw && !is_by_variable(via) && via != Via::ld_cache &&
        via != Via::default_directories)
      add_once(folders, files.parent(use.copy->path));
  }
  for (const auto& use : model.uses) {
    for (const auto& folder : model.map.bundled_folders(*use.link)) {
      if (files.is_directory(folder)) add_once(folders, files.resolve(folder).path);
    }
  }
  return folders;
}

}  // namespace gpushim::doctor
