// Fortran LAPACK, for which OpenBLAS has no header. Callers validate first, so that a refusal can
// name its reason.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "shim/cpu/blas.hpp"
#include "shim/cpu/slack.hpp"

// Declared without parameters: `call` gives each the signature of its arguments.
#define DECLARE_PAIR(real, complex) \
  void s##real##_(), d##real##_(), c##complex##_(), z##complex##_()
#define DECLARE(name) DECLARE_PAIR(name, name)
namespace gpushim::cpu::lapack {
extern "C" {
DECLARE(gebrd);
DECLARE(geev);
DECLARE(gels);
DECLARE(gemm);
DECLARE(geqrf);
DECLARE(gesdd);
DECLARE(gesvd);
DECLARE(getrf);
DECLARE(getrs);
DECLARE(larft);
DECLARE(laswp);
DECLARE(lauum);
DECLARE(potrf);
DECLARE(potri);
DECLARE(potrs);
DECLARE(syr);
DECLARE(sytrf);
DECLARE(sytri);
DECLARE(sytrs);
DECLARE(trmm);
DECLARE(trsm);
DECLARE(trtri);
DECLARE_PAIR(orgbr, ungbr);
DECLARE_PAIR(orgqr, ungqr);
DECLARE_PAIR(orgtr, ungtr);
DECLARE_PAIR(ormqr, unmqr);
DECLARE_PAIR(ormtr, unmtr);
DECLARE_PAIR(syevd, heevd);
DECLARE_PAIR(sygst, hegst);
DECLARE_PAIR(sytrd, hetrd);
}
#undef DECLARE
#undef DECLARE_PAIR

/// The routine for T, where its real and its complex forms differ in name.
#define LAPACK_PAIR(T, real, complex)                                          \
  blas::pick<T>(lapack::s##real##_, lapack::d##real##_, lapack::c##complex##_, \
                lapack::z##complex##_)
#define LAPACK(T, name) LAPACK_PAIR(T, name, name)

using Routine = void (*)();

template <typename T>
auto stored(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<const void*>(value);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>) {
    return blas::narrow(value);
  } else {
    return value;
  }
}

inline const void* address(const void* const& array) { return array; }
const void* address(const auto& scalar) { return &scalar; }

/// Fortran takes everything by address, and then the length of each character argument by value. A
/// routine may use those places on the stack as its own, so they must be there.
template <std::size_t... letters, typename... Values>
void call_stored(Routine routine, std::index_sequence<letters...> /*unused*/, Values... values) {
  reinterpret_cast<void (*)(decltype(address(values))..., decltype(letters)...)>(routine)(
      address(values)..., (letters * 0 + 1)...);
}

/// Scalars are given by value, and options as `char`.
template <typename... Arguments>
void call(Routine routine, Arguments... arguments) {
  constexpr std::size_t letters = (std::size_t{std::is_same_v<Arguments, char>} + ...);
  call_stored(routine, std::make_index_sequence<letters>(), stored(arguments)...);
}

/// For a routine whose last parameter is `info`, which it returns.
int run(Routine routine, auto... arguments) {
  blasint info = 0;
  call(routine, arguments..., &info);
  require(info >= 0, "LAPACK refused an argument");
  return static_cast<int>(info);
}

/// Memory that LAPACK writes before it reads.
template <typename T>
class Scratch {
 public:
  explicit Scratch(Index count) : count_(count), start_(SlackAllocator<T>::allocate(count)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { SlackAllocator<T>::deallocate(start_, count_); }

  [[nodiscard]] T* get() const { return start_; }

 private:
  Index count_;
  T* start_;
};

}  // namespace gpushim::cpu::lapack
