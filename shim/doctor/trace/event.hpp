// One step of ld.so's work in one process.
#pragma once

#include "loader/machine/path.hpp"
#include "loader/machine/search_order.hpp"

namespace gpushim::doctor {

struct Event {
  enum class Kind : std::uint8_t {
    started,  ///< `file` is the program.
    asked,    ///< `file` is the name that `asker` asks for.
    tried,    ///< `file` is a path, reached by `via`. RUNPATH shows as RPATH.
    mapped,   ///< `file` ends the search that is going on.
    unmapped,
    settled,  ///< The load is over, but for binding its symbols.
    passed,   ///< `file` was mapped in a load that has none of the catalog's names so far.
  };

  int process;
  Kind kind;
  std::string file = {}, asker = {};
  loader::Via via = loader::Via::none;
  std::string directory = {};  ///< The current one.

  /// `file` or `asker` as a full path.
  [[nodiscard]] std::string absolute(std::string_view path) const {
    return loader::path::absolute(loader::Os::gnu_linux, path, directory.empty() ? "/" : directory);
  }
};

}  // namespace gpushim::doctor
