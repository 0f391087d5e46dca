#include "tools/shimctl/which.hpp"

#include <algorithm>

#include "loader/resolve.hpp"
#include "loader/text/format.hpp"

namespace gpushim::shimctl {

std::string note_on_capability(const loader::Resolution& resolution) {
  using namespace loader;
  const auto& release = resolution.release;
  const auto& driver = resolution.driver.choice;
  if (!driver || !may_serve_older_gpus(driver->version, release)) return {};
  const auto oldest = oldest_capability(release);
  const auto is_unknown = [](const Gpu& gpu) { return gpu.capability.empty(); };
  const auto is_supported = [&](const Gpu& gpu) { return gpu.capability >= oldest; };
  const auto& gpus = resolution.gpus;
  if (std::ranges::any_of(gpus, is_supported)) return {};
  if (!gpus.empty() && std::ranges::none_of(gpus, is_unknown)) return {};
  return text(
      "The GPU's compute capability is not known without running the driver, so it did not limit "
      "the choice. CUDA {} starts at {}; `shimctl doctor` checks that.",
      release[0], oldest.str());
}

Outcome which(const WhichOptions& options, bool colour) {
  using namespace loader;
  Query query;
  for (const auto& typed : options.requests)
    query.requests.push_back(or_usage_error(parse_request(typed)));
  if (options.cuda) query.release = or_usage_error(parse_release(*options.cuda), "--cuda: ");
  if (!options.json) query.extent = Extent::to_the_winner;
  if (options.all) query.extent = Extent::every_place;
  auto machine = describe_machine(options.machine);
  if (options.program) enter_program(machine, *options.program);

  const auto resolution = resolve(machine, checked_settings(machine), query);
  const bool lacks_one =
      std::ranges::any_of(std::span(resolution.entries).first(query.requests.size()),
                          [](const Entry& entry) { return entry.miss.has_value(); });
  return {
      lacks_one ? exit_problem : exit_fine,
      options.json ? which_as_json(resolution) : which_as_table(resolution, options.all, colour)};
}

}  // namespace gpushim::shimctl
