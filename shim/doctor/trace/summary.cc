#include "shim/doctor/trace/summary.hpp"

#include <algorithm>

#include "loader/machine/path.hpp"
#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;
using Result = LoadAttempt::Result;

std::string name_in(std::string_view file) { return std::string(path::name(Os::gnu_linux, file)); }

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return text("{} {}", count, count == 1 ? one : many);
}

std::string outline(const AttemptLog& log, const Summary& summary) {
  if (log.programs == 0) {
    return "nothing could be seen: the command is statically linked, set-uid, or not a 64-bit "
           "program for glibc";
  }
  if (const auto host = log.host_of_stubs(); log.attempts.empty() && !host.empty())
    return text(
        "no CUDA library was opened. {} has gpushim's stubs; if it called one, gpushim's log says "
        "why",
        host);
  if (log.attempts.empty()) {
    return text("the command never asked for a CUDA library ({} watched)",
                counted(static_cast<std::size_t>(log.programs), "program", "programs"));
  }
  const auto opened = counted(summary.opened.size(), "CUDA library", "CUDA libraries");
  const auto listed = [](const std::vector<std::string>& files, std::string_view state) {
    return files.empty() ? "" : text(", {} {}: {}", files.size(), state, join(files, ", "));
  };
  const auto faults = listed(summary.missing, "missing") + listed(summary.unusable, "unusable");
  return text("{} opened{}", opened, faults.empty() ? ", none missing" : faults);
}

}  // namespace

Summary summarise(const AttemptLog& log) {
  Summary summary;
  std::vector<std::string> curable, unloaded;
  for (const auto& attempt : log.attempts) {
    const auto serves_for_it = [&](const LoadAttempt& other) {
      return other.image == attempt.image && other.component == attempt.component &&
             other.result == Result::opened && &other > &attempt;
    };
    if (attempt.result == Result::failed && std::ranges::none_of(log.attempts, serves_for_it)) {
      add_once(summary.missing, name_in(attempt.name));
      if (!attempt.elsewhere.empty()) add_once(curable, attempt.elsewhere);
    }
    if (attempt.result == Result::opened) add_once(summary.opened, attempt.path);
    if (attempt.is_unloaded) add_once(unloaded, name_in(attempt.name));
    if (attempt.is_unusable) add_once(summary.unusable, attempt.path);
  }
  summary.sentences.push_back(outline(log, summary));
  for (const auto& [one, other] : log.mixed) {
    summary.sentences.push_back(text("it mixed two installs: {} is from {}, but {} is from {}",
                                     name_in(one), path::parent(Os::gnu_linux, one), name_in(other),
                                     path::parent(Os::gnu_linux, other)));
  }
  if (!unloaded.empty() && summary.missing.empty() && summary.unusable.empty()) {
    summary.sentences.push_back(
        text("unloaded again, by dlclose or because a load failed for an undefined symbol: {}",
             join(unloaded, ", ")));
  }
  if (!curable.empty())
    summary.sentences.push_back(text("'shimctl run' would load {}", join(curable, ", ")));
  return summary;
}

}  // namespace gpushim::doctor
