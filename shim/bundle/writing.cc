#include "shim/bundle/writing.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>

#include "loader/os/os.hpp"
#include "loader/text/format.hpp"
#include "shim/bundle/search_path.hpp"

namespace gpushim::bundle {
namespace {

using namespace loader;
namespace fs = std::filesystem;

fs::path as_path(std::string_view name) { return std::u8string(name.begin(), name.end()); }

std::string shown(const fs::path& path) {
  const auto name = path.u8string();
  return {name.begin(), name.end()};
}

[[noreturn]] void fail_by_errno(const char* verb, const fs::path& path) {
  throw std::runtime_error(
      text("cannot {} {}: {}", verb, shown(path), std::generic_category().message(errno)));
}

std::string read_file(const fs::path& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(bytes.data(), std::ssize(bytes))) fail_by_errno("read", path);
  return bytes;
}

std::string with_new_search_path(const File& file) {
  auto bytes = read_file(as_path(file.source));
  try {
    (file.origin == Origin::program ? search_the_bundle : drop_search_path)(bytes);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        text("cannot set the search path of {}: {}", file.source, error.what()));
  }
  return bytes;
}

/// Gives `take` the bytes that the file has in the bundle. NVIDIA's files are copied as they are,
/// a piece at a time, since one can be hundreds of megabytes.
void for_each_piece(const File& file, Os os, const std::function<void(std::string_view)>& take) {
  if (os != Os::windows && file.origin != Origin::nvidia) return take(with_new_search_path(file));
  const auto source = as_path(file.source);
  std::ifstream stream(source, std::ios::binary);
  std::string piece;
  for (auto left = fs::file_size(source); left > 0; left -= piece.size()) {
    piece.resize(std::min<std::uintmax_t>(left, 1U << 20U));
    if (!stream.read(piece.data(), std::ssize(piece))) fail_by_errno("read", source);
    take(piece);
  }
}

bool is_up_to_date(const File& file, const fs::path& target, Os os) {
  std::ifstream stream(target, std::ios::binary);
  if (!stream) fail_by_errno("read", target);
  bool is_same = true;
  std::string present;
  for_each_piece(file, os, [&](std::string_view piece) {
    present.resize(piece.size());
    is_same = is_same && stream.read(present.data(), std::ssize(present)) && present == piece;
  });
  return is_same && stream.peek() == std::ifstream::traits_type::eof();
}

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

[[noreturn]] void refuse(const fs::path& path) {
  throw std::runtime_error(text(
      "{} is in the way, so nothing was written; move it, or name another folder", shown(path)));
}

/// Throws where something else has its place.
bool must_be_written(const File& file, const fs::path& target, Os os) {
  for (auto folder = target.parent_path(); !fs::is_directory(folder);
       folder = folder.parent_path()) {
    if (is_there(folder)) refuse(folder);
    if (!folder.has_relative_path()) break;
  }
  for (const auto& name : file.other_names) {
    const auto link = target.parent_path() / as_path(name);
    if (is_there(link) && (!fs::is_symlink(link) || fs::read_symlink(link) != target.filename()))
      refuse(link);
  }
  if (!is_there(target)) return true;
  if (!fs::is_regular_file(fs::symlink_status(target))) refuse(target);
  if (is_up_to_date(file, target, os)) return false;
  if (file.origin != Origin::program || !searches_the_bundle(read_file(target))) refuse(target);
  return true;
}

/// Under another name first, so that a full disk leaves no half of a file.
void write_file(const File& file, const fs::path& target, Os os) {
  fs::create_directories(target.parent_path());
  auto unfinished = target;
  unfinished += text(".{}.unfinished", os::process_id());
  if (is_there(unfinished)) refuse(unfinished);
  try {
    std::ofstream stream(unfinished, std::ios::binary);
    for_each_piece(file, os, [&](std::string_view piece) {
      if (!(stream << piece)) fail_by_errno("write", target);
    });
    stream.close();
    if (!stream) fail_by_errno("write", target);
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    fs::remove(unfinished, ignored);
    throw;
  }
  // Without the set-uid and set-gid bits.
  fs::permissions(unfinished, fs::status(as_path(file.source)).permissions() & fs::perms::all);
  fs::rename(unfinished, target);
}

}  // namespace

void write_bundle(const std::vector<File>& files, const std::string& folder, Os os) try {
  const auto top = fs::absolute(as_path(folder));
  std::vector<const File*> pending;
  for (const auto& file : files) {
    if (must_be_written(file, top / as_path(file.place), os)) pending.push_back(&file);
  }
  for (const auto* file : pending) write_file(*file, top / as_path(file->place), os);
  for (const auto& file : files) {
    const auto target = top / as_path(file.place);
    for (const auto& name : file.other_names) {
      const auto link = target.parent_path() / as_path(name);
      if (!is_there(link)) fs::create_symlink(target.filename(), link);
    }
  }
} catch (const fs::filesystem_error& error) {
  throw std::runtime_error(text("{}: {}", shown(error.path1()), error.code().message()));
}

}  // namespace gpushim::bundle
