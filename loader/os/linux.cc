#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <libintl.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/dll/shared_library.hpp>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <thread>

#include "loader/formats/alias_object.hpp"
#include "loader/formats/elf_layout.hpp"
#include "loader/machine/path.hpp"
#include "loader/os/forever.hpp"
#include "loader/os/module_name.hpp"
#include "loader/os/native_files.hpp"
#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

// pthread_atfork is this, with the calling module as `owner`.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's name.
extern "C" int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* owner);
// A fully static program has no dynamic section.
#pragma weak _DYNAMIC

namespace gpushim::loader::os {
namespace {

constexpr Os here = Os::gnu_linux;

pthread_mutex_t state_mutex = PTHREAD_MUTEX_INITIALIZER;

/// Our calls of dlopen that are going on: in the process, under the state's lock, and on this
/// thread.
int open_calls = 0;
thread_local int own_open_calls = 0;

class OpenCall {
 public:
  OpenCall() { count(1); }
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;
  ~OpenCall() { count(-1); }

 private:
  static void count(int step) {
    own_open_calls += step;
    const StateLock lock;
    open_calls += step;
  }
};

/// A child that is forked in the middle of a dlopen has ld.so's lists half changed, and dies in its
/// own next dlopen. The wait has a limit, as a library's constructor may be waiting for this
/// thread.
void prepare_for_fork() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  pthread_mutex_lock(&state_mutex);
  while (open_calls > 0 && open_calls > own_open_calls &&
         std::chrono::steady_clock::now() < deadline) {
    pthread_mutex_unlock(&state_mutex);
    {
      const HostCall host_call;
      std::this_thread::sleep_for(200us);
    }
    pthread_mutex_lock(&state_mutex);
  }
}

void resume_parent() { pthread_mutex_unlock(&state_mutex); }

void resume_child() {
  if (open_calls > 0) open_calls = own_open_calls;
  pthread_mutex_unlock(&state_mutex);
}

/// False where this code is linked into a plug-in.
bool is_never_unloaded() {
  for (const auto* entry = &_DYNAMIC[0]; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS_1)
      return (entry->d_un.d_val & (DF_1_NODELETE | elf::df_1_pie)) != 0;
  }
  return false;
}

// Registered as the library loads, ahead of the constructors of a host that links it statically.
[[gnu::constructor(101)]] void register_fork_handlers() {
  // exit drops a module's handlers while other threads may still fork, but not those with no owner.
  if (is_never_unloaded()) {
    __register_atfork(prepare_for_fork, resume_parent, resume_child, nullptr);
  } else {
    pthread_atfork(prepare_for_fork, resume_parent, resume_child);
  }
}

std::string working_directory() {
  std::array<char, PATH_MAX> buffer;  // NOLINT(*-member-init): filled as far as it is read.
  return getcwd(buffer.data(), buffer.size()) == nullptr ? "/" : buffer.data();
}

/// A virtual environment's python is a link, and only the name it was started by shows that.
std::string executable() {
  auto real = native_file_system()->link_target("/proc/self/exe");
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval returns a string.
  const auto* executed = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  for (const char* started : {static_cast<const char*>(program_invocation_name), executed}) {
    if (started == nullptr || !contains(started, "/")) continue;
    auto absolute = path::absolute(here, started, working_directory());
    struct stat ours{};
    struct stat theirs{};
    if (stat(absolute.c_str(), &theirs) != 0) continue;
    const bool is_same = stat("/proc/self/exe", &ours) != 0 ||
                         (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino);
    if (is_same) return absolute;
  }
  return real;
}

std::optional<std::string> startup_library_path() {
  constexpr std::size_t largest_environment = 4U << 20U;
  const auto file = native_file_system()->open("/proc/self/environ");
  if (!file) return std::nullopt;
  const auto block = read_start(*file, largest_environment);
  for (const auto entry : split(block, {"\0", 1})) {
    if (entry.starts_with("LD_LIBRARY_PATH=")) return std::string(after(entry, "="));
  }
  return "";
}

struct ModuleScan {
  const void* embedder;
  Process* process;
};

int note_module(dl_phdr_info* module, std::size_t /*size*/, void* data) noexcept try {
  const auto& [embedder, process] = *static_cast<ModuleScan*>(data);
  const auto name = module_name(*module);
  if (!contains(name, "/")) return 0;
  auto file =
      name.starts_with('/') ? std::string(name) : path::absolute(here, name, working_directory());
  const auto offset = reinterpret_cast<std::uintptr_t>(embedder) - module->dlpi_addr;
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz)
      process->embedder = file;
  }
  process->modules.push_back({std::move(file), std::string(path::name(here, name))});
  return 0;
} catch (const std::bad_alloc&) {
  return 1;
}

