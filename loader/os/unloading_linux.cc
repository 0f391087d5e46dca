// glibc has no notice of a dlclose. But a shared library's start files call __cxa_finalize with
// its __dso_handle as it is unloaded, and that runs what __cxa_atexit has registered for the
// handle.
#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <span>
#include <vector>

#include "loader/os/module_name.hpp"
#include "loader/os/os.hpp"
#include "loader/os/unloading.hpp"

namespace gpushim::loader::os {
namespace {

using Segment = ElfW(Phdr);

constinit std::atomic<bool> is_exiting = false;

struct Mapping {
  ModuleIdentity identity;
  std::span<const Segment> segments;

  [[nodiscard]] bool holds(const void* address) const {
    const auto offset = reinterpret_cast<std::uintptr_t>(address) - identity.base;
    return std::ranges::any_of(segments, [&](const Segment& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
  }
};

std::optional<Mapping> mapping_at(const void* address) {
  struct Search {
    const void* address;
    std::optional<Mapping> found = {};
    std::exception_ptr failure = {};
  } search{address};
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* data) noexcept {
    auto& [wanted, found, failure] = *static_cast<Search*>(data);
    Mapping mapping{{module->dlpi_addr, {}}, {module->dlpi_phdr, module->dlpi_phnum}};
    if (!mapping.holds(wanted)) return 0;
    try {
      mapping.identity.name = module_name(*module);
      found = std::move(mapping);
    } catch (const std::bad_alloc&) {
      failure = std::current_exception();
    }
    return 1;
  };
  {
    // A fork in the middle of the walk would leave ld.so's list locked in the child.
    const StateLock no_fork;
    dl_iterate_phdr(visit, &search);
  }
  if (search.failure) std::rethrow_exception(search.failure);
  return search.found;
}

/// __dso_handle is hidden, but it is a word of initialised data that holds its own address. So is
/// the head of an empty list, and registering for one of those does no harm.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::vector<void*> possible_handles(
    const Mapping& mapping) {
  constexpr auto word = sizeof(std::uintptr_t);
  std::vector<void*> handles;
  for (const auto& segment : mapping.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const auto start = mapping.identity.base + segment.p_vaddr;
    for (auto at = (start + word - 1) / word * word; at + word <= start + segment.p_filesz;
         at += word) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): ld.so gives addresses as numbers.
      auto* place = reinterpret_cast<std::uintptr_t*>(at);
      if (*static_cast<volatile std::uintptr_t*>(place) == at) handles.push_back(place);
    }
  }
  return handles;
}

/// A plug-in that links gpushim statically must stay, once another module's end calls into it.
void keep_this_code_loaded() {
  const auto ours = mapping_at(&is_exiting);
  if (!ours || ours->identity.name.empty()) return;
  if (dlopen(ours->identity.name.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr)
    dlerror();
}

void deliver(void* data) {
  auto& notice = *static_cast<UnloadNotice*>(data);
  if (!is_exiting) notice.call(notice);
}

}  // namespace

std::optional<ModuleIdentity> unloadable_module_at(const void* address) {
  auto mapping = mapping_at(address);
  // The program is the module with no name.
  if (!mapping || mapping->identity.name.empty() || mapping->holds(&is_exiting))
    return std::nullopt;
  return std::move(mapping->identity);
}

void call_before_unloading(UnloadNotice& notice) {
  const auto mapping = mapping_at(notice.address);
  if (!mapping) return;
  keep_this_code_loaded();
  for (void* handle : possible_handles(*mapping)) abi::__cxa_atexit(deliver, &notice, handle);
  // exit runs those handlers too, and this later one ahead of them.
  std::atexit([] { is_exiting = true; });
}

}  // namespace gpushim::loader::os
