// The framework's own build.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

std::optional<Finding> cpu_only(const Model& model) {
  const auto& subject = model.subject;
  if (subject.why_cpu_only.empty()) return std::nullopt;
  auto advice = subject.extends
                    ? how_to_fit_the_add_on(model)
                    : how_to_get_another_build(model).value_or(subject.cure_for_cpu_only);
  auto finding = error(Reason::cpu_only_build,
                       text("{} never loads CUDA: {}", subject.title, subject.why_cpu_only),
                       std::move(advice));
  finding.effect = subject.extends ? Effect::fails_later : Effect::uses_cpu;
  return finding;
}

std::optional<Finding> absent_wheels(const Model& model) {
  const auto& subject = model.subject;
  const auto is_library = [](const Use& use) {
    return use.library() != Library::driver && use.is_main();
  };
  const bool has_all = std::ranges::any_of(model.uses, is_library) &&
                       std::ranges::all_of(model.uses, [&](const Use& use) {
                         return !is_library(use) || use.copy != nullptr;
                       });
  if (subject.absent_wheels.empty()) return std::nullopt;
  Plan plan;
  std::vector<std::string> names;
  for (const auto* wheel : subject.absent_wheels) {
    names.push_back(wheel->name + wheel->specifier);
    add_wheel(plan, model, wheel->name, wheel->specifier, model.cuda);
  }
  auto finding =
      with_advice(Reason::broken_package, has_all ? Severity::warning : Severity::error,
                  text("{} requires NVIDIA wheels that are not installed: {}{}", subject.title,
                       join(names, ", "), has_all ? "; it uses other copies in their place" : ""),
                  {model, std::move(plan)});
  finding.effect = has_all ? Effect::unknown : subject.without_import;
  return finding;
}

/// The sizes in two records tell whose file is on the disk.
std::optional<Finding> overwritten(const Model& model) {
  const auto* own = model.subject.distribution;
  if (own == nullptr || !model.examination.installed) return std::nullopt;
  const auto& shared = model.examination.installed->shared_files;
  const Distribution* rival = model.subject.rivals.empty() ? nullptr : model.subject.rivals.front();
  std::string lost;
  bool has_won = false;
  for (const auto& row : own->records->binaries) {
    const auto claims = shared.find(own->site->path(row.path));
    if (claims == shared.end()) continue;
    // A LICENSE or a script has no ending either.
    auto& survey = model.examination.survey;
    if (!is_shared_library(row.path, survey.os) && survey.binary(claims->first).damage) continue;
    const auto bytes = survey.files.open(claims->first);
    for (const auto& [by, other] : claims->second) {
      if (by == own || (other->hash == row.hash && other->size == row.size) || !lost.empty())
        continue;
      rival = by;
      if (!bytes || other->size == row.size) continue;
      if (other->size == bytes->size()) lost = claims->first;
      has_won = has_won || row.size == bytes->size();
    }
  }
  if (rival == nullptr) return std::nullopt;
  const auto both = text("{} and {} install the same files", own->name, rival->name);
  if (lost.empty() && has_won) {
    return with_advice(
        Reason::broken_package, Severity::note,
        text("{}, and those of {} are in place", both, own->name),
        text("nothing now; after any change to {}, reinstall {}", rival->name, own->name));
  }
  Plan plan;
  if (model.examination.pins_on(rival->name).empty()) add_uninstall(plan, *rival);
  // Its record stays if it is required, but no longer tells of files that are there.
  plan.disk.removed = {rival->folder};
  add_reinstall(plan, *own);
  auto finding =
      with_advice(Reason::broken_package, lost.empty() ? Severity::warning : Severity::error,
                  lost.empty() ? text("{}; if {} came last, CUDA is never used", both, rival->name)
                               : text("{}, and {} was installed over {}: {} is its file", both,
                                      rival->str(), own->str(), lost),
                  {model, std::move(plan)});
  finding.effect = Effect::uses_cpu;
  return finding;
}

