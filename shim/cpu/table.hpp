// A library's table: NVIDIA's name, and the function that does the work.
//
//   ROW(cublasSaxpy_v2, axpy<float>)
//
// The row takes its signature from NVIDIA's declaration, and compiles only if each argument reaches
// the implementation without narrowing. The implementation returns nothing, and throws to fail.
// Rows need their library's `constexpr Statuses statuses` in scope.
#pragma once

#include <library_types.h>

#include <array>
#include <bit>
#include <complex>
#include <span>
#include <string_view>
#include <type_traits>

#include "shim/cpu/failure.hpp"
#include "shim/cpu/module.hpp"

struct float2;
struct double2;
struct __half;
struct __nv_bfloat16;

namespace gpushim::cpu {

struct BFloat16;
struct Half;

struct Row {
  std::string_view name;
  gpushim_function (*address)();  ///< A cast between function types cannot be a constant.
};
using Rows = std::span<const Row>;

/// Each library's folder defines `Library library()` in its namespace.
struct Library {
  unsigned major = 0;
  std::array<Rows, 16> table;  ///< Each source file's rows.
};

const Host& host();

namespace detail {

/// NVIDIA's element types become ones with arithmetic, behind any number of pointers.
template <typename T>
struct Adapted : std::type_identity<T> {};
template <>
struct Adapted<float2> : std::type_identity<std::complex<float>> {};
template <>
struct Adapted<double2> : std::type_identity<std::complex<double>> {};
template <>
struct Adapted<__half> : std::type_identity<Half> {};
template <>
struct Adapted<__nv_bfloat16> : std::type_identity<BFloat16> {};
template <typename T>
struct Adapted<const T> : std::type_identity<const typename Adapted<T>::type> {};
template <typename T>
struct Adapted<T*> : std::type_identity<typename Adapted<T>::type*> {};

template <typename T>
auto adapt(T argument) {
  using To = typename Adapted<T>::type;
  if constexpr (std::is_same_v<To, T>) {
    return argument;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<To>(argument);
  } else {
    return std::bit_cast<To>(argument);
  }
}

template <std::size_t size>
struct Name {
  // NOLINTNEXTLINE(*-explicit-*, *-avoid-c-arrays): made from a literal, as a template argument.
  consteval Name(const char (&name)[size]) {
    for (std::size_t i = 0; i < size; ++i) text[i] = name[i];
  }
  std::array<char, size> text{};
};

template <typename Declared, typename Implementation>
struct Entry;

template <typename Result, typename... Arguments, typename Value, typename... Parameters>
struct Entry<Result(Arguments...), Value (*)(Parameters...)> {
  static_assert(sizeof...(Arguments) == sizeof...(Parameters), "not as NVIDIA declares it");

  template <const Statuses& statuses, Name name, bool needs_device, auto implementation>
  static Result call(Arguments... arguments) noexcept {
    if constexpr (!std::is_void_v<Value>) {
      static_assert(!needs_device, "it cannot return a status, so it needs ROW_ALWAYS");
      return implementation(Parameters{adapt(arguments)}...);
    } else {
      try {
        if (const auto* failure = needs_device ? device_failure.load() : nullptr)
          fail(Fault::device_failed, failure->why);
        implementation(Parameters{adapt(arguments)}...);
        return Result();
      } catch (...) {
        return static_cast<Result>(status_of_failure(statuses, name.text.data()));
      }
    }
  }

  template <const Statuses& statuses, Name name, bool needs_device, auto implementation>
  static gpushim_function address() {
    return reinterpret_cast<gpushim_function>(&call<statuses, name, needs_device, implementation>);
  }
};

template <typename Declared, auto implementation>
using EntryOf = Entry<Declared, decltype(implementation)>;

}  // namespace detail

// Two levels, so that a name which NVIDIA's headers redefine, as to `_v2`, is the exported one.
#define GPUSHIM_ROW(name, Declared, needs_device, ...)                                \
  ::gpushim::cpu::Row {                                                               \
    #name, ::gpushim::cpu::detail::EntryOf<Declared, &__VA_ARGS__>::template address< \
               statuses, #name, needs_device, &__VA_ARGS__>                           \
  }
#define ROW(name, ...) GPUSHIM_ROW(name, decltype(name), true, __VA_ARGS__)
/// For a name that the headers overload, with the type of the exported one.
#define ROW_OVERLOAD(name, Declared, ...)                                                       \
  GPUSHIM_ROW(name,                                                                             \
              std::remove_pointer_t<decltype(static_cast<std::add_pointer_t<Declared>>(name))>, \
              true, __VA_ARGS__)
/// For what still works after the device has failed: versions, error texts, and destroying. An
/// implementation that returns a value, and so cannot fail, gives it to the caller as it is.
#define ROW_ALWAYS(name, ...) GPUSHIM_ROW(name, decltype(name), false, __VA_ARGS__)

/// The `GetProperty` that each library has.
template <int major, int minor, int patch>
void get_property(libraryPropertyType type, int* value) {
  require(type == MAJOR_VERSION || type == MINOR_VERSION || type == PATCH_LEVEL,
          "the property is unknown");
  at(value) = std::array{major, minor, patch}[type];
}

}  // namespace gpushim::cpu
