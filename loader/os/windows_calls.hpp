// Windows only: what many of the system's calls need around them.
#pragma once

#include <windows.h>

#include <array>

#include "loader/os/wide.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"

namespace gpushim::loader::os {

constexpr DWORD longest_path = 32768;

/// With the prefix that lifts the limit of 260 characters, where it is needed.
inline std::wstring native_path(const std::string& path) {
  auto wide = widen(path);
  if (wide.size() < MAX_PATH - 12) return wide;
  return wide.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + wide.substr(1) : LR"(\\?\)" + wide;
}

/// For calls that fill a buffer and return the length, or at least its size when it is too small.
template <typename Fill>
std::string filled_string(Fill fill) {
  for (const DWORD size : {DWORD{MAX_PATH}, longest_path}) {
    std::wstring buffer(size, L'\0');
    if (const DWORD length = fill(buffer.data(), size); length < size)
      return narrow({buffer.data(), length});
  }
  return {};
}

inline std::string system_message(DWORD code) {
  std::array<wchar_t, 512> buffer{};
  const DWORD length =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                     buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  const auto message = replace_all(narrow({buffer.data(), length}), "%1", "The file");
  return text("{} (Windows error {})", trim(message), code);
}

/// No "insert a disk" or "bad image" dialog may block the host.
class NoDialogs {
 public:
  NoDialogs() { SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &before_); }
  NoDialogs(const NoDialogs&) = delete;
  NoDialogs& operator=(const NoDialogs&) = delete;
  ~NoDialogs() { SetThreadErrorMode(before_, nullptr); }

 private:
  DWORD before_ = 0;
};

}  // namespace gpushim::loader::os
