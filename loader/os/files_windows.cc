#include <windows.h>

#include <atomic>

#include "loader/machine/path.hpp"
#include "loader/os/native_files.hpp"
#include "loader/os/os.hpp"
#include "loader/os/windows_calls.hpp"

namespace gpushim::loader::os {
namespace {

constexpr Os here = Os::windows;
constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

class Handle final : public Bytes {
 public:
  Handle(const std::string& path, DWORD access, DWORD disposition, DWORD flags)
      : handle_(CreateFileW(native_path(path).c_str(), access, share_all, nullptr, disposition,
                            flags, nullptr)) {
    if (is_open()) GetFileSizeEx(handle_, &size_);
  }
  ~Handle() override {
    if (is_open()) CloseHandle(handle_);
  }

  [[nodiscard]] bool is_open() const { return handle_ != INVALID_HANDLE_VALUE; }
  [[nodiscard]] HANDLE get() const { return handle_; }
  [[nodiscard]] std::uint64_t size() const override {
    return static_cast<std::uint64_t>(size_.QuadPart);
  }
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> into) const override {
    OVERLAPPED position{};
    position.Offset = static_cast<DWORD>(offset);
    position.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    DWORD got = 0;
    return ReadFile(handle_, into.data(), static_cast<DWORD>(into.size()), &got, &position) != 0
               ? got
               : 0;
  }

 private:
  HANDLE handle_;
  LARGE_INTEGER size_{};
};

class Native final : public FileSystem {
 public:
  [[nodiscard]] Kind kind(const std::string& path) const override {
    const NoDialogs no_dialogs;
    const DWORD attributes = GetFileAttributesW(native_path(path).c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) {
      return noted_failure() == ERROR_ACCESS_DENIED ? Kind::denied : Kind::missing;
    }
    // Not every reparse point is a link: a cloud placeholder or a mounted volume leads to itself.
    if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
        fold_case(link_target(path)) != fold_case(path)) {
      return Kind::link;
    }
    return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Kind::directory : Kind::file;
  }

  [[nodiscard]] std::string link_target(const std::string& path) const override {
    const Handle file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (!file.is_open()) return {};
    const auto target = filled_string([&](wchar_t* buffer, DWORD size) {
      return GetFinalPathNameByHandleW(file.get(), buffer, size, 0);
    });
    return target.empty() ? path : path::tidy(here, target);
  }

  bool list(const std::string& path, const OnName& on_name) const override {
    const NoDialogs no_dialogs;
    WIN32_FIND_DATAW entry{};
    HANDLE search =
        FindFirstFileExW(native_path(path::join(here, path, "*")).c_str(), FindExInfoBasic, &entry,
                         FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
    if (search == INVALID_HANDLE_VALUE) return noted_failure() == ERROR_FILE_NOT_FOUND;
    const std::unique_ptr<void, decltype(&FindClose)> closer(search, &FindClose);
    for (bool more = true; more; more = FindNextFileW(search, &entry) != 0) {
      if (const auto name = narrow(entry.cFileName); name != "." && name != "..")
        on_name(name, Kind::missing);
    }
    return true;
  }

  [[nodiscard]] std::unique_ptr<Bytes> open(const std::string& path) const override {
    const NoDialogs no_dialogs;
    auto file = std::make_unique<Handle>(path, GENERIC_READ, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL);
    if (!file->is_open()) noted_failure();
    return file->is_open() && GetFileType(file->get()) == FILE_TYPE_DISK ? std::move(file)
                                                                         : nullptr;
  }

  [[nodiscard]] std::string shortage() const override {
    return shortage_ == 0 ? "" : system_message(shortage_);
  }

 private:
  DWORD noted_failure() const {
    const DWORD code = GetLastError();
    if (is_shortage(static_cast<int>(code))) shortage_ = code;
    return code;
  }

  mutable std::atomic<DWORD> shortage_ = 0;
};

}  // namespace

std::shared_ptr<const FileSystem> native_file_system() { return std::make_shared<Native>(); }

bool is_shortage(int error) {
  return error == ERROR_TOO_MANY_OPEN_FILES || error == ERROR_NOT_ENOUGH_MEMORY ||
         error == ERROR_OUTOFMEMORY || error == ERROR_NO_SYSTEM_RESOURCES ||
         error == ERROR_COMMITMENT_LIMIT;
}

void write_to_standard_error(std::string_view line) {
  write_text(GetStdHandle(STD_ERROR_HANDLE), line);
}

bool append_to_file(const std::string& path, std::string_view line) {
  const NoDialogs no_dialogs;
  const Handle file(path, FILE_APPEND_DATA, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL);
  return file.is_open() && write_text(file.get(), line);
}

}  // namespace gpushim::loader::os
