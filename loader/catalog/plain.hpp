// Plain libraries: any that the catalog does not have. Their descriptors are made on demand.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/catalog/descriptor.hpp"

namespace gpushim::loader {

/// Stands for the ABI in a plain library's file name.
constexpr std::string_view version_marker = "{version}";

struct PlainLibrary {
  std::string name;
  /// "libfoo.so.{version}", "foo{version}.dll", or a whole name. Empty where it has none.
  std::string linux_name = {}, windows_name = {};
  std::vector<Version> versions = {};  ///< The most wanted first; empty for any.
  std::string variable = {};
  std::vector<std::string> places = {};  ///< Patterns of folders or install roots.

  bool operator==(const PlainLibrary&) const = default;
};

/// Equal descriptions give the same library.
Library plain_library(const PlainLibrary& description);

/// The leading fields of `version` that are a plain library's ABI. Only the versions that are asked
/// for say how many those are: two for libssl.so.1.1, and one for libz.so.1.
Version plain_abi(Library library, const Version& version);
/// Nothing unless `file` is named as shared libraries are: libfoo.so.3, foo.so, OpenCL.dll.
std::optional<PlainLibrary> describe_file_name(std::string_view file);

}  // namespace gpushim::loader