/// False on a noexec mount, and where a security module forbids it.
bool may_be_mapped_as_code(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return is_shortage(errno);
  void* page = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0);
  const bool is_allowed = page != MAP_FAILED || is_shortage(errno);
  if (page != MAP_FAILED) munmap(page, 1);
  close(descriptor);
  return is_allowed;
}

/// dlopen sets no errno, so the cause is read from its words, in the host's language.
Opened refusal_of(const std::string& path, const std::string& words) {
  const auto says = [&](const char* phrase) { return words.ends_with(dgettext("libc", phrase)); };
  if (says("failed to map segment from shared object") || says("cannot map zero-fill pages")) {
    if (!may_be_mapped_as_code(path)) return {nullptr, words};
    return {nullptr, text("{}: {}", words, std::generic_category().message(ENOMEM)), true};
  }
  const auto is_named = [&](int error) {
    return words.ends_with(std::generic_category().message(error));
  };
  return {
      nullptr, words,
      says("out of memory") || std::ranges::any_of(std::array{EMFILE, ENFILE, ENOMEM}, is_named)};
}

Opened failure_by_errno() {
  const int error = errno;
  return {nullptr, std::generic_category().message(error), is_shortage(error)};
}

}  // namespace

Machine this_machine() {
  Machine machine{here, this_arch, Environment(here), native_file_system(), working_directory(),
                  {}};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    machine.environment.set(until(*entry, "="), after(*entry, "="));
  }
  return machine;
}

Version glibc_version() { return Version::leading(gnu_get_libc_version()); }

Process this_process(const void* embedder) {
  Process process;
  process.executable = executable();
  process.glibc = glibc_version();
  process.privileged = getauxval(AT_SECURE) != 0;
  process.startup_library_path = process.privileged ? "" : startup_library_path();
  ModuleScan scan{embedder, &process};
  // A fork in the middle of the walk would leave ld.so's list locked in the child.
  const StateLock no_fork;
  dl_iterate_phdr(note_module, &scan);
  return process;
}

StateLock::StateLock() { pthread_mutex_lock(&state_mutex); }
StateLock::~StateLock() { pthread_mutex_unlock(&state_mutex); }

Opened open_library(const std::string& path) {
  namespace dll = boost::dll;
  // Binding now turns a missing symbol into an error here, not into an abort at some later call.
  const auto mode = dll::load_mode::rtld_now | dll::load_mode::rtld_local;
  std::error_code failure;
  Forever<dll::shared_library> library;
  {
    const OpenCall call;
    library.value.load(path, failure, mode);
  }
  if (!failure) return {library.value.native(), {}};
  const char* message = dlerror();
  return refusal_of(path, message == nullptr ? failure.message() : message);
}

Opened open_under_alias(const std::string& path, const std::string& alias) {
  const auto image = alias_object(alias, path, this_arch);
  // The descriptor stays open: ld.so knows the object by this path, which must not be reused.
  // Before 2.27, glibc has neither memfd_create nor the name of its flag.
  constexpr unsigned close_on_exec = 1;
  const auto descriptor = static_cast<int>(syscall(SYS_memfd_create, alias.c_str(), close_on_exec));
  if (descriptor < 0) return failure_by_errno();
  auto opened = write_without_signal(descriptor, image)
                    ? open_library(text("/proc/{}/fd/{}", getpid(), descriptor))
                    : failure_by_errno();
  if (opened.handle == nullptr) close(descriptor);
  return opened;
}

void* find_symbol(void* handle, const char* name) {
  void* address = dlsym(handle, name);
  if (address == nullptr) dlerror();  // The host's next dlerror() must not be ours.
  return address;
}

std::string ask_audit_module() {
  // The error names the file that ld.so tried, which is the audit module's answer if there is one.
  const auto error = open_library(std::string(decision_request)).error;
  const auto answer = after(error, decision_request);
  return contains(answer, "\n") ? std::string(until(answer, "\n")) : "";
}

std::uint64_t process_id() { return static_cast<std::uint64_t>(getpid()); }

std::string timestamp() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm local{};
  {
    const StateLock no_fork;  // localtime_r takes a lock of its own.
    localtime_r(&now.tv_sec, &local);
  }
  return text("{}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", local.tm_year + 1900, local.tm_mon + 1,
              local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec, now.tv_nsec / 1000);
}

HostCall::HostCall() : errno_(errno) { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &other_); }

HostCall::~HostCall() {
  pthread_setcancelstate(other_, nullptr);
  errno = errno_;
}

}  // namespace gpushim::loader::os
