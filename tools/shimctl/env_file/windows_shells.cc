// The assignments of cmd and of PowerShell.
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/env_file/lines.hpp"
#include "tools/shimctl/env_file/shells.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;

/// As Variables::use, but Windows' own folders, such as ProgramFiles, have their usual defaults.
std::string value_or_default(std::string_view name, std::string_view assigned,
                             Variables& variables) {
  const auto reference = text("%{}%", name);
  auto usual = Environment(variables.os).expand(reference);
  if (variables.find(name) == nullptr && usual != reference) return usual;
  return std::string(variables.use(name, assigned));
}

std::string expand_percents(std::string_view rest, std::string_view assigned,
                            Variables& variables) {
  std::string value;
  for (; contains(rest, "%"); rest = after(after(rest, "%"), "%")) {
    const auto name = until(after(rest, "%"), "%");
    if (!contains(after(rest, "%"), "%") || !is_listed_name(name) || contains(name, ":"))
      throw Refusal("of cmd's uses of %, only %NAME% is read here");
    value.append(until(rest, "%")).append(value_or_default(name, assigned, variables));
  }
  return value.append(rest);
}

/// Takes $env:NAME or ${env:NAME}, and gives the name.
std::string_view take_reference(std::string_view& rest) {
  std::string_view name;
  if (starts_with_any_case(rest, "$env:")) {
    rest = after(rest, ":");
    name = take_name(rest);
    // PowerShell takes a colon or a question mark for a part of the name.
    if (starts_with_one_of(rest, ":?")) name = {};
  } else if (starts_with_any_case(rest, "${env:") && contains(rest, "}")) {
    name = until(after(rest, ":"), "}");
    rest = after(rest, "}");
  }
  if (name.empty())
    throw Refusal("of PowerShell's uses of $, only $env:NAME and ${env:NAME} are read here");
  return name;
}

/// Takes a string or a variable.
std::string take_term(std::string_view& rest, std::string_view assigned, Variables& variables) {
  take_blanks(rest);
  if (rest.starts_with('$')) return value_or_default(take_reference(rest), assigned, variables);
  if (!starts_with_one_of(rest, "'\""))
    throw Refusal("PowerShell would run this value as a command; put it in quotes");
  const std::string quote(1, rest.front());
  rest.remove_prefix(1);
  std::string value;
  while (!rest.empty()) {
    if (take(rest, quote)) {
      if (!take(rest, quote)) return value;
      value += quote;
    } else if (quote == "\"" && rest.starts_with('$')) {
      value += value_or_default(take_reference(rest), assigned, variables);
    } else {
      if (quote == "\"" && take(rest, "`") && !starts_with_one_of(rest, "`$\""))
        throw Refusal("of PowerShell's escapes, only ``, `$ and `\" are read here");
      value += rest.front();
      rest.remove_prefix(1);
    }
  }
  throw Refusal(text("its {} is not closed on the same line", quote));
}

void assign(std::string_view name, std::string_view value, Variables& variables) {
  if (value.empty()) {
    variables.unset(name);
  } else {
    variables.set(name, value);
  }
}

void read_powershell_assignment(std::string_view& rest, Variables& variables) {
  const auto name = take_reference(rest);
  take_blanks(rest);
  auto value = take(rest, "+") ? value_or_default(name, name, variables) : "";
  if (!take(rest, "=")) throw Refusal("it assigns nothing; write $env:NAME = 'value'");
  take_blanks(rest);
  const auto word = until(rest, " \t;");
  const bool is_digit_alone = word.size() == 1 && is_digit(word.front());
  if (is_digit_alone || word == "-1" || equals_any_case(word, "$null")) {
    if (!word.starts_with('$')) value += word;
    rest.remove_prefix(word.size());
  } else {
    do {
      value += take_term(rest, name, variables);
      take_blanks(rest);
    } while (take(rest, "+"));
  }
  assign(name, value, variables);
}

}  // namespace

void read_cmd_assignment(std::string_view assignment, Variables& variables) {
  take_blanks(assignment);
  bool is_quoted = false;
  for (const char c : assignment) {
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted && contains("&|<>^", {&c, 1}))
      throw Refusal(text("cmd acts on its {}; write set \"NAME=value\"", c));
  }
  // In set "A=b", cmd ignores all from the last quote on.
  if (take(assignment, "\"")) assignment = assignment.substr(0, assignment.rfind('"'));
  const auto name = until(assignment, "=");
  if (name == assignment || name.starts_with('/') || !is_listed_name(name))
    throw Refusal("only set NAME=value is read here, with no option and no space before the =");
  assign(name, expand_percents(after(assignment, "="), name, variables), variables);
}

void read_powershell_line(std::string_view line, Variables& variables) {
  for (take_blanks(line); !line.empty() && !line.starts_with('#'); take_blanks(line)) {
    read_powershell_assignment(line, variables);
    take_blanks(line);
    if (!take(line, ";") && !line.empty() && !line.starts_with('#'))
      throw Refusal("only strings and variables, joined by +, are read here as a value");
  }
}

}  // namespace gpushim::shimctl::env_file
