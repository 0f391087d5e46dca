// What diagnoses need to know of NVIDIA's libraries, GPUs and drivers, beyond the loader's catalog.
#pragma once

#include <optional>
#include <string>

#include "loader/catalog/libraries.hpp"

namespace gpushim::doctor {

/// The lowest compute capability that one of NVIDIA's libraries runs on, where that is above its
/// CUDA release's, and the library's first version with that limit.
struct CapabilityLimit {
  loader::Version capability, since;
};
CapabilityLimit capability_limit(loader::Library library, const loader::Version& version);

/// The library that a wheel such as nvidia-cudnn-cu12 holds.
std::optional<loader::Library> library_in_wheel(std::string_view wheel);
/// The wheel that has a library for a CUDA release: "nvidia-cudnn-cu12".
std::string wheel_for(loader::Library library, const loader::Version& cuda);
/// Where that wheel puts it, under site-packages.
std::string folder_of_wheel(loader::Library library, const loader::Version& cuda, loader::Os os);
/// Whether most programs that ask for a library cannot compute on the GPU without it.
bool is_needed_to_compute(loader::Library library);

/// The first CUDA release with kernels for a GPU. Older code runs on it only from PTX.
loader::Version first_cuda_for(const loader::Version& capability);
/// The first branch of the driver that serves a GPU; empty for those before Ampere.
loader::Version first_driver_for(const loader::Version& capability);
/// Whether a file is of a library of NVIDIA's that is not in the catalog, such as NVTX.
bool is_another_nvidia_library(std::string_view file);
/// "NVIDIA_DRIVER_CAPABILITIES=compute,utility", with what else a library of the driver needs.
std::string container_setting_for(loader::Library library);
/// The newest CUDA release that a driver runs, as a major alone from 11 on; empty for none.
loader::Version newest_cuda_for(const loader::Version& driver, loader::Os os);

}  // namespace gpushim::doctor
