// A program's __device__, __constant__ and __managed__ variables. The host names each of the first
// two by a shadow that nvcc puts in the host's memory. Where gpushim-nvcc has compiled the
// variable, the shadow leads to that. Otherwise the shadow serves as the variable, and starts as
// zeros, because the initial value is only in the GPU's code.
#include "shim/cpu/cudart/variables.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <unordered_map>

#include "shim/cpu/cudart/copies.hpp"
#include "shim/cpu/cudart/kernels.hpp"
#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cudart/streams.hpp"
#include "shim/cpu/mutex.hpp"

// What nvcc's generated code calls. No public header declares these for a host compiler.
extern "C" {
void** __cudaRegisterFatBinary(void*);
void __cudaUnregisterFatBinary(void**);
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int);
void __cudaRegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int);
char __cudaInitModule(void**);
}

namespace gpushim::cpu::cudart {
namespace {

struct Variable {
  void** binary;
  char* address;
  std::size_t size;
  bool is_allocated = false;  ///< By us, for a __managed__ variable that was not compiled.
  bool is_compiled = false;
  bool has_value = false;  ///< It was compiled, or something may have written to it.
  /// Of a compiled variable, unless it is all zeros.
  std::shared_ptr<const std::string> initial_value{};
};

struct Variables {
  Mutex mutex;
  std::unordered_map<const void*, Variable> by_address;
};

void warn_of_initial_values() {
  host().warn_once(
      "On the CPU back end, __device__, __constant__ and __managed__ variables start as zeros, "
      "whatever their initialisers say, unless gpushim-nvcc has compiled them");
}

void add(const void* symbol, const Variable& variable) {
  only<MemoryMap>().add(
      {reinterpret_cast<std::uintptr_t>(variable.address), variable.size, Memory::variable});
  const std::scoped_lock lock(only<Variables>().mutex);
  // With relocatable device code, each file that declares a variable registers it.
  only<Variables>().by_address.try_emplace(symbol, variable);
}

/// With a null address, if gpushim-nvcc has not compiled a variable for the shadow.
Variable compiled_variable(void** binary, const void* shadow) {
  const auto* compiled = host().compiled_for(shadow);
  if (compiled == nullptr || compiled->variable == nullptr) return {binary, nullptr, 0};
  Variable variable{.binary = binary,
                    .address = static_cast<char*>(compiled->variable->address),
                    .size = compiled->variable->size,
                    .is_compiled = true,
                    .has_value = true};
  const std::string_view bytes(variable.address, variable.size);
  if (bytes.find_first_not_of('\0') != std::string_view::npos)
    variable.initial_value = std::make_shared<const std::string>(bytes);
  return variable;
}

void** register_binary(void* fat_binary) { return static_cast<void**>(fat_binary); }

void unregister_binary(void** binary) {
  if (is_forked_child()) return;  // Its ordinary exit comes here, and deserves no warning.
  const std::scoped_lock lock(only<Variables>().mutex);
  std::erase_if(only<Variables>().by_address, [&](const auto& entry) {
    const Variable& variable = entry.second;
    if (variable.binary != binary) return false;
    only<MemoryMap>().remove(variable.address, Memory::variable);
    if (variable.is_allocated) std::free(variable.address);
    return true;
  });
}

void register_variable(void** binary, char* shadow, char* /*device_name*/, const char* /*name*/,
                       int /*is_extern*/, std::size_t size, int /*is_constant*/,
                       int /*is_global*/) {
  const Variable compiled = compiled_variable(binary, shadow);
  add(shadow, compiled.is_compiled ? compiled : Variable{binary, shadow, size});
}

void register_managed(void** binary, void** pointer, char* /*device_name*/, const char* /*name*/,
                      int /*is_extern*/, std::size_t size, int /*is_constant*/, int /*is_global*/) {
  Variable variable = compiled_variable(binary, pointer);
  if (!variable.is_compiled)
    variable = {binary, static_cast<char*>(std::calloc(1, size)), size, true, false, true};
  *pointer = variable.address;
  if (*pointer != nullptr) add(*pointer, variable);
}

/// Called when the host first touches a __managed__ variable.
char initialise_module(void** binary) {
  std::unique_lock lock(only<Variables>().mutex);
  const bool lacks_values =
      std::ranges::any_of(only<Variables>().by_address, [&](const auto& entry) {
        return entry.second.binary == binary && !entry.second.is_compiled;
      });
  lock.unlock();
  if (lacks_values) warn_of_initial_values();
  return 1;
}

/// The variable as it was before this use.
Variable use(const void* symbol, bool may_write) {
  const std::scoped_lock lock(only<Variables>().mutex);
  const auto known = only<Variables>().by_address.find(symbol);
  require(known != only<Variables>().by_address.end(), cudaErrorInvalidSymbol,
          "the symbol is not a variable of the device");
  const Variable before = known->second;
  known->second.has_value |= may_write;
  return before;
}

char* bytes_of(const void* symbol, std::size_t size, std::size_t offset, cudaMemcpyKind kind,
               cudaMemcpyKind with_host) {
  const Variable variable = use(symbol, false);
  require(offset <= variable.size && size <= variable.size - offset,
          "the bytes run past the end of the variable");
  require(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection, "the direction does not suit a variable of the device");
  return variable.address + offset;
}

void copy_to(const void* symbol, const void* from, std::size_t size, std::size_t offset,
             cudaMemcpyKind kind) {
  copy(bytes_of(symbol, size, offset, kind, cudaMemcpyHostToDevice), from, size, kind);
  if (const auto before = use(symbol, true); !before.has_value && size < before.size)
    warn_of_initial_values();
}

void copy_from(void* to, const void* symbol, std::size_t size, std::size_t offset,
               cudaMemcpyKind kind) {
  const char* from = bytes_of(symbol, size, offset, kind, cudaMemcpyDeviceToHost);
  if (!use(symbol, false).has_value) {
    require_support(has_launched(), "the variable's initial value is only in the GPU's code");
    warn_of_initial_values();
  }
  copy(to, from, size, kind);
}

void get_address(void** address, const void* symbol) {
  auto& place = at(address);
  const Variable variable = use(symbol, true);
  if (!variable.has_value) warn_of_initial_values();
  place = variable.address;
}

void get_size(std::size_t* size, const void* symbol) { at(size) = use(symbol, false).size; }

constexpr auto rows = std::to_array<Row>({
    ROW_ALWAYS(__cudaRegisterFatBinary, register_binary),
    ROW_ALWAYS(__cudaUnregisterFatBinary, unregister_binary),
    ROW_ALWAYS(__cudaRegisterVar, register_variable),
    ROW_ALWAYS(__cudaRegisterManagedVar, register_managed),
    ROW_ALWAYS(__cudaInitModule, initialise_module),
    ROW(cudaMemcpyToSymbol, copy_to),
    ROW(cudaMemcpyFromSymbol, copy_from),
    ROW(cudaMemcpyToSymbolAsync, Async<copy_to>::call),
    ROW(cudaMemcpyFromSymbolAsync, Async<copy_from>::call),
    ROW(cudaGetSymbolAddress, get_address),
    ROW(cudaGetSymbolSize, get_size),
});

}  // namespace

void reset_variables() {
  const std::scoped_lock lock(only<Variables>().mutex);
  for (const auto& [symbol, variable] : only<Variables>().by_address) {
    if (variable.initial_value) {
      std::ranges::copy(*variable.initial_value, variable.address);
    } else if (variable.is_compiled) {
      std::memset(variable.address, 0, variable.size);
    }
  }
}

Rows variable_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
