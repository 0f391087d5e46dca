#include "tools/shimctl/env_file/style.hpp"

#include <algorithm>

#include "loader/text/strings.hpp"
#include "tools/shimctl/env_file/lines.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;

bool is_one_of(std::string_view word, std::string_view choices) {
  return std::ranges::count(words(choices), word) > 0;
}

/// Variables that a shell, a container or Windows sets, and that people do not write.
bool is_set_by_a_session(std::string_view name, std::string_view value, Os os) {
  if (name.starts_with("BASH_FUNC_")) return true;
  if (value.empty() || until(value, "$`'\"") != value) return false;
  if (os == Os::windows) return is_one_of(upper(name), "ALLUSERSPROFILE COMSPEC PATHEXT");
  return is_one_of(name, "_ SHLVL PWD OLDPWD LS_COLORS");
}

}  // namespace

bool starts_with_sh_keyword(std::string_view line) {
  const auto word = until(line, " \t");
  return is_one_of(word, "export declare typeset unset") &&
         !trim(line.substr(word.size())).starts_with('=');
}

Style style_of(std::string_view content, Os os) {
  bool has_session = false, has_keyword = false, has_comment = false, in_function = false;
  int container_variables = 0;
  while (!content.empty()) {
    const auto line = trim(take_line(content));
    const auto name = until(line, "=");
    if (!in_function) {
      if (name == "OPTIND") return Style::shell_dump;
      has_session = has_session || is_set_by_a_session(name, after(line, "="), os);
      container_variables += name == "HOSTNAME" || line.starts_with("HOME=/") ? 1 : 0;
      has_comment = has_comment || line.starts_with('#');
      has_keyword = has_keyword || line.starts_with("#!") || starts_with_sh_keyword(line) ||
                    trim(line, " ;").ends_with("export " + std::string(name));
    }
    in_function = in_function ? line != "}" : name.starts_with("BASH_FUNC_");
  }
  if (has_session || container_variables == 2) return has_keyword ? Style::unknown : Style::listing;
  if (has_keyword) return Style::script;
  return has_comment ? Style::commented : Style::unknown;
}

}  // namespace gpushim::shimctl::env_file