/// jaxlib passes over a plugin of another release.
std::optional<Finding> plugin_of_another_release(const Model& model) {
  const auto* core = model.examination.distribution("jaxlib");
  const auto* plugin = model.examination.distribution("jax-cuda13-plugin jax-cuda12-plugin");
  if (model.subject.framework != "jax" || core == nullptr || plugin == nullptr ||
      Version::leading(core->version).first(3) == Version::leading(plugin->version).first(3))
    return std::nullopt;
  Plan plan;
  add_install(plan, model, {PackageStep::Verb::install, plugin->name, "==" + core->version});
  auto finding =
      error(Reason::wrong_framework_build,
            text("{} does not go with {}", plugin->str(), core->str()), {model, std::move(plan)});
  finding.effect = Effect::uses_cpu;
  return finding;
}

std::optional<Finding> unusable_binary(const Model& model) {
  for (const auto& link : model.map.links()) {
    if (link.path.empty() || std::ranges::count(model.subject.binaries, link.path) == 0) continue;
    const auto& binary = model.examination.survey.binary(link.path);
    if (binary.damage && binary.damage->cause == Cause::truncated &&
        !parse_file_name(link.name, model.examination.survey.os)) {
      Plan plan;
      const auto* distribution = model.subject.distribution;
      if (distribution != nullptr) add_reinstall(plan, *distribution);
      auto finding = error(Reason::damaged,
                           text("{} cannot be loaded: {}", link.path, describe(*binary.damage)),
                           distribution != nullptr ? Advice(model, std::move(plan))
                                                   : "reinstall " + model.subject.title);
      finding.effect = model.subject.without_import;
      return finding;
    }
  }
  return std::nullopt;
}

/// Some are often deleted to make an image smaller, so only the loss of all counts.
std::optional<Finding> lost_files(const Model& model) {
  const auto* own = model.subject.distribution;
  if (own == nullptr) return std::nullopt;
  const auto is_torch = model.subject.framework == "torch";
  std::string lost;
  for (const auto& row : own->records->binaries) {
    if (!is_shared_library(row.path, model.examination.survey.os) ||
        (is_torch && !row.path.starts_with("torch/lib/")))
      continue;
    if (own->site->has(row.path)) return std::nullopt;
    if (lost.empty()) lost = own->site->path(row.path);
  }
  if (lost.empty()) return std::nullopt;
  Plan plan;
  add_reinstall(plan, *own);
  auto finding =
      error(Reason::broken_package, text("{} has lost its libraries, such as {}", own->str(), lost),
            {model, std::move(plan)});
  finding.effect = Effect::fails;
  return finding;
}

/// By the tag in an extension's name: _C.cpython-310-x86_64-linux-gnu.so, _C.cp310-win_amd64.pyd.
std::optional<Finding> for_another_python(const Model& model) {
  const auto* python = model.examination.python();
  if (python == nullptr || python->version.size() < 2) return std::nullopt;
  Version built_for;
  for (const auto& binary : model.subject.binaries) {
    const auto name = model.examination.survey.files.name(binary);
    const auto minor =
        Version::leading(after(name, name.ends_with(".pyd") ? ".cp3" : ".cpython-3"));
    if (minor.empty()) continue;
    if (minor[0] == python->version[1]) return std::nullopt;
    built_for = {3, minor[0]};
  }
  if (built_for.empty()) return std::nullopt;
  const auto own = python->version.first(2).str();
  auto finding = error(
      Reason::wrong_platform,
      text("{} is built for Python {}, but this is {}", model.subject.title, built_for.str(), own),
      text("install a build of it for Python {}", own));
  finding.effect = Effect::fails;
  return finding;
}

}  // namespace

std::span<const ModelRule> build_rules() {
  static constexpr auto rules =
      std::to_array<ModelRule>({cpu_only, unusable_binary, absent_wheels, plugin_of_another_release,
                                overwritten, lost_files, for_another_python});
  return rules;
}

}  // namespace gpushim::doctor
