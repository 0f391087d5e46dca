// The distributions of one Python environment, and what they require of each other.
#pragma once

#include <deque>
#include <set>
#include <span>

#include "shim/doctor/python/site.hpp"

namespace gpushim::doctor {

/// A requirement that is in force.
struct VersionPin {
  const Distribution* by;
  const Requirement* requirement;
};

/// A row of a distribution's RECORD.
struct Claim {
  const Distribution* by;
  const loader::WheelFile* row;
};

class Installed {
 public:
  Installed(loader::Survey& survey, loader::PythonEnvironment environment, RecordCache& cache);
  Installed(const Installed&) = delete;
  Installed& operator=(const Installed&) = delete;
  ~Installed() = default;

  /// As `Site::find`, in the order that Python imports.
  [[nodiscard]] const Distribution* find(std::string_view names) const;
  /// The requirements on a distribution, installed or not. That of an extra counts if another
  /// distribution asks for the extra.
  [[nodiscard]] std::span<const VersionPin> pins_on(std::string_view name) const;
  [[nodiscard]] bool is_dependency(std::string_view name) const { return !pins_on(name).empty(); }
  /// What a distribution requires, itself and through the extras of others that it asks for.
  [[nodiscard]] std::vector<const Requirement*> required_by(const Distribution& distribution) const;

  const loader::PythonEnvironment python;
  std::deque<Site> sites;
  /// Less those that an earlier site hides.
  std::vector<const Distribution*> distributions;
  /// The binaries that more than one distribution has installed, and the main files of NVIDIA's
  /// wheels. By full path.
  std::map<std::string, std::vector<Claim>> shared_files, wheel_files;

 private:
  void put_in_force(const Distribution& distribution, const std::string& extra);

  loader::StringMap<std::vector<VersionPin>> pins_;
  std::set<std::pair<const Distribution*, std::string>> in_force_;
};

}  // namespace gpushim::doctor
