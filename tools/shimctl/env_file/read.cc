// Reads an --env file, and gives each line to the rules of the shell that it is written for.
#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "loader/text/unicode.hpp"
#include "tools/shimctl/command.hpp"
#include "tools/shimctl/console.hpp"
#include "tools/shimctl/env_file.hpp"
#include "tools/shimctl/env_file/lines.hpp"
#include "tools/shimctl/env_file/shells.hpp"
#include "tools/shimctl/env_file/style.hpp"

namespace gpushim::shimctl {
namespace {

using namespace loader;
using namespace env_file;

constexpr std::size_t largest_file = 1U << 20U;
constexpr std::string_view nul{"\0", 1};

std::string read_whole(const std::string& path) {
  const auto refuse = [&](const std::string& why) {
    return UsageError(text("--env {}: {}", path, why));
  };
  std::FILE* file = open_input(path);
  if (file == nullptr) throw refuse(std::generic_category().message(errno));
  std::string bytes(largest_file + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file));
  const int error = std::ferror(file) != 0 ? errno : 0;
  std::fclose(file);
  if (error != 0) throw refuse(std::generic_category().message(error));
  if (bytes.size() > largest_file) throw refuse("larger than the limit of 1 MiB");
  return bytes;
}

/// Whether a variable can bear on an answer. Doubt about another, such as PS1, is no cause to
/// refuse.
bool matters(std::string_view name) {
  return std::ranges::any_of(
      words("PATH HOME ROOT DIR GPUSHIM CUD NV NCCL LD_ CONDA PYTHON APPDATA PROGRAMFILES"),
      [capitals = upper(name)](std::string_view piece) { return contains(capitals, piece); });
}

/// What a shell would read otherwise in a value, where `env` would print it as it is; or nothing.
std::string_view shell_syntax_in(std::string_view value, Os os) {
  if (contains(value, " #") || contains(value, "\t#")) return "#";
  if (os == Os::windows) return {};
  if (const auto at = value.find_first_of("$`\\'\""); at != std::string_view::npos)
    return value.substr(at, 1);
  if (value.starts_with('~') || contains(value, ":~")) return "~";
  if (value.ends_with(';') || contains(value, "; ")) return ";";
  if (contains(value, "&&")) return "&&";
  // A=1 B=2 sets two variables. NVIDIA's images have such values as: cuda>=12.4 brand=tesla
  const bool has_second = contains(value.substr(until(value, " \t;").size()), "=");
  return has_second && until(value, "<>") == value ? "=" : "";
}

/// The heading of `Get-ChildItem env:`, as a table or as a list.
bool is_powershell_heading(std::string_view line) {
  const auto cells = words(line, " \t");
  return cells.size() >= 2 && cells[0] == "Name" && (cells[1] == "Value" || cells[1] == ":");
}

bool is_remark(std::string_view line, Os os) {
  if (line.empty() || line.starts_with('#') || line.starts_with("```") || is_prompt(line))
    return true;
  return os == Os::windows && (equals_any_case(until(line, " "), "rem") || line.starts_with("::") ||
                               equals_any_case(line, "@echo off") ||
                               line.starts_with("Microsoft Windows [") || line.starts_with("(c) "));
}

class LineReader {
 public:
  LineReader(std::string_view content, Variables& variables)
      : variables_(variables), os_(variables.os), style_(style_of(content, os_)) {
    is_padded_ = std::ranges::all_of(words(content, "\n"), [](std::string_view line) {
      return line.ends_with(' ') || line.ends_with('\t') || is_prompt(line);
    });
  }

  /// Takes one line from `rest`, with any others that belong to it.
  void read(std::string_view& rest) {
    if (take_function(rest)) {
      if (style_ == Style::shell_dump) rest = {};
      return;
    }
    const auto raw = until(rest, "\n");
    const auto line = trim(raw);
    if (is_powershell_heading(line)) {
      throw Refusal(
          "PowerShell's table cuts and wraps long values; save NAME=value lines instead, with: "
          "Get-ChildItem env: | ForEach-Object { $_.Name + '=' + $_.Value }");
    }
    if (is_remark(line, os_)) {
      take_line(rest);
    } else if (starts_with_any_case(line, "$env:") || starts_with_any_case(line, "${env:")) {
      read_powershell_line(take_line(rest), variables_);
    } else if (os_ == Os::windows && starts_with_any_case(line, "set ")) {
      read_cmd_assignment(take_line(rest).substr(indentation(raw).size() + 4), variables_);
    } else if (style_ == Style::listing) {
      read_listed(take_line(rest));
    } else if (is_for_sh(line)) {
      read_sh_line(rest, variables_);
    } else {
      read_plain(trim(take_line(rest)));
    }
  }

 private:
  [[nodiscard]] bool is_for_sh(std::string_view line) const {
    if (style_ == Style::script || style_ == Style::shell_dump || starts_with_sh_keyword(line))
      return true;
    if (os_ == Os::windows) return false;
    if (line.starts_with("set ")) return true;
    if (take_name(line).empty() || !(take(line, "=") || line.starts_with("+="))) return false;
    return starts_with_one_of(line, "'\"") || line.starts_with("+=") ||
           (style_ == Style::commented && !shell_syntax_in(line, os_).empty());
  }

