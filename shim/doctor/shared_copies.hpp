#pragma once

#include <map>

#include "shim/doctor/causes.hpp"

namespace gpushim::doctor {

/// A process has one file of a name, so what a framework has loaded is what every later package
/// gets.
class SharedCopies {
 public:
  /// Notes the copies that a framework loads.
  void add(const Model& model);
  /// A library that a subject does not find may be there once a framework has been imported. The
  /// error is then only a warning.
  void excuse(Ranked& ranked) const;
  /// Adds a warning wherever one framework's copy is too old for another framework.
  void add_clashes(std::vector<Ranked>& found) const;

 private:
  struct Held {
    std::string title, key, real;
    loader::Version version, floor;
    loader::Library library;
    bool is_loaded_at_import;
  };

  std::multimap<std::string, Held> held_;  ///< By the name that is asked for.
};

}  // namespace gpushim::doctor
