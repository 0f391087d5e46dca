// cusparseSpMV on the CPU back end, beside Eigen's row-major product, which OpenMP spreads over the
// same cores. Prints a line for each matrix of a million rows: both best times in ms, and a name.
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <Eigen/SparseCore>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "tools/bench/turns.hpp"

namespace {

constexpr int side = 1000, size = side * side, rounds = 21;

void check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::exit(1);
}
#define OK(call) check((call) == 0, #call)

struct Pattern {
  std::vector<int> offsets{0}, columns;

  explicit Pattern(const auto& fill) {
    for (int row = 0; row < size; ++row) {
      fill(row, columns);
      std::sort(columns.begin() + offsets.back(), columns.end());
      columns.erase(std::unique(columns.begin() + offsets.back(), columns.end()), columns.end());
      offsets.push_back(static_cast<int>(columns.size()));
    }
  }
};

/// Both sides read the very same arrays, so neither gains from where they lie.
template <typename T>
struct Managed {
  explicit Managed(const std::vector<T>& values) {
    OK(cudaMallocManaged(reinterpret_cast<void**>(&data), values.size() * sizeof(T),
                         cudaMemAttachGlobal));
    std::copy(values.begin(), values.end(), data);
  }
  ~Managed() { cudaFree(data); }
  T* data = nullptr;
};

template <typename T>
std::vector<T> random_values(std::size_t count) {
  std::minstd_rand random(static_cast<unsigned>(count));
  std::vector<T> values(count);
  for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
  return values;
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

template <typename T>
void compare(cusparseHandle_t handle, const Pattern& pattern, cudaDataType type, const char* name) {
  const int count = pattern.offsets.back();
  const Managed offsets(pattern.offsets), columns(pattern.columns);
  const Managed values(random_values<T>(count)), x(random_values<T>(size)),
      y(std::vector<T>(size, 0));
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t in = nullptr, out = nullptr;
  OK(cusparseCreateCsr(&a, size, size, count, offsets.data, columns.data, values.data,
                       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
  OK(cusparseCreateDnVec(&in, size, x.data, type));
  OK(cusparseCreateDnVec(&out, size, y.data, type));
  const T one = 1, zero = 0;
  const auto ours = [&] {
    OK(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, in, &zero, out, type,
                    CUSPARSE_SPMV_ALG_DEFAULT, nullptr));
  };

  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
      size, size, count, offsets.data, columns.data, values.data);
  Eigen::Map<Vector> result(y.data, size);
  const auto eigen = [&] { result.noalias() = matrix * Eigen::Map<const Vector>(x.data, size); };

  ours();
  const Vector first = result;
  eigen();
  check(first.isApprox(result), "the products differ");
  // Other work on the machine only ever adds time.
  double our_best = milliseconds(ours), eigen_best = milliseconds(eigen);
  for (int round = 1; round < rounds; ++round) {
    begin_turn(ours);
    our_best = std::min(our_best, milliseconds(ours));
    begin_turn(eigen);
    eigen_best = std::min(eigen_best, milliseconds(eigen));
  }
  std::printf("%f %f %s\n", our_best, eigen_best, name);
  OK(cusparseDestroySpMat(a));
  OK(cusparseDestroyDnVec(in));
  OK(cusparseDestroyDnVec(out));
}

}  // namespace

int main() {
  cusparseHandle_t handle = nullptr;
  OK(cusparseCreate(&handle));
  std::minstd_rand random(1);
  const Pattern stencil([](int row, std::vector<int>& columns) {
    for (const int col : {row - side, row - 1, row, row + 1, row + side}) {
      if (0 <= col && col < size) columns.push_back(col);
    }
  });
  const Pattern scattered([&](int /*row*/, std::vector<int>& columns) {
    for (int i = 0; i < 5; ++i) columns.push_back(static_cast<int>(random() % size));
  });
  // Like a graph's: most rows are short, and a few are very long.
  const Pattern skewed([&](int /*row*/, std::vector<int>& columns) {
    for (auto i = 200 / (1 + random() % 200); i > 0; --i)
      columns.push_back(static_cast<int>(random() % size));
  });
  compare<double>(handle, stencil, CUDA_R_64F, "stencil, double");
  compare<float>(handle, stencil, CUDA_R_32F, "stencil, float");
  compare<double>(handle, scattered, CUDA_R_64F, "random, double");
  compare<double>(handle, skewed, CUDA_R_64F, "skewed, double");
  OK(cusparseDestroy(handle));
}
