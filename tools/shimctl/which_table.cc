#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/table.hpp"
#include "tools/shimctl/which.hpp"

namespace gpushim::shimctl {
namespace {

using namespace loader;

void add_attempt(Table& table, const Attempt& attempt) {
  const auto version = attempt.version.empty() ? "" : attempt.version.str() + ", ";
  const auto passed_over = attempt.reason ? Style::caution : Style::faint;
  table.add_line({{"    "},
                  {std::string(attempt.verdict()), attempt.chosen ? Style::good : passed_over},
                  {text(": {} ({}from {})", attempt.path, version, name_of(attempt.source))},
                  {attempt.detail.empty() ? "" : ": " + attempt.detail}});
}

void add_entry(Table& table, const Entry& entry, bool all) {
  const std::string name(info(entry.library).name);
  if (const auto& choice = entry.choice) {
    table.add_row({{name, Style::good},
                   {choice->version.empty() ? "unknown" : choice->version.str()},
                   {choice->path},
                   {std::string(name_of(choice->source))}});
  } else if (const auto& miss = entry.miss) {
    table.add_row({{name, Style::bad}, {"-"}, {entry.file + " not found", Style::bad}, {"-"}});
    const auto why =
        miss->detail.starts_with("not found; ") ? after(miss->detail, "; ") : miss->detail;
    table.add_line(
        {{"    "}, {std::string(name_of(miss->reason)), Style::caution}, {text(": {}", why)}});
  }
  for (const auto& warning : entry.warnings)
    table.add_line({{"    "}, {"warning", Style::caution}, {": " + warning}});
  for (const auto& attempt : entry.attempts) {
    // A broken file ahead of the choice is worth a line unasked: other loaders stop at it.
    const bool is_broken =
        entry.choice && attempt.reason && attempt.reason != Reason::wrong_version;
    if (all || is_broken) add_attempt(table, attempt);
  }
}

std::string places_table(const Resolution& resolution, bool colour) {
  Table table(colour);
  table.add_line({});
  table.add_row(
      {{"SOURCE", Style::heading}, {"PLACE TRIED", Style::heading}, {"HOLDS", Style::heading}});
  for (const auto source : resolution.policy) {
    const std::string name(name_of(source));
    bool has_place = false;
    for (const auto& [place, count] : resolution.places) {
      if (place.source != source) continue;
      has_place = true;
      const auto held = count == 0 ? Cell{"nothing of NVIDIA's", Style::faint}
                                   : Cell{text("{} file{}", count, count == 1 ? "" : "s")};
      table.add_row(
          {{name}, {place.folder}, place.note.empty() ? held : Cell{place.note, Style::caution}});
    }
    if (!has_place) table.add_row({{name}, {"(none)", Style::faint}});
  }
  return table.str();
}

void add_advice(Table& table, const Resolution& resolution, bool all) {
  const auto& entries = resolution.entries;
  const auto is_absent = [](const Entry& entry) {
    return entry.miss && entry.miss->reason == Reason::not_installed;
  };
  const auto is_installable = [](const Entry& entry) {
    return info(entry.library).ships != Ships::with_driver;
  };
  const bool has_no_cuda =
      std::ranges::any_of(entries, [](const Entry& e) { return e.library == Library::cudart; }) &&
      std::ranges::all_of(entries,
                          [&](const Entry& e) { return !is_installable(e) || is_absent(e); });
  const bool has_miss =
      std::ranges::any_of(entries, [](const Entry& entry) { return entry.miss.has_value(); });
  if (!has_miss) return;
  table.add_line({});
  if (has_no_cuda) {
    table.add_line(
        {{"No CUDA libraries were found. If they are installed, set GPUSHIM_PATH to their folder, "
          "or"}});
    table.add_line(
        {{"activate the environment that has them. If not, NVIDIA's CUDA Toolkit installer has "
          "them, and"}});
    table.add_line(
        {{"so do conda (cuda-libraries, cudnn) and pip (nvidia-cuda-runtime-cu12, "
          "nvidia-cudnn-cu12, ...)."}});
  }
  if (resolution.driver.miss && resolution.driver.miss->reason == Reason::no_driver) {
    table.add_line({{"Without the NVIDIA driver, CUDA's libraries load but find no GPU."}});
  }
  table.add_line({{all ? "The places are listed in the order in which they are tried."
                       : "--all shows every place tried. `shimctl doctor` says what to do.",
                   Style::faint}});
}

}  // namespace

std::string which_as_table(const Resolution& resolution, bool all, bool colour) {
  Table table(colour);
  table.add_row({{"LIBRARY", Style::heading},
                 {"VERSION", Style::heading},
                 {"PATH", Style::heading},
                 {"SOURCE", Style::heading}});
  for (const auto& entry : resolution.entries) add_entry(table, entry, all);
  if (const auto note = note_on_capability(resolution); !note.empty()) {
    table.add_line({});
    table.add_line({{note, Style::faint}});
  }
  add_advice(table, resolution, all);
  return table.str() + (all ? places_table(resolution, colour) : "");
}

}  // namespace gpushim::shimctl
