// What steers the loader: the host's choices, with the GPUSHIM_* variables laid over them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/machine/machine.hpp"
#include "loader/request.hpp"

namespace gpushim::loader {

/// In default order.
enum class Source : std::uint8_t {
  pin,
  loaded,
  override,
  app,
  path,
  python,
  conda,
  toolkit,
  system,
  known,
  /// The second half of `system`: as in ld.so, the default directories come after the cache. No
  /// policy or result names it.
  system_defaults,
};
std::string_view name_of(Source source);
/// The sources that a policy orders: all but `pin` and `loaded`, which are always in force.
std::vector<Source> optional_sources();

enum class LogLevel : std::uint8_t { off, warn, info, debug };
enum class Fallback : std::uint8_t { no_device, cpu, abort };

struct Pin {
  std::string path;  ///< Absolute.
  std::string set_by;
};

struct Settings {
  std::vector<std::string> directories;  ///< Absolute.
  std::map<Library, Pin> pins;
  std::optional<std::vector<Source>> policy;
  Version cuda;
  Fallback fallback = Fallback::no_device;
  LogLevel log_level = LogLevel::info;
  std::string log_file;
  /// How long shimctl waits for the driver. cuInit takes seconds for each GPU that is asleep.
  std::uint32_t probe_seconds = 45;
  bool use_environment = true;
  /// One sentence for each variable with a wrong value. Such a variable has no effect.
  std::vector<std::string> complaints;
};

/// The only place that reads GPUSHIM_* variables.
Settings with_environment(Settings host, const Machine& machine);

Parsed<std::vector<Source>> parse_policy(std::string_view typed);
Parsed<Fallback> parse_fallback(std::string_view typed);

}  // namespace gpushim::loader
