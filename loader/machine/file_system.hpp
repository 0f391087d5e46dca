// What the loader asks of a file system. Callers follow links themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "loader/formats/bytes.hpp"
#include "loader/platform.hpp"

namespace gpushim::loader {

enum class Kind : std::uint8_t { missing, denied, file, directory, link, special };

class FileSystem {
 public:
  /// The kind is `missing` where the listing does not tell it.
  using OnName = std::function<void(std::string_view name, Kind kind)>;

  FileSystem() = default;
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  virtual ~FileSystem() = default;

  [[nodiscard]] virtual Kind kind(const std::string& path) const = 0;
  [[nodiscard]] virtual std::string link_target(const std::string& path) const = 0;
  /// False when the directory cannot be read.
  virtual bool list(const std::string& path, const OnName& on_name) const = 0;
  /// Null unless `path` is a readable regular file. Never blocks.
  [[nodiscard]] virtual std::unique_ptr<Bytes> open(const std::string& path) const = 0;
  /// The system's words, if any call so far has failed for want of a descriptor or of memory.
  [[nodiscard]] virtual std::string shortage() const { return {}; }
};

/// The tree under `directory` of `host`, as the `/` or `C:\` of a machine that runs `os`.
std::shared_ptr<const FileSystem> rooted_file_system(std::shared_ptr<const FileSystem> host,
                                                     Os host_os, std::string directory, Os os);

}  // namespace gpushim::loader
