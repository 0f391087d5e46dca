// Steps that change a Python environment's packages, and the pins that they must keep.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/assumed.hpp"
#include "shim/doctor/fixes/advice.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Manager = PackageStep::Manager;
using Verb = PackageStep::Verb;

void take_off_the_disk(Plan& plan, const Distribution& distribution) {
  plan.disk.removed.push_back(distribution.folder);
  plan.disk.removed.push_back(
      distribution.site->path(replace_all(distribution.name, "-", "_") + "/version.py"));
  for (const auto& file : distribution.records->binaries)
    plan.disk.removed.push_back(distribution.site->path(file.path));
}

Manager manager_of(const Distribution& distribution) {
  return is_condas(distribution) ? Manager::conda : Manager::python;
}

/// Its name, less any extra.
std::string_view name_of(const PackageStep& step) { return until(step.name, "["); }

}  // namespace

const Site* own_site(const Examination& examination) {
  if (!examination.installed || examination.installed->sites.empty()) return nullptr;
  const auto& sites = examination.installed->sites;
  const auto own = std::ranges::find_if(
      sites, [](const Site& site) { return site.folder.starts_with(site.python.prefix); });
  return own == sites.end() ? &sites.front() : &*own;
}

void add_install(Plan& plan, const Model& model, PackageStep step) {
  const std::string name(name_of(step));
  const Requirement asked{name, {}, step.specifier, {}};
  if (const auto* old = model.examination.distribution(name)) take_off_the_disk(plan, *old);
  if (const auto* site = own_site(model.examination)) {
    const auto version =
        asked.exactly().empty() ? asked.at_least().str() : std::string(asked.exactly());
    plan.disk.added.push_back(
        {site->path(text("{}-{}.dist-info/METADATA", replace_all(name, "-", "_"), version))});
  }
  plan.packages.push_back(std::move(step));
}

void add_uninstall(Plan& plan, const Distribution& distribution) {
  take_off_the_disk(plan, distribution);
  plan.packages.push_back(
      {.verb = Verb::uninstall, .name = distribution.name, .manager = manager_of(distribution)});
}

void add_reinstall(Plan& plan, const Distribution& distribution) {
  const auto manager = manager_of(distribution);
  PackageStep step{Verb::reinstall, distribution.name,
                   manager == Manager::conda ? "" : "==" + distribution.version, manager};
  // A build with a tag is only in the index that it came from.
  const auto cuda = cuda_in_tag(distribution.version);
  if (!cuda.empty() &&
      (distribution.name == "torch" || facts_about(distribution.name).release_for != nullptr))
    step.index = torch_index(cuda);
  plan.packages.push_back(std::move(step));
  auto& survey = distribution.site->survey;
  for (const auto& file : distribution.records->binaries) {
    const auto path = distribution.site->path(file.path);
    if (is_shared_library(file.path, survey.os) && survey.binary(path).damage)
      plan.disk.added.push_back(assumed_binary(survey, path));
  }
}

std::string broken_pin(const Plan& plan, const Examination& examination) {
  const auto is_changed = [&](std::string_view name, Verb verb) {
    return std::ranges::any_of(plan.packages, [&](const PackageStep& step) {
      return step.verb == verb && step.folder.empty() && name_of(step) == name;
    });
  };
  // A new release has requirements of its own, and what only it required goes with it.
  const auto goes = [&](const Distribution& by) {
    const auto is_replaced = [&](const Distribution& one) {
      return is_changed(one.name, Verb::install) || is_changed(one.name, Verb::uninstall);
    };
    const auto above = examination.pins_on(by.name);
    return is_replaced(by) ||
           (by.name == "cuda-toolkit" && std::ranges::all_of(above, [&](const VersionPin& pin) {
              return is_replaced(*pin.by);
            }));
  };
  for (const auto& step : plan.packages) {
    const auto name = name_of(step);
    const Requirement asked{{}, {}, step.specifier, {}};
    const auto version = asked.exactly();
    const bool is_gone = step.verb == Verb::uninstall && !is_changed(name, Verb::install);
    const bool is_new = step.verb == Verb::install && step.folder.empty() && !version.empty();
    for (const auto& [by, requirement] : examination.pins_on(name)) {
      if (!goes(*by) && (is_gone || (is_new && !admits(requirement->specifier, version))))
        return text("{} requires {}{}", by->str(), name, requirement->specifier);
    }
  }
  return {};
}

}  // namespace gpushim::doctor
