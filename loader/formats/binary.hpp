// What the headers of an ELF or PE file say. No machine code is read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/formats/bytes.hpp"
#include "loader/platform.hpp"
#include "loader/problem.hpp"
#include "loader/text/version.hpp"

namespace gpushim::loader {

constexpr std::size_t longest_stub_record = 256;

struct VersionNeeds {
  std::string file;
  std::vector<std::string> nodes;
};

struct Binary {
  /// Why the file must not be opened.
  std::optional<Problem> damage;
  Os os = Os::gnu_linux;
  Arch arch = Arch::other;
  bool is_library = false;
  std::string own_name;  ///< The SONAME, or a DLL's export name.
  std::vector<std::string> imports;
  /// Imported and exported names with the prefix that the caller asked for.
  std::vector<std::string> symbols;

  /// What each of gpushim's stubs in it asks for. See `read_stub_record`.
  std::vector<std::string> stub_records;

  // ELF only.
  std::optional<std::string> rpath, runpath;
  std::vector<VersionNeeds> version_needs;
  std::vector<std::string> version_nodes;

  // PE only.
  std::vector<std::string> delay_imports;
  std::size_t exported_symbols = 0;  ///< So many of `symbols` come first. The rest are imported.
  Version file_version;
  std::string description;
};

/// Tells the format by the first bytes.
Binary read_binary(const Bytes& bytes, std::string_view symbol_prefix = {});

Binary read_elf(Reader file, std::string_view symbol_prefix = {});
Binary read_pe(Reader file, std::string_view symbol_prefix = {});

/// The highest of the version nodes that start with `family`, such as "GLIBCXX_".
Version newest_node(const Binary& binary, std::string_view family);

/// The damage of a file that is shorter than its headers say.
Problem truncated(std::uint64_t size, std::uint64_t expected);

}  // namespace gpushim::loader
