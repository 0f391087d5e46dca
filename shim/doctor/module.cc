#include "shim/doctor/module.hpp"

#include <gpushim/gpushim.h>

#include "loader/os/os.hpp"
#include "shim/doctor/diagnose.hpp"
#include "shim/doctor/loading/preload.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

Target target_of(const Process& process, const Settings& settings) {
  Target target{os::this_machine()};
  target.machine.process = process;
  target.host_settings = settings;
  return target;
}

/// From this module's folder: on Windows, in a wheel, installed, and in the build directory. Empty
/// for none.
std::string find_shimctl(const Machine& machine) {
  Survey survey(machine);
  auto& files = survey.files;
  const auto ours = os::this_process(reinterpret_cast<const void*>(&find_shimctl)).embedder;
  for (const auto* folder : {".", "..", GPUSHIM_TO_BINDIR, "../../tools/shimctl"}) {
    const auto place = files.join(files.parent(files.resolve(ours).path), folder);
    const auto file =
        files.resolve(files.join(place, machine.os == Os::windows ? "shimctl.exe" : "shimctl"))
            .path;
    if (files.is_file(file)) return file;
  }
  return {};
}

bool diagnose_for_host(const Process& process, const Settings& settings,
                       HostsDiagnosis& answer) noexcept try {
  const auto target = target_of(process, settings);
  // A driver that crashes or hangs must not take the host with it.
  const auto shimctl = process.privileged ? "" : find_shimctl(target.machine);
  auto quiet = with_environment(settings, target.machine);
  quiet.log_level = LogLevel::off;
  const auto prober = [&](const std::string& path) {
    return probe(path, target.machine.environment, quiet, shimctl);
  };
  answer.diagnosis = diagnose(target, shimctl.empty() ? nullptr : Prober(prober));
  answer.effect = answer.diagnosis.effect();
  answer.summary = answer.diagnosis.summary();
  return true;
} catch (const std::exception&) {
  return false;
}

bool list_needs(const Process& process, const Settings& settings, PackageNeeds& answer) noexcept
    try {
  answer = needs_of_packages(target_of(process, settings));
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace
}  // namespace gpushim::doctor

extern "C" GPUSHIM_API const gpushim::doctor::ModuleTable* gpushim_doctor_module() {
  using namespace gpushim::doctor;
  static constexpr ModuleTable table{GPUSHIM_VERSION, diagnose_for_host, list_needs};
  return &table;
}
