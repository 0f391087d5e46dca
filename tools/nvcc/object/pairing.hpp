// Stage 6: finds, among the symbols of nvcc's object, the host's side of each kernel and variable.
// Only the symbol table is read, never the GPU's code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/nvcc/manifest.hpp"

namespace gpushim::nvcc {

struct HostSymbol {
  std::string name;
  bool is_function, is_local;
  std::string section;
  std::uint64_t offset;
};

struct Pairing {
  enum class Kind : std::uint8_t { kernel, variable, refusal };
  struct Pair {
    HostSymbol host;
    Kind kind;
    std::size_t index = 0;  ///< In the manifest.
    std::string refusal{};
  };

  std::vector<Pair> pairs;
  std::vector<std::string> warnings;
};

/// Throws `std::runtime_error` if the object cannot be read.
Pairing pair_with(const std::string& nvcc_object, const Manifest& manifest);

}  // namespace gpushim::nvcc
