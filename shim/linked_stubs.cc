#include "shim/linked_stubs.hpp"

#include <algorithm>

#include "loader/catalog/releases.hpp"
#include "loader/os/os.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::shim {
namespace {

using namespace loader;

// Linked through the stubs themselves, so that a host's start allocates nothing.
constinit gpushim_stub* first_stub = nullptr;

gpushim_stub** link_to(const gpushim_stub* stub) {
  auto** link = &first_stub;
  while (*link != nullptr && *link != stub) link = &(*link)->next;
  return link;
}

/// The newest release in the names of a stub's functions: 13.2 for __nvJitLinkCreate_13_2. It may
/// differ from the stub's `version`, which is that of the toolkit's other headers.
Version newest_stamp(const gpushim_stub& stub) {
  Version newest;
  for (std::size_t index = 0; index < stub.count; ++index) {
    const auto name = trim(stub.names + stub.functions[index].name, "_");
    newest = std::max(newest, Version::leading(replace_all(after(name, "_"), "_", ".")));
  }
  return newest;
}

}  // namespace

void for_each_stub(const std::function<void(gpushim_stub&)>& visit) {
  const os::StateLock lock;
  for (auto* stub = first_stub; stub != nullptr; stub = stub->next) visit(*stub);
}

Request request_of(const gpushim_stub& stub) {
  const auto library = library_named(stub.library).value_or(Library::driver);
  // nvJitLink's header sends every call to a stamped function, which no earlier release has.
  const auto stamp = library == Library::nvjitlink ? newest_stamp(stub) : Version{};
  const auto version = stamp.empty() ? Version::leading(stub.version) : stamp;
  return {library, abi_of_version(library, version), stamp};
}

LinkedStubs linked_stubs() {
  LinkedStubs linked;
  for_each_stub([&](const gpushim_stub& stub) {
    const auto request = request_of(stub);
    if (std::ranges::count(linked.requests, request) == 0) linked.requests.push_back(request);
    // A program that uses only the driver's own libraries runs on an older driver too.
    if (info(request.library).ships != Ships::with_driver)
      linked.cuda = std::max(linked.cuda, Version::leading(stub.cuda));
  });
  return linked;
}

}  // namespace gpushim::shim

void gpushim_stub_arrive(gpushim_stub* stub) {
  const gpushim::loader::os::StateLock lock;
  auto** link = gpushim::shim::link_to(stub);
  if (*link != nullptr) return;
  stub->next = nullptr;
  *link = stub;
}

void gpushim_stub_leave(gpushim_stub* stub) {
  const gpushim::loader::os::StateLock lock;
  auto** link = gpushim::shim::link_to(stub);
  if (*link != nullptr) *link = stub->next;
}
