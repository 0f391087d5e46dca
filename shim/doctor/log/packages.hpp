// What the packages in a log say, and how to install one there.
#pragma once

#include <string>
#include <vector>

#include "shim/doctor/log/evidence.hpp"

namespace gpushim::doctor::logs {

/// The CUDA release of the PyTorch that the text shows; empty if it does not say.
loader::Version torch_cuda(const Evidence& evidence);
bool has_cpu_torch(const Evidence& evidence);
/// Whether a traceback goes through a package, or the text lists it.
bool uses(const Evidence& evidence, std::string_view package);
/// Whether an import name is that of a package that is compiled against PyTorch.
bool is_torch_add_on(std::string_view name);

/// A listed package that holds a library, and which of its builds that is.
struct Provider {
  std::string title;     ///< "nvidia-cudnn-cu12 9.1.0.70"
  loader::Version cuda;  ///< For a library of the toolkit.
  loader::Version abi;   ///< For any other.
};
std::vector<Provider> providers_of(loader::Library library, const Evidence& evidence);

/// "`uv pip install x`" for "install x": in backticks, with the installer that the text shows.
std::string pip_in_words(std::string_view arguments, const Evidence& evidence);
/// The same as lines that run as they stand. None unless the text shows both the installer and the
/// environment.
std::vector<std::string> pip_commands(const std::vector<std::string>& steps,
                                      const Evidence& evidence);

/// The arguments that install JAX's plugin for the environment's CUDA; empty if that is not shown.
std::string jax_install(const Evidence& evidence);
std::string how_to_get_jax_plugin(const Evidence& evidence);
std::string how_to_get_torch_for_cuda(const Evidence& evidence);

/// For a package that was built against another release of its framework; `name` may be empty.
std::string how_to_match_framework(std::string_view name, const Evidence& evidence);
/// "CUDA 12 and cuDNN 9", or what can be said without onnxruntime's version.
std::string onnxruntime_needs(const Evidence& evidence);
/// The line that puts a folder on Linux's library path; none for a path that would need quotes,
/// as pasting may have changed such a one.
std::vector<std::string> search_commands(const std::string& folder);

}  // namespace gpushim::doctor::logs
