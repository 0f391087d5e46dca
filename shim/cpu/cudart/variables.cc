// A program's __device__, __constant__ and __managed__ variables. nvcc gives each of the first two
// a shadow in the host's memory, which serves as the variable itself. Their initial values are
// only in the GPU's code, so here they start as zeros.
#include <cstdlib>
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
  std::size_t size;
  bool is_managed;
  bool may_be_written = false;
};

struct Variables {
  Mutex mutex;
  std::unordered_map<const void*, Variable> by_address;
};

void warn_of_initial_values() {
  host().warn_once(
      "On the CPU back end, __device__, __constant__ and __managed__ variables start as zeros, "
      "whatever their initialisers say");
}

void add(void* address, const Variable& variable) {
  only<MemoryMap>().add(
      {reinterpret_cast<std::uintptr_t>(address), variable.size, Memory::variable});
  const std::scoped_lock lock(only<Variables>().mutex);
  only<Variables>().by_address[address] = variable;
}

void** register_binary(void* fat_binary) { return static_cast<void**>(fat_binary); }

void unregister_binary(void** binary) {
  if (is_forked_child()) return;  // Its ordinary exit comes here, and deserves no warning.
  const std::scoped_lock lock(only<Variables>().mutex);
  std::erase_if(only<Variables>().by_address, [&](const auto& entry) {
    const auto& [address, variable] = entry;
    if (variable.binary != binary) return false;
    only<MemoryMap>().remove(address, Memory::variable);
    if (variable.is_managed) std::free(const_cast<void*>(address));
    return true;
  });
}

void register_variable(void** binary, char* shadow, char* /*device_name*/, const char* /*name*/,
                       int /*is_extern*/, std::size_t size, int /*is_constant*/,
                       int /*is_global*/) {
  add(shadow, {binary, size, false});
}

void register_managed(void** binary, void** pointer, char* /*device_name*/, const char* /*name*/,
                      int /*is_extern*/, std::size_t size, int /*is_constant*/, int /*is_global*/) {
  *pointer = std::calloc(1, size);
  if (*pointer != nullptr) add(*pointer, {binary, size, true, true});
}

/// Called when the host first touches a __managed__ variable.
char initialise_module(void** /*binary*/) {
  warn_of_initial_values();
  return 1;
}

/// The variable as it was before this use.
Variable use(const void* symbol, bool may_write) {
  const std::scoped_lock lock(only<Variables>().mutex);
  const auto known = only<Variables>().by_address.find(symbol);
  require(known != only<Variables>().by_address.end(), cudaErrorInvalidSymbol,
          "the symbol is not a variable of the device");
  const Variable before = known->second;
  known->second.may_be_written |= may_write;
  return before;
}

char* bytes_of(const void* symbol, std::size_t size, std::size_t offset, cudaMemcpyKind kind,
               cudaMemcpyKind with_host) {
  const auto whole = use(symbol, false).size;
  require(offset <= whole && size <= whole - offset, "the bytes run past the end of the variable");
  require(kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection, "the direction does not suit a variable of the device");
  return static_cast<char*>(const_cast<void*>(symbol)) + offset;
}

void copy_to(const void* symbol, const void* from, std::size_t size, std::size_t offset,
             cudaMemcpyKind kind) {
  copy(bytes_of(symbol, size, offset, kind, cudaMemcpyHostToDevice), from, size, kind);
  if (const auto before = use(symbol, true); !before.may_be_written && size < before.size)
    warn_of_initial_values();
}

void copy_from(void* to, const void* symbol, std::size_t size, std::size_t offset,
               cudaMemcpyKind kind) {
  const char* from = bytes_of(symbol, size, offset, kind, cudaMemcpyDeviceToHost);
  if (!use(symbol, false).may_be_written) {
    require_support(has_launched(), "the variable's initial value is only in the GPU's code");
    warn_of_initial_values();
  }
  copy(to, from, size, kind);
}

void get_address(void** address, const void* symbol) {
  auto& place = at(address);
  if (!use(symbol, true).may_be_written) warn_of_initial_values();
  place = const_cast<void*>(symbol);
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

Rows variable_rows() { return rows; }

}  // namespace gpushim::cpu::cudart
