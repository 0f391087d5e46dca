// Matrices of any element type and storage, each with a plain dense twin for the reference. Types
// are values here, so that one test serves them all and compiles once.
#pragma once

#include <cublas_v2.h>

#include <array>
#include <functional>

#include "tests/cpu/device.hpp"

namespace testing {

using Type = cudaDataType;
using Op = cublasOperation_t;
using Fill = cublasFillMode_t;

bool is_complex(Type type);
Type real_type(Type type);
double tolerance(Type type);
Number random_number(Type type);

struct Dense {
  Dense(int m, int n, const std::function<Number(int, int)>& element);
  [[nodiscard]] Number operator()(int i, int j) const { return values[i + j * std::size_t(rows)]; }
  [[nodiscard]] Dense after(Op op) const;
  /// The whole of a matrix of which this is one triangle.
  [[nodiscard]] Dense mirrored(Fill fill, bool hermitian) const;
  [[nodiscard]] Dense with_unit_diagonal(bool is_unit) const;

  int rows, columns;
  Numbers values;
};
Dense operator*(const Dense& a, const Dense& b);
/// A factor of 0 gives zeros, whatever the matrix holds.
Dense operator*(Number factor, const Dense& a);
Dense operator+(const Dense& a, const Dense& b);

struct Layout {
  int rows, columns;
  int leading;  ///< For a vector, its increment.
  int size;
  std::function<int(int, int)> place;  ///< -1 for an element that is not stored.
};
/// Leading dimensions and increments are random where they are not given.
Layout general(int m, int n, int leading = 0);
/// m × n once `op` is applied.
Layout general(Op op, int m, int n, int leading = 0);
Layout by_rows(int m, int n);
Layout vector(int n, int increment = 0);
Layout triangle(Fill fill, int n);
Layout band(int m, int n, int below, int above);
Layout band(Fill fill, int n, int k);
Layout packed(Fill fill, int n);

/// A batch of matrices in the device's memory. What lies between their elements is NaN.
class Operand {
 public:
  using Element = std::function<Number(int, int)>;
  /// Random by default.
  Operand(Type type, const Layout& layout, int count = 1, const Element& element = {});

  [[nodiscard]] void* start(int i = 0) const;
  /// Each matrix's start, in an array of the device's.
  [[nodiscard]] void* const* pointers() const { return pointers_.get(); }
  /// As it was made, rounded to its type; and as it is now.
  [[nodiscard]] Dense made(int i = 0) const { return dense(initial_, i); }
  [[nodiscard]] Dense now(int i = 0) const;
  /// Checks each matrix, and that nothing between their elements was written.
  void expect(const std::function<Dense(int)>& matrix) const;
  void expect(const Dense& matrix) const;

  Type type;
  Layout layout;
  int leading, count, stride;

 private:
  [[nodiscard]] Dense dense(const Numbers& all, int i) const;
  [[nodiscard]] Numbers read() const;

  Numbers initial_;
  Device<char> bytes_;
  Device<void*> pointers_;
};

/// The output of a function with this beta: NaN throughout where that is 0.
Operand output(Type type, const Layout& layout, Number beta, int count = 1);

/// A number in memory that both the host and the device reach, so it suits either pointer mode.
class Scalar {
 public:
  Scalar(Type type, Number value);
  /// Random, and often 0 or 1.
  explicit Scalar(Type type);
  Scalar(const Scalar&) = delete;
  ~Scalar() { cudaFreeHost(address); }
  // NOLINTNEXTLINE(*-explicit-*): references read as formulas.
  operator Number() const;

  Type type;
  void* address = nullptr;
};

inline Op random_op() { return static_cast<Op>(random_int(0, 2)); }
inline Fill random_fill() { return static_cast<Fill>(random_int(0, 1)); }

/// In a large round, sizes cross the widths of vectors, the blocks of BLAS's kernels, and the sizes
/// from which work is divided among threads. In other rounds they are at most 11, and often 0.
inline bool is_large_round = false;
/// From 12 to `largest` in a large round, and then often next to a power of two.
int random_size(int largest = 11);
/// A matrix's sizes. In a large round it has about 200,000 elements, and a side may reach 3,000.
std::array<int, 2> random_shape();
/// The m, n and k of a product. In a large round it takes about 4 million multiplications.
std::array<int, 3> random_product();
/// The order of a square matrix, and the other size of what multiplies it, at about that cost.
std::array<int, 2> random_order_and_width();
/// An element of a triangular matrix of order `n` that is far from singular.
Number triangular_element(Type type, int n, bool is_on_diagonal);

}  // namespace testing
