#include "shim/cpu/cudart/memory_map.hpp"

#include <cstdlib>
#include <memory>
#include <new>
#include <tuple>

#include "shim/cpu/cudart/properties.hpp"
#include "shim/cpu/failure.hpp"
#include "shim/cpu/slack.hpp"

namespace gpushim::cpu::cudart {
namespace {

bool is_ours(const Region& region) { return region.block != nullptr; }

void release(const Region& region) { std::free(region.block); }

}  // namespace

void* MemoryMap::allocate(std::size_t size, Memory kind, unsigned flags) {
  if (size == 0) return nullptr;
  // The OS may promise more than it has, and kill the process when the memory is touched.
  if (size > properties().totalGlobalMem) fail(Fault::no_memory, "the machine has less memory");
  // With the slack, a pointer to the end cannot be a pointer to something of the host's.
  std::size_t room = size + slack_for(size) + alignment;
  // CUDA promises no zeros, but a GPU's fresh memory has them, and programs come to rely on that.
  // calloc does not touch the pages that it has just had from the OS.
  std::unique_ptr<void, void (*)(void*)> block(std::calloc(room, 1), std::free);
  if (!block) throw std::bad_alloc();
  void* memory = block.get();
  std::align(alignment, size, memory, room);
  forbid(block.get(),
         static_cast<std::size_t>(static_cast<char*>(memory) - static_cast<char*>(block.get())));
  forbid(static_cast<char*>(memory) + size, room - size);
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex_);
  // A host may have freed memory of its own without unregistering it.
  auto stale = regions_.lower_bound(start);
  if (stale != regions_.begin() && start - std::prev(stale)->first < std::prev(stale)->second.size)
    --stale;
  regions_.erase(stale, regions_.lower_bound(start + size));
  regions_.emplace(start, Region{start, size, kind, flags, block.get()});
  std::ignore = block.release();
  return memory;
}

bool MemoryMap::add(const Region& region) {
  const std::scoped_lock lock(mutex_);
  const auto after = regions_.lower_bound(region.start + region.size);
  if (after != regions_.begin()) {
    const Region& before = std::prev(after)->second;
    if (before.start + before.size > region.start) return false;
  }
  regions_.emplace(region.start, region);
  return true;
}

bool MemoryMap::remove(const void* start, Memory kind) {
  std::unique_lock lock(mutex_);
  const auto found = regions_.find(reinterpret_cast<std::uintptr_t>(start));
  if (found == regions_.end() || found->second.kind != kind) return false;
  const Region region = found->second;
  regions_.erase(found);
  lock.unlock();
  release(region);
  return true;
}

void MemoryMap::reset() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(regions_, [](const auto& entry) {
    const Region& region = entry.second;
    const bool goes = region.kind != Memory::variable && region.kind != Memory::pooled;
    if (goes) release(region);
    return goes;
  });
}

std::optional<Region> MemoryMap::find(const void* address) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const std::scoped_lock lock(mutex_);
  const auto after = regions_.upper_bound(place);
  if (after == regions_.begin()) return std::nullopt;
  const Region& region = std::prev(after)->second;
  return place - region.start < region.size ? std::optional(region) : std::nullopt;
}

void MemoryMap::check(const void* start, std::size_t size, bool may_be_host) {
  require(start != nullptr, "a pointer is null");
  const auto place = reinterpret_cast<std::uintptr_t>(start);
  const std::scoped_lock lock(mutex_);
  const auto after = regions_.upper_bound(place);
  if (after != regions_.begin()) {
    const Region& region = std::prev(after)->second;
    const auto offset = place - region.start;
    const bool is_inside = offset < region.size + (is_ours(region) ? 1 : 0);
    // Whatever lies next to the host's registered memory is the host's too.
    if (is_inside && (!may_be_host || region.kind != Memory::registered))
      return require(size <= region.size - offset,
                     "the bytes run past the end of their allocation");
  }
  require(may_be_host, "a device pointer is in no allocation");
  require(after == regions_.end() || !is_ours(after->second) || size <= after->first - place,
          "the bytes start outside an allocation and run into it");
}

}  // namespace gpushim::cpu::cudart
