// shimctl which: what resolves, and why.
#pragma once

#include "loader/resolution.hpp"
#include "tools/shimctl/command.hpp"
#include "tools/shimctl/machine_options.hpp"

namespace gpushim::shimctl {

struct WhichOptions {
  std::vector<std::string> requests;
  std::optional<std::string> cuda, program;
  bool all = false, json = false;
  MachineOptions machine;
};

Outcome which(const WhichOptions& options, bool colour);

/// Set where the release could be too new for a GPU that this driver serves, and the files do not
/// say which GPU there is.
std::string note_on_capability(const loader::Resolution& resolution);

std::string which_as_json(const loader::Resolution& resolution);
std::string which_as_table(const loader::Resolution& resolution, bool all, bool colour);

}  // namespace gpushim::shimctl