  /// On Windows the quotes of "a";"b" belong to the list's entries.
  static std::string_view without_quotes(std::string_view value) {
    return contains(unquote(value), "\"") ? value : unquote(value);
  }

  /// A line of a file that may be the output of `env`, or may have been typed.
  void read_plain(std::string_view line) {
    if (os_ == Os::windows && line.starts_with('=')) return;  // =C:=C:\ is a drive's directory.
    const auto name = trim(until(line, "="));
    if (!contains(line, "=") || !is_listed_name(name)) {
      throw Refusal(
          "it is not NAME=value, as `env` or `cmd /c set` print them; remove it, or if it is the "
          "rest of a value, join it to its line");
    }
    const auto written = trim(after(line, "="));
    const bool has_quotes = os_ == Os::windows || line[name.size()] != '=';
    const auto value = has_quotes ? without_quotes(written) : written;
    const auto syntax = shell_syntax_in(os_ == Os::windows ? value : unquote(value), os_);
    if (!syntax.empty() && matters(name)) {
      throw Refusal(
          text("nothing shows whether its {} is part of the value, as `env` prints it, or is for a "
               "shell; "
               "put the value in {}",
               syntax,
               os_ == Os::windows ? "set \"NAME=value\", or remove the comment"
                                  : "single quotes, or start the line with `export`"));
    }
    variables_.set(name, value,
                   syntax.empty() ? Variables::State::exported : Variables::State::doubtful);
  }

  /// A line of the output of `env` or of cmd's `set`, where no character is special.
  void read_listed(std::string_view line) {
    if (is_padded_) line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (margin_) take(line, *margin_);
    if (os_ == Os::windows && line.starts_with('=')) return;
    auto name = until(line, "=");
    const bool has_value = name.size() < line.size();
    if (!margin_) take_blanks(name);
    // Windows has such names as "IntelliJ IDEA".
    const bool is_name = os_ == Os::windows
                             ? indentation(name).empty() && until(name, ";\\") == name
                             : is_listed_name(name);
    if (!has_value || !is_name) return continue_value(line);
    if (variables_.find(name) != nullptr && matters(name)) {
      throw Refusal(text(
          "`env` prints {} once, so one of the two may be within another value; remove that one",
          name));
    }
    if (!margin_) margin_ = indentation(line);
    previous_ = name;
    const auto value = after(line, "=");
    variables_.set(name, os_ == Os::windows ? without_quotes(value) : value);
  }

  /// A listing's line that is no assignment is a heading, or the rest of the value before it.
  void continue_value(std::string_view line) {
    if (contains(line, "=") && matters(until(line, "=")))
      throw Refusal("`env` prints no such name; write NAME=value, with no spaces");
    if (matters(previous_)) {
      throw Refusal(
          text("it is not NAME=value, and may be the rest of {}; join a line that was wrapped, or "
               "save the output of `env -0`",
               previous_.substr(0, 60)));
    }
  }

  Variables& variables_;
  Os os_;
  Style style_;
  bool is_padded_ = false;  ///< Every line ends in blanks, as when copied from some terminals.
  std::optional<std::string_view> margin_;  ///< The indentation of a listing's first variable.
  std::string_view previous_;               ///< The last variable of a listing so far.
};

/// One entry of `env -0` or of /proc/PID/environ, where a value may hold any character.
void read_entry(std::string_view& rest, Variables& variables) {
  const auto entry = until(rest, nul);
  rest = after(rest, nul);
  if (entry.empty()) return;
  const auto name = until(entry, "=");
  if (name == entry || printable(name) != name)
    throw Refusal("it is not NAME=value, as `env -0` prints them");
  variables.set(name, after(entry, "="));
}

/// With \n for every line end, and without the byte order marks of files that were joined.
std::string as_lines(std::string_view content) {
  const auto lines = replace_all(replace_all(content, "\r\n", "\n"), "\r", "\n");
  return replace_all(lines, "\n\xEF\xBB\xBF", "\n");
}

}  // namespace

Environment read_env_file(const std::string& path, Os os) {
  const auto decoded = decode_text(read_whole(path), os == Os::windows);
  // Some editors end a file with NULs, and DOS ended one with Ctrl-Z.
  const auto trimmed = trim(decoded, {"\0\x1A", 2});
  const bool has_entries =
      contains(trimmed, nul) || (decoded.ends_with('\0') && !contains(trimmed, "\n"));
  const auto content = has_entries ? std::string(trimmed) : as_lines(trimmed);
  const auto separator = has_entries ? nul : "\n";

  Variables variables(os);
  LineReader reader(content, variables);
  for (std::string_view rest = content; !rest.empty();) {
    const auto start = rest;
    try {
      has_entries ? read_entry(rest, variables) : reader.read(rest);
    } catch (const Refusal& refusal) {
      const auto before = std::string_view(content).substr(0, content.size() - start.size());
      throw UsageError(text("--env {}: {} {}, '{}': {}", path, has_entries ? "entry" : "line",
                            std::ranges::count(before, separator.front()) + 1,
                            trim(until(start, separator)).substr(0, 60), refusal.what()));
    }
  }
  return variables.environment();
}

}  // namespace gpushim::shimctl
