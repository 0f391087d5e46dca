#include "shim/doctor/finding.hpp"

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::doctor {

using loader::text;

Effect Diagnosis::effect() const {
  for (const auto gravest : {Effect::fails, Effect::uses_cpu, Effect::fails_later}) {
    const auto has_it = [&](const Finding& finding) {
      return finding.severity == Severity::error && finding.effect == gravest;
    };
    if (std::ranges::any_of(findings, has_it)) return gravest;
  }
  return Effect::unknown;
}

std::string Diagnosis::summary() const {
  if (verdict() == "unknown")
    return why_unknown.empty() ? "No GPU was seen to work, and no cause was seen." : why_unknown;
  if (verdict() == "gpu") {
    const auto* scope = examined.empty() ? "" : ", and what was examined can use it";
    return std::string(loader::trim(text("A GPU is usable{}. {}", scope, caveat)));
  }
  constexpr std::array what_happens{
      "The GPU will not be used",
      "It will fail",
      "It starts, and stops when it first needs the GPU,",
      "It runs on the CPU",
  };
  const auto errors = std::ranges::count(findings, Severity::error, &Finding::severity);
  const bool is_guess = std::ranges::all_of(findings, [](const Finding& finding) {
    return finding.severity != Severity::error || finding.is_guess;
  });
  return text("{} until {} mended.{}", what_happens.at(static_cast<std::size_t>(effect())),
              errors == 1 ? "this error is" : "these errors are",
              is_guess ? " The cause is a guess." : "");
}

}  // namespace gpushim::doctor
