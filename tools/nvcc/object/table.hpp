#pragma once

#include "tools/nvcc/object/pairing.hpp"

namespace gpushim::nvcc {

/// The name by which the table knows a local symbol of nvcc's object, which must be given that
/// name.
std::string alias_of(const HostSymbol& symbol);

/// Writes an object that hands the pairs to libgpushim before main, and sets the program's fallback
/// unless that is empty. In a program that has no libgpushim, it does nothing.
void write_table(const std::vector<Pairing::Pair>& pairs, const std::string& fallback,
                 const std::string& path);

}  // namespace gpushim::nvcc
