#include "loader/open/log.hpp"

#include <algorithm>

#include "loader/machine/path.hpp"
#include "loader/os/forever.hpp"
#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "loader/text/unicode.hpp"

namespace gpushim::loader {
namespace {

constinit Forever<std::vector<std::size_t>> said;

bool is_first_time(std::string_view message) {
  const auto hash = std::hash<std::string_view>{}(message);
  const os::StateLock lock;
  const auto at = std::ranges::lower_bound(said.value, hash);
  if (at != said.value.end() && *at == hash) return false;
  said.value.insert(at, hash);
  return true;
}

std::string line_of(LogLevel level, std::string_view message, Log::Origin origin) {
  return text("{}: {} {}:{}] {}\n", os::timestamp(), level == LogLevel::warn ? 'W' : 'I',
              path::name(Os::windows, origin.file), origin.line, printable(message));
}

}  // namespace

void Log::write(LogLevel level, std::string_view message, Origin origin) const {
  if (!shows(level)) return;
  if (transcript_ != nullptr) {
    *transcript_ += line_of(level, message, origin);
    return;
  }
  if (!write_redirected(level, message, origin))
    os::write_to_standard_error(line_of(level, message, origin));
}

bool Log::write_redirected(LogLevel level, std::string_view message, Origin origin) const {
  if (!shows(level)) return false;
  const bool is_taken = sink_ && sink_(level, printable(message));
  if (file_.empty()) return is_taken;
  if (os::append_to_file(file_, line_of(level, message, origin)) || is_taken) return true;
  const auto complaint = text("GPUSHIM_LOG_FILE: cannot append to {}", file_);
  if (is_first_time(complaint)) os::write_to_standard_error(line_of(LogLevel::warn, complaint, {}));
  return false;
}

bool Log::write_once(LogLevel level, std::string_view message, Origin origin) const {
  if (!shows(level) || !is_first_time(message)) return false;
  write(level, message, origin);
  return true;
}

}  // namespace gpushim::loader
