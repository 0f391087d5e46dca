// Assignments as each shell reads them. What would need the shell itself is a Refusal.
#pragma once

#include "tools/shimctl/env_file/variables.hpp"

namespace gpushim::shimctl::env_file {

/// Takes one line of sh, bash or zsh from `rest`, with the lines that a quote or `\` joins to it.
void read_sh_line(std::string_view& rest, Variables& variables);

/// What follows `set ` in a line of cmd.
void read_cmd_assignment(std::string_view assignment, Variables& variables);

/// A line that starts with `$env:` or `${env:`.
void read_powershell_line(std::string_view line, Variables& variables);

}  // namespace gpushim::shimctl::env_file
