#include "tools/shimctl/env.hpp"

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "loader/text/unicode.hpp"
#include "shim/doctor/loading/search_path.hpp"
#include "shim/doctor/shell.hpp"
#include "tools/shimctl/console.hpp"
#include "tools/shimctl/doctor.hpp"

namespace gpushim::shimctl {
namespace {

using namespace loader;
using doctor::Shell;

Shell parse_shell(std::string_view typed) {
  const auto name = lower(unquote(typed));
  if (name == "sh" || name == "bash" || name == "zsh") return Shell::sh;
  if (name == "fish") return Shell::fish;
  if (name == "powershell" || name == "pwsh") return Shell::powershell;
  if (name == "cmd") return Shell::cmd;
  throw UsageError(text("--shell: '{}' is not one of sh, fish, powershell, cmd", typed));
}

}  // namespace

Outcome print_environment(const EnvOptions& options) {
  const auto release =
      options.cuda ? or_usage_error(parse_release(*options.cuda), "--cuda: ") : Version{};
  const auto target = describe_target(options.machine, options.target);
  const auto os = target.machine.os;
  const auto shell = options.shell ? parse_shell(*options.shell) : doctor::usual_shell(os);
  if (shell == Shell::cmd && os != Os::windows)
    throw UsageError("--shell cmd is for a Windows machine");
  checked_settings(target.machine);
  const auto [folders, problems] = doctor::plan_path(target, release);
  for (const auto& problem : problems) print_error(text("shimctl env: {}\n", printable(problem)));
  return {problems.empty() ? exit_fine : exit_problem,
          folders.empty() ? "" : doctor::line_to_search_first(folders, os, shell) + '\n'};
}

}  // namespace gpushim::shimctl
