#include <algorithm>
#include <set>

#include "loader/search/driver_host.hpp"
#include "loader/text/format.hpp"
#include "shim/doctor/causes.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {

using namespace loader;

std::vector<Fact> facts_of(const Model& model) {
  auto& examination = model.examination;
  std::vector<Fact> facts;
  if (const auto* driver = model.sound_copy_of(Library::driver)) {
    auto runs = model.driver_probe != nullptr ? model.driver_probe->version : Version{};
    if (runs.empty() && !driver->version.empty())
      runs = newest_cuda_for(driver->version, examination.survey.os);
    facts.push_back(
        {"Driver",
         text("{}, {}{}", driver->version.empty() ? "version unknown" : driver->version.str(),
              driver->real, runs.empty() ? "" : ", runs CUDA up to " + runs.str())});
  }
  if (const auto module = kernel_module_version(examination.survey); !module.empty())
    facts.push_back({"Kernel module", module.str()});
  for (const auto& [name, capability] : model.gpus) {
    facts.push_back({"GPU", capability.empty()
                                ? name
                                : text("{}, compute capability {}", name, capability.str())});
  }
  std::set<std::string> seen;
  for (const auto library : {Library::cudart, known("cudnn")}) {
    for (const auto source : examination.inventory.sources()) {
      for (const auto& [copy, path, found_by, rank] : examination.inventory.of(library, source)) {
        if (copy->flaw || !seen.insert(copy->real).second) continue;
        facts.push_back(
            {library == Library::cudart ? "CUDA" : "cuDNN",
             text("{} in {}", copy->version.str(), examination.survey.files.parent(copy->real))});
      }
    }
  }
  for (const auto* name : {"LD_LIBRARY_PATH", "CUDA_PATH", "CUDA_HOME", "CUDNN_PATH",
                           "CUDA_VISIBLE_DEVICES", "LOADEDMODULES"}) {
    if (const auto* value = examination.machine.environment.find(name))
      facts.push_back({name, *value});
  }
  if (const auto* python = examination.python()) facts.push_back({"Python", python->prefix});
  return facts;
}

}  // namespace gpushim::doctor
