// What a log says, as a record whose size does not depend on the log's.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "loader/reason.hpp"
#include "shim/doctor/errors.hpp"
#include "shim/doctor/log/files.hpp"
#include "shim/doctor/log/report.hpp"

namespace gpushim::doctor::logs {

/// A message that means one thing, however its author worded it.
enum class Sign : std::uint8_t {
  gpu_used,
  gpu_listed,
  gpu_present,  ///< Somebody says that there is one, whether or not CUDA works on it.
  device_query_passed,
  cuda_overridden,  ///< A variable picks a package's CUDA build.
  harmless,         ///< It only sounds like a failure. All that follow are failures.

  cpu_only_tensorflow,
  wheels_missing,
  cpu_only_torch,
  cpu_only_jax,
  cpu_only_onnxruntime,
  cpu_only_on_windows,
  no_known_devices,
  no_driver,
  no_kernel_module,
  no_container_runtime,
  no_compute_in_container,
  driver_mismatch,
  no_forward_compatibility,
  driver_too_old,
  stub_library,
  error_code,
  init_failed,
  no_device,
  no_device_in_smi,
  gpu_lost,
  devices_hidden,
  gpu_too_old,
  gpu_not_in_build,
  some_libraries_missing,
  runtime_missing,
  provider_failed,
  extension_failed,
  extension_lacks_function,
  jax_library_missing,
  cudnn_part_differs,
  cudnn_part_missing,
  cudnn_too_old,
  cudnn_shadowed,
  library_did_not_start,
  out_of_resources,
  other_symbol_undefined,
  module_absent,
  package_incomplete,

  // The general rules give these, from words that they know one by one.
  gpu_refused,
  driver_differs,
  driver_old,
  driver_absent,
  built_without_cuda,
  toolkit_differs,
  toolkit_absent,
  cuda_builds_differ,
  framework_differs,
  library_differs,
  libraries_clash,
  compiler_part_absent,
  cuda_unloadable,
  some_library_unloadable,
  gpu_absent,
  cuda_unavailable,

  failure,  ///< Any failure at all, understood or not.
};

/// What kind of machine the text comes from, and what installs its packages.
enum class Platform : std::uint8_t { windows, wsl, container, slurm, jetson, conda, uv, pip };

/// The order of messages in the log, from 1; 0 for never.
using Moment = std::uint64_t;

/// The last time that the log gave a sign.
struct Seen {
  Moment moment = 0;
  Report report = Report::unstated;
  std::string words = {};        ///< The log's own.
  loader::Library library = {};  ///< The one that the words are about, if any.
};

/// The last that the log says about one file.
struct LoggedLoad {
  File file;
  bool opened = false;
  loader::Reason reason = loader::Reason::not_installed;
  std::string detail = {};  ///< The cause in the log's words, unless it is a plain "not found".
  File culprit = {};        ///< The dependency at fault, where the log names one.
  bool by_dso_loader = false;
  /// The line is gpushim's, and names its reason. Its `detail` is only ever quoted.
  bool is_own = false;
  bool is_recognised = true;     ///< False when `reason` is only a guess at what `detail` means.
  bool by_general_rule = false;  ///< The file was only named near a failure.
  Moment moment = 0;
  Report report = Report::unstated;
  std::string asker = {};  ///< The Python package in whose code it failed; empty for none.
};

/// A file whose whole path the text shows, apart from any failure.
struct ShownCopy {
  File file;
  std::string folder;
};

/// An installed Python or conda package.
struct ListedPackage {
  std::string name;           ///< In lower case, with hyphens. PyTorch is always "torch".
  std::string version;        ///< As written: "2.5.1+cu124". Empty if only its build is shown.
  loader::Version cuda = {};  ///< The release that it was built for, where the text says.
  bool is_cpu_build = false;

  [[nodiscard]] loader::Version number() const { return loader::Version::leading(version); }
};

struct Evidence {
  std::vector<LoggedLoad> loads;
  std::vector<File> named_files;  ///< NVIDIA's, wherever they appear.
  std::vector<ShownCopy> copies;
  std::vector<loader::Version> toolkits;  ///< As nvcc, deviceQuery and folder names show them.
  loader::Version nvcc;
  std::vector<std::string> gpus;
  loader::Os os = loader::Os::gnu_linux;
  loader::Version driver, driver_library;  ///< The kernel module's, and libcuda's.
  loader::Version driver_cuda;             ///< The newest CUDA that the driver runs.
  loader::Version capability;
  loader::Version refused_capability, least_capability;  ///< The GPU's, and the build's.
  loader::Version cudnn_found, cudnn_needed;
  const ErrorCode* code = nullptr;  ///< For Sign::error_code.
  std::string requirements;         ///< Of onnxruntime's provider.
  std::vector<ListedPackage> packages;
  std::vector<std::string> imports;  ///< Top-level names in site-packages, the last seen last.
  std::string environment;           ///< The prefix of the Python environment that has them.
  std::set<Platform> platforms;

  void see(Sign sign, std::string words = {}, loader::Library library = {});
  [[nodiscard]] const Seen& seen(Sign sign) const { return signs_[static_cast<std::size_t>(sign)]; }
  [[nodiscard]] Moment when(Sign sign) const { return seen(sign).moment; }
  /// Whether it was seen, and no later run got a GPU in spite of it.
  [[nodiscard]] bool stands(Sign sign) const { return when(sign) > when(Sign::gpu_used); }
  [[nodiscard]] Moment now() const { return clock_; }
  /// Whether a failure has been recorded in the line that is being read.
  [[nodiscard]] bool line_has_failure() const { return last_failure_ > line_start_; }
  /// Whether anything has, apart from facts.
  [[nodiscard]] bool line_is_understood() const { return clock_ > line_start_; }
  /// Whether a traceback's frame in a package was among the last few lines.
  [[nodiscard]] bool is_after_frame() const;
  /// Gives the failures of the line that ends the way in which it reported them.
  void end_line(Excerpt line, Report report);

  /// Replaces what was known of that file.
  void add(LoggedLoad load);
  /// Leaves alone a fuller account of that file's failure, which the same line may have given.
  void add_absent(LoggedLoad load);
  void add_named_file(const File& file);
  void add_copy(ShownCopy copy);
  void add_toolkit(const loader::Version& release);
  void add_gpu(const std::string& name);
  /// Adds to what was known of that package.
  void add_package(ListedPackage package);
  void add_import(const std::string& name);

  [[nodiscard]] const LoggedLoad* load_of(const File& file) const;
  [[nodiscard]] const ListedPackage* package(std::string_view name) const;
  [[nodiscard]] bool is_on(Platform platform) const { return platforms.contains(platform); }

 private:
  std::array<Seen, static_cast<std::size_t>(Sign::failure) + 1> signs_{};
  Moment clock_ = 0, line_start_ = 0, last_failure_ = 0;
  std::uint64_t lines_since_import_ = 0;
};

/// Whether programs run on the GPU without it.
bool is_optional(const File& file);
/// Whether it is a warning about a library that programs do without.
bool is_dispensable(const LoggedLoad& load);

}  // namespace gpushim::doctor::logs
