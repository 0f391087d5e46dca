// `A=$B #1` is a value as it stands in the output of `env`, and an expansion and a comment in a
// script. Only the file's other lines can say which of the two it is.
#pragma once

#include <cstdint>
#include <string_view>

#include "loader/platform.hpp"

namespace gpushim::shimctl::env_file {

enum class Style : std::uint8_t {
  listing,     ///< From `env` or cmd's `set`: it has variables that only a session sets.
  shell_dump,  ///< From sh's `set`, which quotes as a script does and prints its functions last.
  script,      ///< It has `export` or the like.
  commented,   ///< It has comments, so a person wrote it, who may not have quoted a space.
  unknown,
};

Style style_of(std::string_view content, loader::Os os);

/// Whether a line starts with a command of sh that sets or unsets variables, such as `export`.
bool starts_with_sh_keyword(std::string_view line);

}  // namespace gpushim::shimctl::env_file
