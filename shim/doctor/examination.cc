#include "shim/doctor/examination.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

Settings with_every_source(Settings settings) {
  settings.pins.clear();
  settings.policy.reset();
  settings.cuda = {};
  return settings;
}

}  // namespace

Examination::Examination(const Machine& examined, const Settings& host, Prober prober,
                         SharedResults& shared)
    : machine(examined),
      settings(with_environment(host, examined)),
      wide_search(with_every_source(settings)),
      inventory(examined, wide_search),
      judge(inventory),
      survey(inventory.survey),
      results(shared),
      prober_(std::move(prober)) {}

const Probe* Examination::probe_of(const std::string& path) {
  if (!prober_) return nullptr;
  const auto [slot, is_new] = results.probes.try_emplace(path);
  if (is_new) slot->second = prober_(path);
  return &slot->second;
}

}  // namespace gpushim::doctor
