// Taking an --env file's text apart, and knowing its lines by their looks. Lines end in \n alone.
#pragma once

#include <string_view>

namespace gpushim::shimctl::env_file {

/// Each of these removes what it takes from the front of `rest`.
bool take(std::string_view& rest, std::string_view prefix);
std::string_view take_line(std::string_view& rest);
void take_blanks(std::string_view& rest);
/// A name as sh has them: letters, digits and underscores, with no digit first. May be empty.
std::string_view take_name(std::string_view& rest);
/// Takes a shell function's definition, if `rest` starts with one. Refuses one that never ends.
bool take_function(std::string_view& rest);

bool starts_with_one_of(std::string_view text, std::string_view characters);
/// The blanks that `line` starts with.
std::string_view indentation(std::string_view line);
/// Whether the text before a line's `=` can be a name in the output of `env`.
bool is_listed_name(std::string_view name);
/// A prompt that was copied along with a command's output, such as `me@box:~$ env` or `C:\>set`.
bool is_prompt(std::string_view line);

}  // namespace gpushim::shimctl::env_file
