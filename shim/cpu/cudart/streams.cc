// Streams, events and host callbacks. Work is done as it is queued, which is one of the orders that
// streams allow.
#include "shim/cpu/cudart/streams.hpp"

#include <chrono>
#include <optional>
#include <unordered_map>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/mutex.hpp"

namespace gpushim::cpu::cudart {
namespace {

using Clock = std::chrono::steady_clock;

/// Handles are numbers that are never reused, so a stale one is always noticed.
template <typename Handle, typename Value>
class Objects {
 public:
  Handle add(const Value& value) {
    const std::scoped_lock lock(mutex_);
    last_ += alignof(std::max_align_t);
    const auto handle = reinterpret_cast<Handle>(last_);  // NOLINT(performance-no-int-to-ptr)
    values_.emplace(handle, value);
    return handle;
  }

  Value get(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return find(handle)->second;
  }

  void set(Handle handle, const Value& value) {
    const std::scoped_lock lock(mutex_);
    find(handle)->second = value;
  }

  void remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    values_.erase(find(handle));
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    values_.clear();
  }

 private:
  auto find(Handle handle) {
    const auto found = values_.find(handle);
    if (found == values_.end())
      fail(Fault::no_handle, "the stream or event was not created, or was destroyed");
    return found;
  }

  Mutex mutex_;
  std::uintptr_t last_ = 0x10000;
  std::unordered_map<Handle, Value> values_;
};

struct Event {
  unsigned flags;
  std::optional<Clock::time_point> time;
};

auto& stream_flags() { return only<Objects<cudaStream_t, unsigned>>(); }
auto& events() { return only<Objects<cudaEvent_t, Event>>(); }

unsigned flags_of(cudaStream_t stream) {
  const bool is_default =
      stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return is_default ? cudaStreamDefault : stream_flags().get(stream);
}

void create_stream_with_flags(cudaStream_t* stream, unsigned flags) {
  require(flags <= cudaStreamNonBlocking, "the flags are unknown");
  auto& place = at(stream);
  place = stream_flags().add(flags);
}

void create_stream(cudaStream_t* stream) { create_stream_with_flags(stream, cudaStreamDefault); }

/// A priority is clamped to the device's range, which holds only 0.
void create_stream_with_priority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  create_stream_with_flags(stream, flags);
}

void get_priority_range(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = 0;
}

/// A stream's priority and capture status.
template <typename T>
void get_zero(cudaStream_t stream, T* value) {
  require_stream(stream);
  at(value) = T();
}

void get_flags(cudaStream_t stream, unsigned* flags) { at(flags) = flags_of(stream); }

void get_id(cudaStream_t stream, unsigned long long* id) {
  require_stream(stream);
  at(id) = reinterpret_cast<std::uintptr_t>(stream == nullptr ? cudaStreamLegacy : stream);
}

void destroy_stream(cudaStream_t stream) { stream_flags().remove(stream); }

void launch_host_function(cudaStream_t stream, cudaHostFn_t function, void* data) {
  require_stream(stream);
  at(function)(data);
}

void add_callback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  require_stream(stream);
  require(flags == 0, "the flags must be 0");
  at(callback)(stream, cudaSuccess, data);
}

void create_event_with_flags(cudaEvent_t* event, unsigned flags) {
  require(flags < 2 * cudaEventInterprocess, "the flags are unknown");
  const bool is_shared = (flags & cudaEventInterprocess) != 0;
  require(!is_shared || (flags & cudaEventDisableTiming) != 0, "a shared event cannot be timed");
  require_support(!is_shared, "events cannot be shared by processes");
  auto& place = at(event);
  place = events().add({flags, {}});
}

void create_event(cudaEvent_t* event) { create_event_with_flags(event, cudaEventDefault); }

void record(cudaEvent_t event, cudaStream_t stream) {
  require_stream(stream);
  events().set(event, {events().get(event).flags, Clock::now()});
}

void record_with_flags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  require(flags == cudaEventRecordDefault,
          "the flags are only for a stream that is being captured");
  record(event, stream);
}

void require_event(cudaEvent_t event) { events().get(event); }

void wait_for_event(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  require(flags == cudaEventWaitDefault, "the flags are only for a stream that is being captured");
  require_stream(stream);
  require_event(event);
}

Clock::time_point time_of(cudaEvent_t event) {
  const auto [flags, time] = events().get(event);
  if (!time || (flags & cudaEventDisableTiming) != 0)
    fail(Fault::no_handle, "an event was not recorded, or has timing disabled");
  return *time;
}

void elapsed_time(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  auto& place = at(milliseconds);
  place = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
}

void destroy_event(cudaEvent_t event) { events().remove(event); }

constexpr auto rows = std::to_array<Row>({
    ROW(cudaStreamCreate, create_stream),
    ROW(cudaStreamCreateWithFlags, create_stream_with_flags),
    ROW(cudaStreamCreateWithPriority, create_stream_with_priority),
    ROW(cudaDeviceGetStreamPriorityRange, get_priority_range),
    ROW(cudaStreamGetPriority, get_zero<int>),
    ROW(cudaStreamIsCapturing, get_zero<cudaStreamCaptureStatus>),
    ROW(cudaStreamGetFlags, get_flags),
    ROW(cudaStreamGetId, get_id),
    ROW(cudaStreamQuery, require_stream),
    ROW(cudaStreamSynchronize, require_stream),
    ROW(cudaStreamWaitEvent, wait_for_event),
    ROW(cudaStreamDestroy, destroy_stream),
    ROW(cudaLaunchHostFunc, launch_host_function),
    ROW(cudaStreamAddCallback, add_callback),
    ROW(cudaEventCreate, create_event),
    ROW(cudaEventCreateWithFlags, create_event_with_flags),
    ROW(cudaEventRecord, record),
    ROW(cudaEventRecordWithFlags, record_with_flags),
    ROW(cudaEventQuery, require_event),
    ROW(cudaEventSynchronize, require_event),
    ROW(cudaEventElapsedTime, elapsed_time),
    ROW(cudaEventDestroy, destroy_event),
});

}  // namespace

void require_stream(cudaStream_t stream) { flags_of(stream); }

void destroy_streams_and_events() {
  stream_flags().clear();
  events().clear();
}

Rows stream_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
