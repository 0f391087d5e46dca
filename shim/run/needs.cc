#include "shim/run/needs.hpp"

#include <algorithm>

#include "loader/inventory/link_map.hpp"
#include "loader/text/lists.hpp"

namespace gpushim::run {

using namespace loader;

std::vector<Request> linked_libraries(Machine& machine, const Settings& settings) {
  Inventory inventory(machine, settings);
  const LinkMap map(inventory, machine.process.executable, {});
  std::vector<Request> requests;
  for (const auto& link : map.links()) {
    if (link.asker < 0 || !parse_file_name(link.name, machine.os) ||
        parse_file_name(map.at(link.asker).name, machine.os))
      continue;
    const auto request = parse_request(link.name).value;
    if (request) add_once(requests, *request);
    std::ranges::copy(map.bundled_folders(link), std::back_inserter(machine.process.own_folders));
  }
  return requests;
}

}  // namespace gpushim::run
