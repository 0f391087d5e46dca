#include "shim/doctor/nvidia_facts.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::doctor {

using namespace loader;

CapabilityLimit capability_limit(Library library, const Version& version) {
  const CapabilityLimit cudnn{{7, 5}, {9, 11}};
  return library->name == "cudnn" && version.size() > 1 && version >= cudnn.since
             ? cudnn
             : CapabilityLimit{};
}

std::optional<Library> library_in_wheel(std::string_view wheel) {
  const auto spelt = replace_all(wheel, "-", "_");
  const auto all = libraries();
  const auto found =
      std::ranges::find_if(all, [&](Library one) { return is_wheel_of(one, spelt); });
  return found == all.end() ? std::nullopt : std::optional(*found);
}

std::string wheel_for(Library library, const Version& cuda) {
  const auto names = words(library->wheels);
  const bool is_recent = cuda[0] >= 13;
  // The toolkit's own wheels dropped the ending that names the major in CUDA 13.
  const auto ending =
      library->ships == Ships::with_toolkit && is_recent ? "" : text("-cu{}", cuda[0]);
  return replace_all(is_recent ? names.front() : names.back(), "_", "-") + ending;
}

std::string folder_of_wheel(Library library, const Version& cuda, Os os) {
  const auto wheel = words(library->wheels).back();
  if (library->ships == Ships::with_toolkit && cuda[0] >= 13)
    return text("nvidia/cu{}/{}", cuda[0], os == Os::windows ? "bin/x86_64" : "lib");
  const auto own = until(library->places(os).wheels, "|");
  if (!own.empty() && (own.starts_with("nvidia/") || !wheel.starts_with("nvidia_")))
    return replace_all(own, "*", cuda.first(1).str());
  return text("nvidia/{}/{}", after(wheel, "nvidia_"), os == Os::windows ? "bin" : "lib");
}

bool is_needed_to_compute(Library library) {
  return std::ranges::count(
             words("cudart cublas cublaslt cudnn cufft curand cusolver cusparse nvrtc"),
             library->name) > 0;
}

Version first_cuda_for(const Version& capability) {
  if (capability[0] >= 10) return {12, 8};
  if (capability[0] == 9) return {11, 8};
  return capability[0] == 8 ? Version{11, 0} : Version{};
}

Version first_driver_for(const Version& capability) {
  if (capability[0] >= 10) return {570};
  if (capability >= Version{8, 9}) return {520};
  return capability[0] == 8 ? Version{450} : Version{};
}

bool is_another_nvidia_library(std::string_view file) {
  const auto name = lower(file.starts_with("lib") ? file.substr(3) : file);
  return std::ranges::any_of(words("nvtoolsext npp nvjpeg2k nvshmem_"),
                             [&](auto stem) { return name.starts_with(stem); });
}

std::string container_setting_for(Library library) {
  const std::string usual = "NVIDIA_DRIVER_CAPABILITIES=compute,utility";
  return contains(usual, library->capability) ? usual
                                              : usual + ',' + std::string(library->capability);
}

Version newest_cuda_for(const Version& driver, Os os) {
  for (const auto& series : known_series()) {
    if (!driver.older_than(driver_floor(series, os))) return compatibility_family(series);
  }
  return {};
}

}  // namespace gpushim::doctor
