// A diagnosis for a bug tracker.
#include <algorithm>

#include "loader/machine/path.hpp"
#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "loader/text/unicode.hpp"
#include "tools/shimctl/doctor.hpp"

namespace gpushim::shimctl {
namespace {

using namespace doctor;
using namespace loader;

bool is_in_a_word(std::string_view text, std::size_t at) {
  return at < text.size() && (is_letter(text[at]) || is_digit(text[at]));
}

/// Takes the person's home and name out of a text.
class Redactor {
 public:
  void learn(const Machine& machine) {
    for (const auto* variable : {"HOME", "USERPROFILE"}) {
      const auto home = path::tidy(machine.os, machine.environment.get(variable));
      if (!path::is_absolute(machine.os, home) || home == path::parent(machine.os, home)) continue;
      homes_.push_back(home);
      names_.emplace_back(path::name(machine.os, home));
    }
    for (const auto* variable : {"USER", "LOGNAME", "USERNAME", "SUDO_USER"})
      names_.emplace_back(machine.environment.get(variable));
    // These say nothing about a person, and are words of ours too.
    std::erase_if(names_, [](const std::string& name) {
      return name.size() < 2 || name == "root" || name == "user" || name == "home";
    });
  }

  [[nodiscard]] std::string operator()(std::string text) const {
    for (const auto& home : homes_) text = replaced(text, home, "~");
    // A log names the homes of a machine that we know nothing of.
    for (const std::string_view above : {"/home/", "/Users/", "\\Users\\"}) {
      for (auto at = text.find(above); at != std::string::npos; at = text.find(above, at + 1)) {
        const auto start = at + above.size();
        text.replace(
            start,
            until(std::string_view(text).substr(start), above[0] == '/' ? "/ :,;'\"" : "\\,;\"")
                .size(),
            "USER");
      }
    }
    for (const auto& name : names_) text = replaced(text, name, "USER");
    return text;
  }

 private:
  /// As a whole word, in any letter case.
  static std::string replaced(std::string text, const std::string& word, std::string_view by) {
    for (auto at = lower(text).find(lower(word)); at != std::string::npos;
         at = lower(text).find(lower(word), at + 1)) {
      if (!is_in_a_word(text, at - 1) && !is_in_a_word(text, at + word.size()))
        text.replace(at, word.size(), by);
    }
    return text;
  }

  std::vector<std::string> homes_, names_;
};

/// Whatever it holds shows as text.
std::string escaped(std::string_view raw) {
  const auto text = printable(raw);
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_inside_a_name =
        text[at] == '_' && is_in_a_word(text, at - 1) && is_in_a_word(text, at + 1);
    if (contains("\\`*_[]<>|~&$#", {&text[at], 1}) && !is_inside_a_name) result += '\\';
    result += text[at];
  }
  return result;
}

}  // namespace

std::string diagnosis_as_markdown(const Diagnosis& diagnosis, const Machine& examined) {
  Redactor redacted;
  redacted.learn(examined);
  redacted.learn(os::this_machine());
  const auto shown = [&](std::string_view raw) { return escaped(redacted(std::string(raw))); };

  auto page = text("### shimctl doctor\n\n**Verdict: {}.** {}\n", verdict_in_words(diagnosis),
                   shown(diagnosis.summary()));
  for (const auto& finding : diagnosis.findings) {
    page += text("\n**{} ({})**: {}\n\nFix: {}\n", name_of(finding.severity),
                 name_of(finding.reason), shown(finding.message), shown(finding.fix));
    // An indented block cannot be closed from inside, as a fenced one can.
    if (!finding.commands.empty()) page += '\n';
    for (const auto& command : finding.commands)
      page += text("    {}\n", printable(redacted(command)));
  }
  page += text("\n| | |\n|---|---|\n| gpushim | " GPUSHIM_VERSION ", on {} for {} |\n",
               name_of(examined.os), name_of(examined.arch));
  if (!diagnosis.examined.empty())
    page += text("| Examined | {} |\n", shown(join(diagnosis.examined, ", ")));
  for (const auto& [label, value] : diagnosis.facts)
    page += text("| {} | {} |\n", escaped(label), shown(value));
  if (diagnosis.libraries.size() < 2) return page;
  page +=
      "\n<details><summary>Libraries</summary>\n\n| It asks for | And gets | Through "
      "|\n|---|---|---|\n";
  for (const auto& [name, path, via] : diagnosis.libraries)
    page += text("| {} | {} | {} |\n", shown(name), path.empty() ? "nothing" : shown(path),
                 path.empty() ? "" : name_of(via));
  return page + "\n</details>\n";
}

}  // namespace gpushim::shimctl
