#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <system_error>

#include "loader/os/native_files.hpp"
#include "loader/os/os.hpp"

namespace gpushim::loader::os {
namespace {

class OpenFile final : public Bytes {
 public:
  OpenFile(int descriptor, std::uint64_t size) : descriptor_(descriptor), size_(size) {}
  ~OpenFile() override { close(descriptor_); }

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> into) const override {
    const auto got = TEMP_FAILURE_RETRY(
        pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset)));
    return got < 0 ? 0 : static_cast<std::size_t>(got);
  }

 private:
  int descriptor_;
  std::uint64_t size_;
};

/// `missing` where a listing does not tell.
Kind kind_of(char d_type) {
  if (d_type == DT_REG) return Kind::file;
  if (d_type == DT_DIR) return Kind::directory;
  return d_type == DT_LNK ? Kind::link : Kind::missing;
}

class Native final : public FileSystem {
 public:
  [[nodiscard]] Kind kind(const std::string& path) const override {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
      note_failure();
      return errno == EACCES ? Kind::denied : Kind::missing;
    }
    if (S_ISREG(status.st_mode)) return Kind::file;
    if (S_ISDIR(status.st_mode)) return Kind::directory;
    return S_ISLNK(status.st_mode) ? Kind::link : Kind::special;
  }

  [[nodiscard]] std::string link_target(const std::string& path) const override {
    std::array<char, PATH_MAX> target;  // NOLINT(*-member-init): filled as far as it is read.
    const auto length = readlink(path.c_str(), target.data(), target.size());
    return {target.data(), length < 0 ? 0 : static_cast<std::size_t>(length)};
  }

  bool list(const std::string& path, const OnName& on_name) const override {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_DIRECTORY);
    if (descriptor < 0) {
      note_failure();
      return false;
    }
    const OpenFile closer(descriptor, 0);
    // Not opendir: its extra system call and its 32 KiB of heap are much of a short listing's cost.
    alignas(dirent64) std::array<char, 8192> buffer;  // NOLINT(*-member-init): the kernel fills it.
    for (long size = 0;
         (size = syscall(SYS_getdents64, descriptor, buffer.data(), buffer.size())) > 0;) {
      for (const char* at = buffer.data(); at < buffer.data() + size;) {
        const std::string_view name = at + offsetof(dirent64, d_name);
        if (name != "." && name != "..") on_name(name, kind_of(at[offsetof(dirent64, d_type)]));
        at += *reinterpret_cast<const unsigned short*>(at + offsetof(dirent64, d_reclen));
      }
    }
    return true;
  }

  [[nodiscard]] std::unique_ptr<Bytes> open(const std::string& path) const override {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
      note_failure();
      return nullptr;
    }
    struct stat status{};
    const bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    auto file = std::make_unique<OpenFile>(descriptor, status.st_size);
    return is_regular ? std::move(file) : nullptr;
  }

  [[nodiscard]] std::string shortage() const override {
    return shortage_ == 0 ? "" : std::generic_category().message(shortage_);
  }

 private:
  void note_failure() const {
    if (is_shortage(errno)) shortage_ = errno;
  }

  mutable std::atomic<int> shortage_ = 0;
};

}  // namespace

std::shared_ptr<const FileSystem> native_file_system() { return std::make_shared<Native>(); }

bool is_shortage(int error) { return error == EMFILE || error == ENFILE || error == ENOMEM; }

/// A closed pipe must not kill the host with SIGPIPE, nor a limit on a file's size with SIGXFSZ.
bool write_without_signal(int descriptor, std::string_view bytes) {
  sigset_t signals;
  sigset_t before;
  sigset_t pending;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  sigpending(&pending);
  const auto written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
  const int error = written < 0 ? errno : ENOSPC;
  const int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
  // A signal that was pending already is the host's own.
  if ((error == EPIPE || error == EFBIG) && sigismember(&pending, raised) == 0) {
    const timespec no_wait{};
    sigemptyset(&signals);
    sigaddset(&signals, raised);
    sigtimedwait(&signals, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written == std::ssize(bytes);
}

void write_to_standard_error(std::string_view line) { write_without_signal(STDERR_FILENO, line); }

bool append_to_file(const std::string& path, std::string_view line) {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (descriptor < 0) return false;
  const bool is_written = write_without_signal(descriptor, line);
  // A network file system reports a full disk only now.
  return close(descriptor) == 0 && is_written;
}

}  // namespace gpushim::loader::os
