#include "shim/cpu/cudnn/onednn_access.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace gpushim::cpu::cudnn {
namespace {

constinit std::atomic<const onednn::Module*> opened = nullptr;
constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<int> calls_in_progress = 0;

/// The wait is bounded, because `exit` may have been called by a signal handler within a call.
void wait_for_calls() {
  is_exiting = true;
  for (int waits = 0; waits < 2000 && calls_in_progress > 0 && !is_forked_child(); ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// oneDNN's constructors end the process if they cannot allocate, so it is only opened with room to
/// spare. The library itself takes about 40 MiB.
bool has_spare_memory() {
  constexpr std::size_t spare = 96 << 20;
  void* start = mmap(nullptr, spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start != MAP_FAILED && munmap(start, spare) == 0;
}

std::string module_path() {
  Dl_info back_end{};
  dladdr(&opened, &back_end);
  const std::string path = back_end.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + "gpushim-onednn.so";
}

/// Under OMP_PROC_BIND, loading OpenMP would tie the calling thread to one core.
void* open_keeping_affinity(const std::string& path) {
  cpu_set_t before, after;
  const bool is_known = sched_getaffinity(0, sizeof before, &before) == 0;
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (is_known && sched_getaffinity(0, sizeof after, &after) == 0 && !CPU_EQUAL(&before, &after))
    sched_setaffinity(0, sizeof before, &before);
  return handle;
}

const onednn::Module* do_without(const char* why) {
  const std::string message =
      "Convolutions on the CPU back end are slower, because oneDNN cannot be used: ";
  host().warn_once((message + (why != nullptr ? why : "it did not open")).c_str());
  return nullptr;
}

/// Takes no lock, since the caller may be a constructor that runs under the system loader's.
const onednn::Module* open_module() {
  void* handle = open_keeping_affinity(module_path());
  void* entry = handle != nullptr ? dlsym(handle, "gpushim_onednn_module") : nullptr;
  if (entry == nullptr) return do_without(dlerror());
  const auto* module = reinterpret_cast<decltype(&gpushim_onednn_module)>(entry)();
  if (module->version != std::string_view(GPUSHIM_VERSION))
    return do_without("gpushim-onednn.so is from another version of gpushim");
  if (const char* why = module->why_unusable()) return do_without(why);
  // Exit handlers run last first, so this one comes before those of oneDNN's statics.
  if (opened.exchange(module) == nullptr) std::atexit(wait_for_calls);
  return module;
}

}  // namespace

const onednn::Module* usable_onednn() {
  const auto* module = opened.load();
  if (module == nullptr && has_spare_memory()) module = open_module();
  return module != nullptr && module->fill_reserve() ? module : nullptr;
}

OnednnCall::OnednnCall() {
  ++calls_in_progress;
  is_allowed_ = !is_exiting && !is_forked_child();
  if (!is_allowed_) --calls_in_progress;
}

OnednnCall::~OnednnCall() {
  if (is_allowed_) --calls_in_progress;
}

}  // namespace gpushim::cpu::cudnn
