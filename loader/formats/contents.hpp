// What an ELF or PE file holds beyond its headers: its symbols and its read-only strings. Neither
// machine code nor GPU code is read.
#pragma once

#include <functional>
#include <string_view>

#include "loader/formats/bytes.hpp"

namespace gpushim::loader {

/// Whether nvcc has put GPU code in it, which the name of a section tells.
bool has_kernels(const Bytes& bytes);

/// Visits each string in .rodata or .rdata that holds `piece`. Of a long string, only the 200
/// characters on either side are seen, and of a large section only the first 64 MiB.
void visit_strings(const Bytes& bytes, std::string_view piece,
                   const std::function<void(std::string_view)>& visit);

/// Whether any of an ELF file's string tables, its sections' names included, holds one of `pieces`.
bool elf_strings_hold(const Bytes& bytes, std::initializer_list<std::string_view> pieces);

enum class Linkage : std::uint8_t { exported, imported };

/// Visits the names of the dynamic symbols; of a PE file, only those of C++. A weak import is
/// passed over, as the file loads without it. False when the table cannot be read.
bool visit_symbols(const Bytes& bytes, Linkage linkage,
                   const std::function<void(std::string_view)>& visit);

}  // namespace gpushim::loader
