#include "shim/compiled_kernels.hpp"

#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shim/boundary.hpp"
#include "shim/stub_interface.h"

namespace gpushim::shim {
namespace {

namespace os = loader::os;
using cpu::kernels::Pair;
using cpu::kernels::Table;

// Those objects call this by a weak reference, which takes nothing from a static libgpushim.
[[gnu::used]] constexpr auto* linked_for_weak_callers = gpushim_set_fallback;

struct State {
  std::vector<const Table*> tables;
  /// Made at the first look-up, which a process with a GPU never gets to.
  std::unordered_map<const void*, const Pair*> by_host;
  std::size_t indexed_tables = 0;
};

/// Call with the state's lock held.
State& state() {
  static constinit State* only = nullptr;
  if (only == nullptr) only = new State;
  return *only;
}

void add_to_index(const Table& table) {
  for (const Pair& pair : std::span(table.pairs, table.count)) {
    // Several objects may have one template's kernel, and one of them no CPU code for it.
    const Pair*& known = state().by_host[pair.host];
    if (known == nullptr || known->refusal != nullptr) known = &pair;
  }
}

}  // namespace

const Pair* compiled_for(const void* host) noexcept {
  const Pair* pair = nullptr;
  at_boundary([&] {
    const os::StateLock lock;
    auto& [tables, by_host, indexed_tables] = state();
    for (; indexed_tables < tables.size(); ++indexed_tables) add_to_index(*tables[indexed_tables]);
    if (const auto known = by_host.find(host); known != by_host.end()) pair = known->second;
    return GPUSHIM_OK;
  });
  return pair;
}

}  // namespace gpushim::shim

using namespace gpushim::shim;

void gpushim_stub_add_kernels(const void* table) {
  at_boundary([&] {
    const os::StateLock lock;
    const auto* added = static_cast<const Table*>(table);
    if (added->version == gpushim::cpu::kernels::abi_version) state().tables.push_back(added);
    return GPUSHIM_OK;
  });
}

void gpushim_stub_remove_kernels(const void* table) {
  at_boundary([&] {
    const os::StateLock lock;
    std::erase(state().tables, table);
    if (std::exchange(state().indexed_tables, 0) != 0) state().by_host.clear();
    return GPUSHIM_OK;
  });
}
