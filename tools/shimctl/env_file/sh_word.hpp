// A word of sh, with its quotes, $NAME, ${NAME:+word}, ${NAME:-word} and ~.
#pragma once

#include "tools/shimctl/env_file/variables.hpp"

namespace gpushim::shimctl::env_file {

/// Outside quotes, each of these ends a word.
constexpr std::string_view word_ends = " \t\n;&|<>()";

/// Takes a word from `rest` and expands it, as the new value of the variable `assigned`.
std::string take_word(std::string_view& rest, Variables& variables, std::string_view assigned = {});

/// Refuses a line that would run something. `what` says how it would.
[[noreturn]] void refuse_command(std::string_view what);

}  // namespace gpushim::shimctl::env_file
