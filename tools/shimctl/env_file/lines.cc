#include "tools/shimctl/env_file/lines.hpp"

#include <algorithm>
#include <array>

#include "loader/text/strings.hpp"
#include "tools/shimctl/env_file/variables.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;

/// The commands that list an environment, and none for a prompt that waits.
constexpr auto listing_commands = std::to_array<std::string_view>(
    {"", "env", "printenv", "set", "export", "declare", "typeset", "cmd", "cat", "type"});

bool starts_function(std::string_view rest) {
  const auto line = trim(take_line(rest));
  // `env` prints an exported function as BASH_FUNC_name%%=() { ...
  if (line.starts_with("BASH_FUNC_")) return after(line, "=").starts_with("() {");
  if (contains(line, "=") || line.starts_with('#')) return false;
  const bool is_head = trim(line, " {").ends_with("()") || line.starts_with("function ");
  return is_head && (line.ends_with('{') || trim(take_line(rest)) == "{");
}

}  // namespace

bool take(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

std::string_view take_line(std::string_view& rest) {
  const auto line = until(rest, "\n");
  rest.remove_prefix(line.size());
  take(rest, "\n");
  return line;
}

void take_blanks(std::string_view& rest) { rest.remove_prefix(indentation(rest).size()); }

std::string_view take_name(std::string_view& rest) {
  std::size_t size = 0;
  while (size < rest.size() &&
         (is_letter(rest[size]) || rest[size] == '_' || (size > 0 && is_digit(rest[size]))))
    ++size;
  const auto name = rest.substr(0, size);
  rest.remove_prefix(size);
  return name;
}

bool take_function(std::string_view& rest) {
  if (!starts_function(rest)) return false;
  const auto margin = indentation(take_line(rest));
  while (!rest.empty()) {
    if (auto line = take_line(rest); take(line, margin) && line.starts_with('}')) return true;
  }
  throw Refusal("it starts a function, and no line ends that with }");
}

bool starts_with_one_of(std::string_view text, std::string_view characters) {
  return !text.empty() && contains(characters, text.substr(0, 1));
}

std::string_view indentation(std::string_view line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool is_listed_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || contains("_().-:@/%+", {&c, 1});
  });
}

bool is_prompt(std::string_view line) {
  line = trim(line);
  const auto prompt = until(line, "$#%>");
  if (prompt.size() == line.size() || contains(line, "=")) return false;
  const bool looks_like_one = prompt.empty() || contains(prompt, "@") ||
                              prompt.starts_with("PS ") || prompt.starts_with("bash-") ||
                              (line[prompt.size()] == '>' && contains(prompt, ":\\"));
  const auto command = until(trim(line.substr(prompt.size() + 1)), " |>");
  return looks_like_one && std::ranges::count(listing_commands, command) > 0;
}

}  // namespace gpushim::shimctl::env_file
