#include "loader/search/driver_host.hpp"

#include "loader/text/strings.hpp"

namespace gpushim::loader {
namespace {

constexpr std::size_t largest_proc_file = 4096;

}  // namespace

Version kernel_module_version(Survey& survey) {
  for (const auto* file : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    const auto report = survey.files.read(file, largest_proc_file);
    // The second line is the compiler's version.
    for (const auto word : words(until(report, "\n"), " \t\r")) {
      const auto version = Version::parse(word);
      if (version && version->size() > 1) return *version;
    }
  }
  return {};
}

std::vector<Gpu> listed_gpus(Survey& survey) {
  std::vector<Gpu> gpus;
  for (const auto& gpu : survey.files.glob({}, "/proc/driver/nvidia/gpus/*")) {
    const auto report = survey.files.read(survey.files.join(gpu, "information"), largest_proc_file);
    const auto model = trim(until(after(report, "Model:"), "\n"));
    gpus.push_back({std::string(model), capability_of_model(model)});
  }
  return gpus;
}

bool is_wsl(Survey& survey) { return survey.files.exists("/dev/dxg"); }

}  // namespace gpushim::loader
