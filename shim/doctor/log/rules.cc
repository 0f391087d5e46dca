#include "shim/doctor/log/rules.hpp"

#include <utility>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::doctor::logs {

using namespace loader;

Finding fault(Reason reason, Report report, std::string message, std::string fix) {
  Finding finding{reason, Severity::error, std::move(message), std::move(fix)};
  if (report == Report::fatal) finding.effect = Effect::fails;
  if (report == Report::warning) finding.effect = Effect::uses_cpu;
  return finding;
}

Finding fault_of(const LoggedLoad& load, Reason reason, std::string message, std::string fix) {
  auto finding = fault(reason, load.report, std::move(message), std::move(fix));
  const auto& file = load.file;
  if (file.component != nullptr) {
    const bool is_file = contains(file.name, ".") && !contains(file.name, "*");
    finding.next_step = text("In the program's environment, `shimctl which {}` shows the copies",
                             is_file ? file.name : file.component->library->name);
    // A library opens its parts when they are first used, and stops the program without them.
    if (file.is_part() && load.report != Report::warning && load.report != Report::fatal)
      finding.effect = Effect::fails_later;
  }
  // Whether the GPU depends on other people's files, or on one that is only named, cannot be told.
  if (load.report == Report::warning && (file.component == nullptr || load.by_general_rule) &&
      !file.is(Library::driver))
    finding.severity = Severity::warning;
  if (is_dispensable(load)) finding.severity = Severity::note;
  if (finding.severity != Severity::error) finding.effect = Effect::unknown;
  return finding;
}

Finding as_guess(Finding finding) {
  finding.is_guess = true;
  return finding;
}

}  // namespace gpushim::doctor::logs
