#include "shim/cpu/cudnn/onednn/openmp.hpp"

#include <dlfcn.h>
#include <dnnl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>

#include "shim/cpu/cudnn/onednn/imports.hpp"
#include "shim/cpu/cudnn/onednn/reserve.hpp"
#include "shim/cpu/per_thread.hpp"
#include "shim/cpu/waiting.hpp"

namespace gpushim::cpu::cudnn::onednn {
namespace {

/// An OpenMP parallel region.
class Region {
 public:
  explicit Region(int size) : size_(size) {}

  [[nodiscard]] int size() const { return size_; }

  void barrier() {
    const unsigned round = rounds_;
    if (++arrived_ < size_) return signal_.wait_for([&] { return rounds_ != round || failed_; });
    arrived_ = 0;
    ++rounds_;
    signal_.notify();
  }

  /// In a catch block: keeps the first exception, and frees those who wait for this member.
  void fail() {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
    signal_.notify();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int size_;
  std::atomic<int> arrived_ = 0;
  std::atomic<unsigned> rounds_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  Signal signal_;
};

/// What OpenMP would know of a thread that is working for the back end.
struct Member {
  int most_threads;
  const RunTogether* run_together;  ///< Null if a region started here is to have one thread.
  Region* region = nullptr;         ///< Null outside any.
  int rank = 0;
  bool is_in_parallel = false;  ///< Whether this region, or one around it, has several threads.
};

/// Null on the host's own business.
const PerThread<const Member*> member;

class Acting {
 public:
  explicit Acting(const Member& as) : before_(member.exchange(&as)) {}
  Acting(const Acting&) = delete;
  ~Acting() { member.set(before_); }

 private:
  const Member* before_;
};

void parallel(const Member& leader, void (*body)(void*), void* data, unsigned asked,
              unsigned /*binding*/) {
  const int most = leader.run_together == nullptr ? 1 : leader.most_threads;
  Region region(asked == 0 ? most : std::min(most, static_cast<int>(asked)));
  const auto task = [&](int rank) {
    const Member self{leader.most_threads, nullptr, &region, rank,
                      leader.is_in_parallel || region.size() > 1};
    const Acting acting(self);
    try {
      body(data);
    } catch (...) {
      region.fail();
    }
  };
  region.size() == 1 ? task(0) : (*leader.run_together)(region.size(), std::cref(task));
  region.rethrow();
}

void barrier(const Member& self) {
  if (self.region != nullptr) self.region->barrier();
}

int max_threads(const Member& self) { return self.most_threads; }
int num_threads(const Member& self) { return self.region != nullptr ? self.region->size() : 1; }
int thread_num(const Member& self) { return self.rank; }
int in_parallel(const Member& self) { return self.is_in_parallel ? 1 : 0; }

/// The statics that oneDNN makes during our calls are never destroyed, since other threads may be
/// using them when the process exits.
int at_exit(const Member& /*self*/, void (* /*destructor*/)(void*), void* /*object*/,
            void* /*library*/) {
  return 0;
}

void* map(const Member& /*self*/, void* address, std::size_t size, int protection, int flags,
          int file, off_t offset) {
  void* memory = nullptr;
  allocate_with_reserve([&] {
    memory = mmap(address, size, protection, flags, file, offset);
    return memory != MAP_FAILED || errno != ENOMEM;
  });
  return memory;
}

int allocate_aligned(const Member& /*self*/, void** memory, std::size_t alignment,
                     std::size_t size) {
  int error = 0;
  allocate_with_reserve(
      [&] { return (error = posix_memalign(memory, alignment, size)) != ENOMEM; });
  return error;
}

void* allocate(const Member& /*self*/, std::size_t size) {
  void* memory = nullptr;
  allocate_with_reserve([&] { return (memory = std::malloc(size)) != nullptr; });
  return memory;
}

void* new_or_null(const Member& /*self*/, std::size_t size, const std::nothrow_t& tag) {
  void* memory = nullptr;
  allocate_with_reserve([&] { return (memory = ::operator new(size, tag)) != nullptr; });
  return memory;
}

void* new_or_throw(const Member& self, std::size_t size) {
  void* memory = new_or_null(self, size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

/// Stands in for one import: `ours` on the back end's threads, the original on the host's.
template <auto ours>
struct Switch;
template <typename Result, typename... Arguments, Result (*ours)(const Member&, Arguments...)>
struct Switch<ours> {
  static inline void* original = nullptr;

  static Result call(Arguments... arguments) {
    if (const Member* self = member.get()) return ours(*self, arguments...);
    return reinterpret_cast<Result (*)(Arguments...)>(original)(arguments...);
  }
};

struct Replacement {
  const char* name;
  void* function;
  void** original;
};

template <auto ours>
Replacement replacement(const char* name) {
  return {name, reinterpret_cast<void*>(&Switch<ours>::call), &Switch<ours>::original};
}

std::optional<Replacement> replacement_for(std::string_view name) {
  for (const Replacement& it :
       {replacement<parallel>("GOMP_parallel"), replacement<barrier>("GOMP_barrier"),
        replacement<max_threads>("omp_get_max_threads"),
        replacement<num_threads>("omp_get_num_threads"),
        replacement<thread_num>("omp_get_thread_num"), replacement<in_parallel>("omp_in_parallel"),
        replacement<at_exit>("__cxa_atexit"), replacement<map>("mmap"),
        replacement<allocate_aligned>("posix_memalign"), replacement<allocate>("malloc"),
        replacement<new_or_null>("_ZnwmRKSt9nothrow_t"), replacement<new_or_throw>("_Znwm")}) {
    if (name == it.name) return it;
  }
  return {};
}

bool can_be_served(const Import& import) {
  const auto name = import.name;
  const bool is_from_openmp =
      name.starts_with("GOMP_") || name.starts_with("omp_") || name.starts_with("__kmpc_");
  return !is_from_openmp || replacement_for(name);
}

bool replace(const Import& import) {
  const auto found = replacement_for(import.name);
  if (!found) return true;
  *found->original = dlsym(RTLD_DEFAULT, found->name);
  return *found->original != nullptr && redirect(import, found->function);
}

const char* redirect_openmp() noexcept {
  // This constant lies in the library, where a function's address might lie in the host.
  const auto* version = dnnl_version();
  // A host may have put a oneDNN of its own ahead of the one that this module was linked with.
  if (version->major != DNNL_VERSION_MAJOR) return "the process has another major version of it";
  if (version->cpu_runtime != DNNL_RUNTIME_OMP && version->cpu_runtime != DNNL_RUNTIME_SEQ)
    return "it was built for other threads than OpenMP's";
  if (!all_imports(version, can_be_served))
    return "it needs more of OpenMP than gpushim's threads provide";
  return all_imports(version, replace) ? nullptr : "its calls to OpenMP cannot be redirected";
}

/// Set as the module is opened, and so only once. It is atomic for ThreadSanitizer's sake, which
/// cannot see the lock under which the system's loader runs constructors.
constinit std::atomic<const char*> problem = nullptr;
[[maybe_unused]] const char* const first_problem = problem = redirect_openmp();

}  // namespace

const char* why_unusable() { return problem; }

void with_threads(int threads, const RunTogether* run_together, const std::function<void()>& work) {
  const Member self{threads, run_together};
  const Acting acting(self);
  work();
}

}  // namespace gpushim::cpu::cudnn::onednn
