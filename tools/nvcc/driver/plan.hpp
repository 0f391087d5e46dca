// What an nvcc command would do. nvcc says that itself, with --dryrun, so that its many options,
// option files and variables need no second reader.
#pragma once

#include <string_view>

#include "tools/nvcc/source.hpp"

namespace gpushim::nvcc {

struct Plan {
  std::vector<Source> sources;
  Words other_sources;        ///< C and C++ files.
  bool keeps_objects = true;  ///< Otherwise they are only steps to a program or a library.
  bool links = false;
  bool links_statically = false;
  Words libraries;          ///< What follows each -l of the link.
  unsigned cuda_major = 0;  ///< 0 if nvcc did not say.
};

Plan read_plan(std::string_view dry_run);

}  // namespace gpushim::nvcc
