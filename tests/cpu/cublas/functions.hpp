// cuBLAS's functions as values, so that one test calls a routine in every type and both widths.
#pragma once

#include <cublasXt.h>

#include <string_view>
#include <utility>

#include "tests/cpu/cublas/operands.hpp"

namespace testing {

/// Every argument of these functions is an integer, an enumerator or a pointer.
struct Argument {
  // NOLINTBEGIN(*-explicit-*): a call is written as a list of its arguments.
  Argument(std::int64_t value) : number(value) {}
  Argument(int value) : number(value) {}
  Argument(const void* value) : pointer(const_cast<void*>(value)) {}
  Argument(const Operand& operand) : pointer(operand.start()) {}
  Argument(const Scalar& scalar) : pointer(scalar.address) {}
  // NOLINTEND(*-explicit-*)

  template <typename T>
  [[nodiscard]] T as() const {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<T>(pointer);
    } else {
      return static_cast<T>(number);
    }
  }

  std::int64_t number = 0;
  void* pointer = nullptr;
};
using Arguments = std::vector<Argument>;

inline cublasHandle_t handle() {
  static cublasHandle_t only = nullptr;
  if (only == nullptr) OK(cublasCreate(&only));
  return only;
}

inline cublasXtHandle_t xt_handle() {
  static cublasXtHandle_t only = nullptr;
  if (only != nullptr) return only;
  int device = 0;
  OK(cublasXtCreate(&only));
  OK(cublasXtDeviceSelect(only, 1, &device));
  return only;
}

class Function {
 public:
  template <typename Handle, typename... Parameters>
  Function(const char* its_name, Type its_type, cublasStatus_t (*function)(Handle, Parameters...))
      : name(its_name),
        type(its_type),
        arity_(sizeof...(Parameters)),
        address_(reinterpret_cast<void (*)()>(function)),
        call_(caller<Handle, Parameters...>(std::index_sequence_for<Parameters...>())) {}

  /// Passes the handle first.
  [[nodiscard]] cublasStatus_t status(const Arguments& arguments) const {
    if (arguments.size() != arity_) FAIL("wrong number of arguments");
    return call_(address_, arguments.data());
  }
  void operator()(const Arguments& arguments) const { OK(status(arguments)); }

  [[nodiscard]] bool is(std::string_view part) const { return name.find(part) != name.npos; }

  std::string_view name;
  Type type;

 private:
  template <typename Handle, typename... Parameters, std::size_t... i>
  static auto caller(std::index_sequence<i...> /*positions*/) {
    return +[](void (*address)(), const Argument* arguments) {
      const auto function = reinterpret_cast<cublasStatus_t (*)(Handle, Parameters...)>(address);
      if constexpr (std::is_same_v<Handle, cublasXtHandle_t>) {
        return function(xt_handle(), arguments[i].as<Parameters>()...);
      } else {
        return function(handle(), arguments[i].as<Parameters>()...);
      }
    };
  }

  std::size_t arity_;
  void (*address_)();
  cublasStatus_t (*call_)(void (*)(), const Argument*);
};

/// Whether it is the plain form of a routine, in full precision. The other forms share its code.
inline bool has_large_rounds(const Function& f) {
  const Type part = real_type(f.type);
  return (part == CUDA_R_32F || part == CUDA_R_64F) && !f.is("_64") && !f.is("Xt") && !f.is("Ex") &&
         !f.is("Batched");
}

/// Runs `test` several times for each function, in both pointer modes.
inline void each(std::initializer_list<Function> functions,
                 const std::function<void(const Function&)>& test) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr int small_rounds = 10, large_rounds = 1;
#else
  constexpr int small_rounds = 10, large_rounds = 3;
#endif
  for (const auto& function : functions) {
    const int rounds = small_rounds + (has_large_rounds(function) ? large_rounds : 0);
    for (int round = 0; round < rounds; ++round) {
      INFO(function.name << ", round " << round);
      is_large_round = round >= small_rounds;
      OK(cublasSetPointerMode(handle(), static_cast<cublasPointerMode_t>(round % 2)));
      test(function);
    }
  }
  is_large_round = false;
  OK(cublasSetPointerMode(handle(), CUBLAS_POINTER_MODE_HOST));
}

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The pointer, and then the leading dimension or increment unless the matrix is packed.
inline Arguments with_leading(const Operand& a) {
  return a.leading == 0 ? Arguments{a} : Arguments{a, a.leading};
}

#define ONE(name, type) Function(#name, type, cublas##name)
#define BOTH(name, type) ONE(name, type), ONE(name##_64, type)
#define XT(name, type) ONE(Xt##name, type)
#define SD(how, name) how(S##name, CUDA_R_32F), how(D##name, CUDA_R_64F)
#define CZ(how, name) how(C##name, CUDA_C_32F), how(Z##name, CUDA_C_64F)
#define SDCZ(how, name) SD(how, name), CZ(how, name)

}  // namespace testing
