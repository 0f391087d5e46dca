// Log lines in the form of TensorFlow's dso_loader.
#pragma once

#include <functional>

#include "loader/settings.hpp"

namespace gpushim::loader {

class Log {
 public:
  /// Gets the line without its time, place and newline. If it returns true, it has taken the place
  /// of standard error.
  using Sink = std::function<bool(LogLevel, const std::string&)>;

  Log(const Settings& settings, Sink sink)
      : level_(settings.log_level), file_(settings.log_file), sink_(std::move(sink)) {}

  /// Adds its whole lines to `transcript`, for someone else to write.
  Log(LogLevel level, std::string& transcript) : level_(level), transcript_(&transcript) {}

  [[nodiscard]] bool shows(LogLevel level) const { return level <= level_; }

  struct Origin {
    // Not std::source_location, which Clang 14 cannot use with libstdc++.
    // NOLINTNEXTLINE(*-explicit-*): built where the call stands, from `{}`.
    Origin(const char* source = __builtin_FILE(), int number = __builtin_LINE())
        : file(source), line(number) {}
    const char* file;
    int line;
  };
  void write(LogLevel level, std::string_view message, Origin origin = {}) const;
  /// Writes to the sink and the file alone. False if neither took the line.
  bool write_redirected(LogLevel level, std::string_view message, Origin origin = {}) const;
  /// Writes nothing, and returns false, if the process has had this message before.
  bool write_once(LogLevel level, std::string_view message, Origin origin = {}) const;

 private:
  LogLevel level_;
  std::string file_;
  Sink sink_;
  std::string* transcript_ = nullptr;
};

}  // namespace gpushim::loader
