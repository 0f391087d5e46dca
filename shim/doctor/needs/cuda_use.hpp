// What a set of binaries shows of its use of CUDA, when nothing else is known of it.
#pragma once

#include "shim/doctor/examination.hpp"
#include "shim/doctor/subject.hpp"

namespace gpushim::doctor {

struct CudaUse {
  /// Those that have any sign, and those of the set that import them. Importers come first.
  std::vector<std::string> binaries;
  std::vector<NamedByEvidence> named;
  loader::Version cuda;        ///< The major that their imports are of.
  std::string_view framework;  ///< The framework whose libraries they import.
  bool imports_cuda = false, has_kernels = false;
  bool names_driver = false;  ///< Other than in a library that a wheel has bundled.

  [[nodiscard]] bool is_certain() const { return imports_cuda || has_kernels; }
};

/// `cuda` is the release that the set is known to be built for, or empty. The strings of NVIDIA's
/// own files are never read.
CudaUse read_cuda_use(Examination& examination, const std::vector<std::string>& files,
                      const loader::Version& cuda, bool reads_strings = true);

/// Where files differ only in their digits and are for different CUDA majors, as
/// cuda_v12/libggml.so and cuda_v13/libggml.so, the files of each major, the newest first.
/// Otherwise all of them.
std::vector<std::vector<std::string>> builds_among(loader::Survey& survey,
                                                   std::vector<std::string> files);

/// Sets how grave a fault can be in a library that only the subject's strings name. `is_alone` says
/// that nothing else in the target uses the GPU.
void weigh_names(Subject& subject, bool is_alone);

/// The shared libraries under a folder. Links to folders are not followed, and a large tree is cut
/// short.
std::vector<std::string> libraries_under(loader::Survey& survey, const std::string& folder,
                                         int depth);

}  // namespace gpushim::doctor
