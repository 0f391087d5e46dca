// What official builds of the frameworks need, for a release that is not installed or whose own
// records do not say.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/catalog/descriptor.hpp"
#include "loader/platform.hpp"
#include "loader/request.hpp"
#include "loader/text/version.hpp"

namespace gpushim::doctor {

struct FrameworkRelease {
  std::string_view framework;   ///< Its name in the package index.
  loader::Version first, last;  ///< Major and minor.
  loader::Version cuda, cudnn;  ///< cuDNN's is the oldest that will do.
};

/// Oldest first; empty for a framework that we have no table for.
std::vector<FrameworkRelease> releases_of(std::string_view framework);
/// A release past the table needs what the newest known one does.
std::optional<FrameworkRelease> release_of(std::string_view framework,
                                           const loader::Version& version);
/// "2.1 to 2.3", for releases in order; empty for none.
std::string describe(const std::vector<FrameworkRelease>& releases);

/// A release as a person asks for it: "tensorflow==2.3", "torch==2.5.1+cu118", "jax[cuda13]==0.8".
struct NamedRelease {
  FrameworkRelease needs;  ///< Its `cuda` is empty for a build without CUDA.
  loader::Version version;
};
loader::Parsed<NamedRelease> parse_named_release(std::string_view typed, loader::Os os);

/// 12.4 for "2.5.1+cu124" and for "2.6+cu124torch2.5"; 12 for "+cu12". Empty for no such tag.
loader::Version cuda_in_tag(std::string_view version);
/// 12 for "nvidia-cudnn-cu12" and for "cupy-cuda12x"; 10.2 for "cupy-cuda102". Empty for none.
loader::Version cuda_in_name(std::string_view distribution);
/// "cu124"
std::string tag_of(const loader::Version& cuda);

/// The CUDA releases that PyTorch's own index has a release for, the oldest first.
std::vector<loader::Version> torch_builds(const loader::Version& torch);
/// The last patch of each of PyTorch's releases, the oldest first.
std::vector<loader::Version> torch_releases();
std::string torch_index(const loader::Version& cuda);

/// The lowest compute capability that PyTorch's wheels run on. Their files do not say.
loader::Version oldest_torch_capability(const loader::Version& torch, const loader::Version& cuda,
                                        loader::Os os);
/// The oldest cuDNN that a release of PyTorch has bundled; empty where we do not know.
loader::Version cudnn_bundled_with_torch(const loader::Version& torch, const loader::Version& cuda);

}  // namespace gpushim::doctor
