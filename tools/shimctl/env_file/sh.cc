// The commands of sh that set variables.
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/env_file/lines.hpp"
#include "tools/shimctl/env_file/sh_word.hpp"
#include "tools/shimctl/env_file/shells.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;
using State = Variables::State;

/// Takes the blanks and any comment before a command's next word. False if it has no more.
bool has_word(std::string_view& rest) {
  for (take_blanks(rest); take(rest, "\\\n");) take_blanks(rest);
  if (rest.starts_with('#')) rest.remove_prefix(until(rest, "\n").size());
  if (rest.empty() || starts_with_one_of(rest, "\n;")) return false;
  if (starts_with_one_of(rest, word_ends))
    refuse_command(text("its {} is not in quotes, so it belongs to a command", rest.front()));
  return true;
}

/// The words of an array, after its opening parenthesis.
std::vector<std::string> take_array(std::string_view& rest, Variables& variables) {
  std::vector<std::string> elements;
  for (take_blanks(rest); !take(rest, ")"); take_blanks(rest)) {
    if (!has_word(rest)) throw Refusal("its ( is not closed on the same line");
    elements.push_back(take_word(rest, variables));
  }
  return elements;
}

struct Assignment {
  std::string name, value;
  bool is_array = false;  ///< No shell exports one.
};

bool starts_assignment(std::string_view rest) {
  return !take_name(rest).empty() && (rest.starts_with('=') || rest.starts_with("+="));
}

Assignment take_assignment(std::string_view& rest, Variables& variables) {
  const std::string name(take_name(rest));
  std::string start(take(rest, "+") ? variables.use(name, name) : "");
  take(rest, "=");
  if (take(rest, "(")) return {name, join(take_array(rest, variables), ":"), true};
  return {name, start + take_word(rest, variables, name)};
}

void assign(const Assignment& assignment, State state, Variables& variables) {
  if (assignment.is_array) {
    variables.unset(assignment.name);
  } else {
    variables.set(assignment.name, assignment.value, state);
  }
}

[[noreturn]] void refuse_stray_word(std::string_view rest) {
  throw Refusal(
      text("'{}' is no assignment; a value with spaces needs quotes, and = has no spaces "
           "around it",
           until(rest, " \t\n").substr(0, 60)));
}

/// export "A=b c"
Assignment take_quoted_assignment(std::string_view& rest, Variables& variables) {
  const auto written = rest;
  if (!starts_assignment(rest.substr(1))) refuse_stray_word(written);
  const auto name = until(rest.substr(1), "+=");
  const auto word = take_word(rest, variables, name);
  if (word[name.size()] != '=') refuse_stray_word(written);
  return {std::string(name), word.substr(name.size() + 1)};
}

/// What follows `export`, `declare` or `typeset`.
void read_declaration(std::string_view& rest, bool is_export, Variables& variables) {
  std::string options;
  while (has_word(rest) && rest.starts_with('-')) options += take_word(rest, variables);
  if (const auto at = options.find_first_not_of("-xrgaAiTU0123456789"); at != std::string::npos)
    throw Refusal(text("its option -{} is not read here", options[at]));
  const auto state = is_export || contains(options, "x") ? State::exported : State::local;

  // A shell expands all the words before it assigns any.
  std::vector<Assignment> assignments;
  while (has_word(rest)) {
    if (starts_with_one_of(rest, "'\"")) {
      assignments.push_back(take_quoted_assignment(rest, variables));
    } else if (starts_assignment(rest)) {
      assignments.push_back(take_assignment(rest, variables));
    } else {
      const auto written = rest;
      const std::string name(take_name(rest));
      const auto* value = variables.find(name);
      const bool is_whole = !name.empty() && (rest.empty() || starts_with_one_of(rest, word_ends));
      if (!is_whole || (value == nullptr && !assignments.empty())) refuse_stray_word(written);
      if (contains(options, "T") && has_word(rest) && starts_assignment(rest)) {
        // zsh prints PATH as: export -T PATH path=( /usr/bin /bin )
        assignments.push_back({name, take_assignment(rest, variables).value});
      } else if (value != nullptr && state == State::exported) {
        assignments.push_back({name, std::string(variables.use(name, name))});
      }
    }
  }
  for (const auto& assignment : assignments) {
    // A variable that is exported stays so.
    assign(assignment, variables.is_exported(assignment.name) ? State::exported : state, variables);
  }
}

void read_command(std::string_view& rest, Variables& variables) {
  if (starts_assignment(rest)) {
    while (has_word(rest)) {
      if (!starts_assignment(rest)) refuse_stray_word(rest);
      assign(take_assignment(rest, variables), State::exported, variables);
    }
    return;
  }
  const auto command = until(rest, " \t\n;");
  rest.remove_prefix(command.size());
  if (command == "export" || command == "declare" || command == "typeset") {
    read_declaration(rest, command == "export", variables);
  } else if (command == "unset") {
    while (has_word(rest)) {
      const auto name = take_word(rest, variables);
      if (name.starts_with('-') && name != "-v")
        throw Refusal(text("its option {} is not read here", name.substr(0, 60)));
      variables.unset(name);
    }
  } else if (command == "set") {
    // Options such as `set -a` and `set -euo pipefail` set no variable.
    while (has_word(rest)) {
      const auto word = take_word(rest, variables);
      if (!starts_with_one_of(word, "-+") && word != "pipefail" && word != "allexport")
        throw Refusal("in sh, `set` assigns nothing; write export NAME=value");
    }
  } else if (has_word(rest) && rest.starts_with('=')) {
    refuse_stray_word(command);
  } else {
    refuse_command(
        text("it is not NAME=value: to a shell '{}' is a command", command.substr(0, 60)));
  }
}

}  // namespace

void read_sh_line(std::string_view& rest, Variables& variables) {
  do {
    if (has_word(rest)) read_command(rest, variables);
  } while (take(rest, ";"));
  take(rest, "\n");
}

}  // namespace gpushim::shimctl::env_file
