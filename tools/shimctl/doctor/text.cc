// A diagnosis for a terminal.
#include <array>
#include <map>
#include <utility>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "loader/text/unicode.hpp"
#include "tools/shimctl/doctor.hpp"
#include "tools/shimctl/table.hpp"

namespace gpushim::shimctl {
namespace {

using namespace doctor;
using namespace loader;

/// Past these, the rest is shown only on request.
constexpr std::size_t most_findings = 6, most_examined = 12, most_of_a_fact = 3, longest_fact = 300;

class Page {
 public:
  Page(bool colour, std::size_t width) : lines_(colour), width_(width) {}

  /// Breaks only between words, so that a path stays whole.
  void add(const Cell& label, std::string_view body, std::size_t indent) {
    const auto whole = printable(body);
    std::vector<Cell> line{label, {}};
    auto used = display_width(label.text);
    bool is_fresh = true;
    for (const auto word : split(whole, " ")) {
      if (width_ > 0 && !is_fresh && used + 1 + display_width(word) > width_) {
        lines_.add_line(std::exchange(line, {{std::string(indent, ' ')}, {}}));
        used = indent;
        is_fresh = true;
      }
      line.back().text.append(is_fresh ? "" : " ").append(word);
      used += display_width(word) + (std::exchange(is_fresh, false) ? 0 : 1);
    }
    lines_.add_line(std::move(line));
  }

  void add(const Finding& finding) {
    const auto style = std::array{Style::bad, Style::caution, Style::faint}.at(
        static_cast<std::size_t>(finding.severity));
    add({text("{} ({}): ", name_of(finding.severity), name_of(finding.reason)), style},
        finding.message, 2);
    add({"  fix: ", Style::good}, finding.fix, 4);
    // A command is never broken, as it is there to be copied.
    for (const auto& command : finding.commands)
      lines_.add_line({{"      "}, {command, Style::heading}});
  }

  void skip() { lines_.add_line({}); }
  [[nodiscard]] std::string str() const { return lines_.str(); }

 private:
  Table lines_;
  std::size_t width_;
};

void add_verdict(Page& page, const Diagnosis& diagnosis) {
  const auto verdict = diagnosis.verdict();

  const auto style = verdict == "cpu"   ? Style::bad
                     : verdict == "gpu" ? Style::good
                                        : Style::heading;
  page.add({text("Verdict: {}. ", verdict_in_words(diagnosis)), style}, diagnosis.summary(), 2);
}

/// Returns whether any were left out.
bool add_facts(Page& page, const Diagnosis& diagnosis, bool shows_all) {
  auto facts = diagnosis.facts;
  auto examined = diagnosis.examined;
  bool is_cut = !shows_all && examined.size() > most_examined;
  if (is_cut) {
    examined.resize(most_examined);
    examined.push_back(text("and {} more", diagnosis.examined.size() - most_examined));
  }
  if (!examined.empty()) facts.insert(facts.begin(), {"Examined", join(examined, ", ")});
  std::size_t label_width = 0;
  for (const auto& fact : facts) label_width = std::max(label_width, fact.label.size() + 2);
  std::map<std::string, std::size_t> counts;
  for (auto& [label, value] : facts) {
    const bool is_left_out =
        ++counts[label] > most_of_a_fact || (value.size() > longest_fact && label != "Examined");
    is_cut = is_cut || (is_left_out && !shows_all);
    if (shows_all || !is_left_out)
      page.add({label.append(label_width - label.size(), ' '), Style::faint}, value, label_width);
  }
  return is_cut;
}

std::string table_of_libraries(const Diagnosis& diagnosis, bool colour) {
  Table table(colour);
  table.add_row(
      {{"IT ASKS FOR", Style::heading}, {"AND GETS", Style::heading}, {"THROUGH", Style::heading}});
  for (const auto& [name, path, via] : diagnosis.libraries) {
    table.add_row({{name},
                   path.empty() ? Cell{"nothing", Style::bad} : Cell{path},
                   {path.empty() ? "-" : std::string(name_of(via))}});
  }
  return table.str();
}

}  // namespace

std::string_view verdict_in_words(const Diagnosis& diagnosis) {
  const auto effect = diagnosis.effect();
  return effect == Effect::fails || effect == Effect::fails_later ? "fails" : diagnosis.verdict();
}

std::string diagnosis_as_text(const Diagnosis& diagnosis, bool colour, std::size_t width,
                              bool shows_all) {
  const auto& findings = diagnosis.findings;
  const auto shown = shows_all ? findings.size() : std::min(findings.size(), most_findings);
  Page page(colour, width);
  for (const auto& finding : std::span(findings).first(shown)) {
    page.add(finding);
    page.skip();
  }
  if (findings.empty()) {
    add_verdict(page, diagnosis);
    page.skip();
  }
  const bool is_cut = add_facts(page, diagnosis, shows_all);
  if (shown < findings.size()) {
    page.add({}, text("--all shows {} more findings.", findings.size() - shown), 0);
  } else if (!shows_all && (is_cut || diagnosis.libraries.size() > 1)) {
    page.add({}, "--all shows more, and the file that each library comes from.", 0);
  }
  // What is printed last is what stays in view.
  Page end(colour, width);
  if (!findings.empty()) {
    end.skip();
    add_verdict(end, diagnosis);
    const auto& root = findings.front();
    if (root.severity == Severity::error) {
      end.add({text("Root cause ({}): ", name_of(root.reason)), Style::bad}, root.message, 2);
      if (findings.size() > 1 || shows_all) end.add({"  fix: ", Style::good}, root.fix, 4);
    }
  }
  const bool has_table = shows_all && diagnosis.libraries.size() > 1;
  return page.str() + (has_table ? '\n' + table_of_libraries(diagnosis, colour) : "") + end.str();
}

}  // namespace gpushim::shimctl
