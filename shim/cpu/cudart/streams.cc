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

  void update(Handle handle, const auto& change) {
    const std::scoped_lock lock(mutex_);
    change(find(handle)->second);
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

/// These tune a GPU's caches and scheduler, so here they are only checked and kept.
struct Attributes {
  cudaAccessPolicyWindow window{};
  cudaSynchronizationPolicy synchronization = cudaSyncPolicyAuto;
  cudaLaunchMemSyncDomain domain = cudaLaunchMemSyncDomainDefault;
};

struct Stream {
  unsigned flags = cudaStreamDefault;
  Attributes attributes = {};
};

/// The legacy stream and the threads' own default streams are all this one.
struct DefaultStream {
  Mutex mutex;
  Attributes attributes;
};

auto& streams() { return only<Objects<cudaStream_t, Stream>>(); }
auto& events() { return only<Objects<cudaEvent_t, Event>>(); }

bool is_default(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

unsigned flags_of(cudaStream_t stream) {
  return is_default(stream) ? cudaStreamDefault : streams().get(stream).flags;
}

/// Calls `use` with the stream's attributes, under their lock.
void with_attributes(cudaStream_t stream, const auto& use) {
  if (!is_default(stream))
    return streams().update(stream, [&](Stream& kept) { use(kept.attributes); });
  auto& shared = only<DefaultStream>();
  const std::scoped_lock lock(shared.mutex);
  use(shared.attributes);
}

void create_stream_with_flags(cudaStream_t* stream, unsigned flags) {
  require(flags <= cudaStreamNonBlocking, "the flags are unknown");
  auto& place = at(stream);
  place = streams().add({flags});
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

/// A stream's priority, device and capture status.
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

cudaAccessPolicyWindow checked(const cudaAccessPolicyWindow& window) {
  require(window.hitRatio >= 0 && window.hitRatio <= 1, "the hit ratio is not between 0 and 1");
  require(static_cast<unsigned>(window.hitProp) <= cudaAccessPropertyPersisting,
          "the property for hits is unknown");
  require(static_cast<unsigned>(window.missProp) <= cudaAccessPropertyStreaming,
          "the property for misses must be normal or streaming");
  return window;
}

void set_attribute(cudaStream_t stream, cudaStreamAttrID which, const cudaStreamAttrValue* value) {
  const auto& given = at(value);
  with_attributes(stream, [&](Attributes& kept) {
    switch (which) {
      case cudaStreamAttributeAccessPolicyWindow:
        kept.window = checked(given.accessPolicyWindow);
        break;
      case cudaStreamAttributeSynchronizationPolicy:
        require(given.syncPolicy >= cudaSyncPolicyAuto &&
                    given.syncPolicy <= cudaSyncPolicyBlockingSync,
                "the policy is unknown");
        kept.synchronization = given.syncPolicy;
        break;
      case cudaStreamAttributeMemSyncDomain:
        require(static_cast<unsigned>(given.memSyncDomain) <= cudaLaunchMemSyncDomainRemote,
                "the domain is unknown");
        kept.domain = given.memSyncDomain;
        break;
      case cudaStreamAttributeMemSyncDomainMap:
        require(given.memSyncDomainMap.default_ == 0 && given.memSyncDomainMap.remote == 0,
                "the device's only domain is 0");
        break;
      case cudaStreamAttributePriority: break;  // Clamped to 0.
      default: fail(Fault::invalid, "streams have no such attribute");
    }
  });
}

void get_attribute(cudaStream_t stream, cudaStreamAttrID which, cudaStreamAttrValue* value) {
  auto& result = at(value);
  with_attributes(stream, [&](const Attributes& kept) {
    switch (which) {
      case cudaStreamAttributeAccessPolicyWindow: result.accessPolicyWindow = kept.window; break;
      case cudaStreamAttributeSynchronizationPolicy:
        result.syncPolicy = kept.synchronization;
        break;
      case cudaStreamAttributeMemSyncDomain: result.memSyncDomain = kept.domain; break;
      case cudaStreamAttributeMemSyncDomainMap: result.memSyncDomainMap = {}; break;
      case cudaStreamAttributePriority: result.priority = 0; break;
      default: fail(Fault::invalid, "streams have no such attribute");
    }
  });
}

void copy_attributes(cudaStream_t to, cudaStream_t from) {
  Attributes copy;
  with_attributes(from, [&](const Attributes& kept) { copy = kept; });
  with_attributes(to, [&](Attributes& kept) { kept = copy; });
}

void destroy_stream(cudaStream_t stream) { streams().remove(stream); }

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
  events().update(event, [](Event& kept) { kept.time = Clock::now(); });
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
#if CUDART_VERSION >= 12080
    ROW(cudaStreamGetDevice, get_zero<int>),
#endif
    ROW(cudaStreamSetAttribute, set_attribute),
    ROW(cudaStreamGetAttribute, get_attribute),
    ROW(cudaStreamCopyAttributes, copy_attributes),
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
  streams().clear();
  with_attributes(nullptr, [](Attributes& kept) { kept = {}; });
  events().clear();
}

Rows stream_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
