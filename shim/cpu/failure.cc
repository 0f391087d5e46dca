#include "shim/cpu/failure.hpp"

#include <driver_types.h>

#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>

#include "shim/cpu/table.hpp"

#ifndef _WIN32
// pthread_atfork is this, with the calling module as `owner`. exit drops a module's handlers while
// other threads may still fork, but it keeps those that have no owner.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's name.
extern "C" int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* owner);
#endif

namespace gpushim::cpu {
namespace {

struct Failure {
  Fault fault;
  int status;  ///< Unless 0, it stands in for `fault`.
  const char* why;
};

constexpr DeviceFailure after_fork{cudaErrorInitializationError,
                                   "this process was forked after its parent's first CUDA call"};

/// A failure with its text. Other threads may be reading it, and cudaGetErrorString hands the text
/// out for good, so it is never freed.
struct KeptFailure {
  std::string why;
  DeviceFailure failure{};
  const KeptFailure* earlier = nullptr;  ///< Keeps them all reachable, for leak checkers.
};
constinit std::atomic<const KeptFailure*> kept_failures = nullptr;

int report(const Statuses& statuses, const char* function, const Failure& failure) {
  const std::array by_fault{statuses.invalid, statuses.unsupported, statuses.no_handle,
                            statuses.no_memory, statuses.device_failed};
  const int status =
      failure.status != 0 ? failure.status : by_fault[static_cast<std::size_t>(failure.fault)];
  std::array<char, 1024> message{};
  if (failure.fault == Fault::device_failed) {
    std::snprintf(message.data(), message.size(), "The CPU device has failed: %s", failure.why);
  } else {
    std::snprintf(message.data(), message.size(), "%s failed on the CPU back end: %s", function,
                  failure.why);
  }
  host().warn_once(message.data());
  return statuses.note != nullptr ? statuses.note(status, failure.why) : status;
}

}  // namespace

constinit std::atomic<const DeviceFailure*> device_failure = nullptr;

void fail(Fault fault, const char* why) { throw Failure{fault, 0, why}; }

void fail(int status, const char* why) { throw Failure{Fault::invalid, status, why}; }

int status_of_failure(const Statuses& statuses, const char* function) noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return report(statuses, function, failure);
  } catch (const std::bad_alloc&) {
    return report(statuses, function, {Fault::no_memory, 0, "out of memory"});
  } catch (const std::length_error&) {
    return report(statuses, function, {Fault::no_memory, 0, "out of memory"});
  } catch (...) {
    return report(statuses, function,
                  {Fault::invalid, statuses.device_failed, "an unexpected exception"});
  }
}

void fail_device(int runtime_status, std::string why) {
  auto* kept = new KeptFailure{std::move(why)};
  kept->failure = {runtime_status, kept->why.c_str()};
  kept->earlier = kept_failures.exchange(kept);
  const DeviceFailure* first = nullptr;
  if (device_failure.compare_exchange_strong(first, &kept->failure)) first = &kept->failure;
  fail(Fault::device_failed, first->why);
}

void mend_device() {
  fail_if_forked();
  device_failure = nullptr;
}

void fail_device_after_fork() {
#ifndef _WIN32
  __register_atfork(nullptr, nullptr, [] { device_failure = &after_fork; }, nullptr);
#endif
}

bool is_forked_child() { return device_failure == &after_fork; }

void fail_if_forked() {
  if (is_forked_child()) fail(Fault::device_failed, after_fork.why);
}

}  // namespace gpushim::cpu
