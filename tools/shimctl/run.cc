#include "tools/shimctl/run.hpp"

#include "loader/open/usable_gpu.hpp"
#include "loader/os/os.hpp"
#include "loader/resolve.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/machine_options.hpp"
#include "tools/shimctl/run/device.hpp"
#include "tools/shimctl/run/launch.hpp"
#include "tools/shimctl/run/needs.hpp"

namespace gpushim::shimctl {
namespace {

using namespace loader;

void require_gpu(Machine machine, const Settings& settings, const std::string& program) {
  const auto requests = enter_command(machine, settings, program);
  Query query{requests, {}, {}, Extent::to_the_winner};
  query.requests.push_back({Library::driver});
  const auto resolution = resolve(machine, settings, query);
  const auto refuse = [&](std::string_view cause) {
    return NotStarted(exit_problem,
                      text("no usable GPU, and the fallback is 'abort', so {} was not started: {}",
                           program, cause));
  };
  const auto& driver = resolution.driver;
  if (driver.miss) throw refuse(text("{}: {}", driver.file, driver.miss->detail));
  if (const auto problem = why_no_gpu(machine, settings, driver, resolution.release))
    throw refuse(problem->detail);
  for (const auto& entry : resolution.entries) {
    if (entry.miss) throw refuse(why_no_library(entry.file, *entry.miss).detail);
  }
}

}  // namespace

Outcome run_steered(const RunOptions& options) {
  // As variables, the options reach every child, and hosts that embed gpushim themselves.
  if (options.cuda)
    set_variable("GPUSHIM_CUDA", or_usage_error(parse_release(*options.cuda), "--cuda: ").str());
  if (options.fallback) {
    or_usage_error(parse_fallback(*options.fallback), "--fallback: ");
    set_variable("GPUSHIM_FALLBACK", lower(unquote(*options.fallback)));
  }
  if (options.command.empty())
    throw UsageError("no command to run; write it after --, as in: shimctl run -- python train.py");
  const auto machine = os::this_machine();
  const auto settings = checked_settings(machine);
  const auto program = find_command(options.command.front());
  if (settings.fallback == Fallback::abort) require_gpu(machine, settings, program);
  return {launch(machine, settings, program, options.command), {}};
}

}  // namespace gpushim::shimctl
