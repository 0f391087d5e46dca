// Which packages a Python environment has, and which binaries are each one's.
#pragma once

#include <map>

#include "shim/doctor/python/installed.hpp"

namespace gpushim::doctor {

/// A distribution, or a module that no distribution claims.
struct PythonPackage {
  const Site* site;
  const Distribution* distribution;
  std::vector<std::string> modules = {}, files = {};

  [[nodiscard]] std::string_view name() const {
    return distribution != nullptr ? distribution->name : modules.front();
  }
};

/// By name, or by path for one with no distribution. Frameworks and NVIDIA's wheels are left out.
std::map<std::string, PythonPackage> list_packages(const Installed& installed);

}  // namespace gpushim::doctor
