// Predicts which file the system's own loader takes for a bare name.
#pragma once

#include "loader/machine/search_order.hpp"

namespace gpushim::loader {

class SystemLoader {
 public:
  explicit SystemLoader(Survey& survey) : survey_(&survey) {}

  struct Found {
    std::string path;  ///< Empty for none.
    Via via = Via::none;
  };
  /// Like ld.so, this passes over unreadable files and those for other architectures, but not over
  /// damaged ones or directories.
  Found search(std::string_view name, std::span<const SearchStep> steps);
  std::string in_folders(std::string_view name, const std::vector<std::string>& folders);

  /// The file that the library at `real_path` gets when it asks for `name`; empty for none. On
  /// Windows this tries only the places that every host searches, whatever flags it has set.
  const std::string& pick(std::string_view name, std::string_view real_path);

  /// Whether that is the real file `wanted`.
  bool picks(std::string_view wanted, std::string_view name, std::string_view real_path);
  /// The file in ld.so's cache or the default directories, which every program can reach.
  std::string system_wide(std::string_view name);
  /// Empty when it cannot be told.
  const Version& glibc_version();

 private:
  /// The libraries of one install mostly search alike, and so share one of these.
  struct Route {
    std::vector<SearchStep> steps;
    StringMap<std::string> picks;
  };

  Route& route_of(std::string_view real_path);
  std::vector<SearchStep> steps_of(const std::string& real_path);
  bool stops_at(const std::string& file);
  std::string in_ld_cache(std::string_view name);

  Survey* survey_;
  StringMap<Route*> by_library_;
  StringMap<Route> routes_;
  std::optional<Version> glibc_;
};

}  // namespace gpushim::loader
