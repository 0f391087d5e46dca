// D = activation(alpha op(A) op(B) + beta C + bias)
#include <cmath>
#include <numbers>

#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/cublas/arguments.hpp"
#include "shim/cpu/cublas/batch.hpp"
#include "shim/cpu/cublaslt/problem.hpp"
#include "shim/cpu/cublaslt/scaling.hpp"

namespace gpushim::cpu::cublaslt {
namespace {

using namespace cublas;

CBLAS_TRANSPOSE operation_on(const Matrix& matrix, Op op, bool for_transposed_result) {
  const auto asked = checked(op);
  if (matrix.is_by_rows() == for_transposed_result) return asked;
  if (asked == CblasConjTrans) return CblasConjNoTrans;
  return asked == CblasNoTrans ? CblasTrans : CblasNoTrans;
}

/// The approximation by tanh, which is the one that cuBLASLt documents. As 1 + tanh(y) is
/// 2 / (1 + exp(-2y)), it needs only the cheaper function.
template <typename T>
T gelu(T x) {
  constexpr T twice_root = 2 * std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x / (1 + std::exp(-twice_root * (x + T(0.044715) * x * x * x)));
}

/// The epilogue, on a result that is in row order if `by_rows`.
template <typename T>
void finish(const Problem& p, Index batch, T* out, Index leading, bool by_rows) {
  if (p.has(CUBLASLT_EPILOGUE_DEFAULT)) return;
  const auto size = p.d.size_after(by_rows ? CUBLAS_OP_T : CUBLAS_OP_N);
  const bool adds = p.has(CUBLASLT_EPILOGUE_BIAS);
  const Widened<T> bias(adds ? p.bias(batch) : Operand{});
  parallel_for(size.second, 16384 / size.first, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      const std::span column(out + j * leading, static_cast<std::size_t>(size.first));
      for (Index i = 0; adds && i < size.first; ++i) column[i] += bias.start[by_rows ? j : i];
      if (p.has(CUBLASLT_EPILOGUE_RELU)) {
        for (T& x : column) x = x < 0 ? 0 : x;
      } else if (p.has(CUBLASLT_EPILOGUE_GELU)) {
        for (T& x : column) x = gelu(x);
      }
    }
  });
}

/// For plain matrices, which OpenBLAS reads where they are unless they must be widened.
template <typename T>
void multiply(const Problem& p, T alpha, const void* a, const void* b, T beta, const void* c,
              void* d) {
  const auto size = p.d.stored(nullptr);
  const Index k = alpha == T() ? 0 : p.depth();
  const bool flips = p.d.is_by_rows();
  const auto op_a = operation_on(p.a, p.operation.op_a, flips);
  const auto op_b = operation_on(p.b, p.operation.op_b, flips);
  const bool shares_out =
      cublas::is_shared_out(p.d.batch_count, blas::is_serial<T>(size.rows, size.columns, k)) &&
      (p.d.batch_mode == 1 || p.d.batch_stride != 0);
  const double work = static_cast<double>(size.rows * size.columns) * static_cast<double>(k);
  for_batch(p.d.batch_count, shares_out, work, [&](Index i) {
    const Widened<T> left(p.a.stored(a, i), k > 0), right(p.b.stored(b, i), k > 0);
    const Widened<T> out(p.d.stored(d, i), false);
    require_data(out.start);
    if (k > 0) require_data(left.start, right.start);
    if (const auto old = p.c.stored(c, i); beta != T() && old.start != out.start)
      load(old, out.start, out.leading);
    const auto& first = flips ? right : left;
    const auto& second = flips ? left : right;
    blas::gemm<T>(flips ? op_b : op_a, flips ? op_a : op_b, size.rows, size.columns, k, alpha,
                  first.start, first.leading, second.start, second.leading, beta, out.start,
                  out.leading);
    if constexpr (!is_complex<T>) finish(p, i, out.start, out.leading, flips);
    out.commit();
  });
}

/// For tiles, planes, FP8 and FP4, on copies in column order.
template <typename T>
void multiply_gathered(const Problem& p, T alpha, const void* a, const void* b, T beta,
                       const void* c, void* d) {
  const auto& o = p.operation;
  const auto [m, n] = p.d.size_after(CUBLAS_OP_N);
  const Index k = alpha == T() ? 0 : p.depth();
  const auto leading_of = [](const Matrix& x) {
    return std::max(static_cast<Index>(x.rows), Index{1});
  };
  float largest = 0;
  for (Index i = 0; i < p.d.batch_count; ++i) {
    auto left = k > 0 ? p.a.gather<T>(a, i) : std::vector<T>();
    auto right = k > 0 ? p.b.gather<T>(b, i) : std::vector<T>();
    auto out = beta != T() ? p.c.gather<T>(c, i) : std::vector<T>(m * n);
    if constexpr (std::is_same_v<T, S>) {
      dequantise(left, p.a, o.op_a != CUBLAS_OP_N, o.of_a);
      dequantise(right, p.b, o.op_b == CUBLAS_OP_N, o.of_b);
      if (beta != 0) dequantise(out, p.c, true, o.of_c);
    }
    blas::gemm<T>(checked(o.op_a), checked(o.op_b), m, n, k, alpha, left.data(), leading_of(p.a),
                  right.data(), leading_of(p.b), beta, out.data(), m);
    if constexpr (!is_complex<T>) finish(p, i, out.data(), m, false);
    if constexpr (std::is_same_v<T, S>) {
      const float by = o.of_d.is_set() ? *static_cast<const float*>(o.of_d.factors) : 1;
      for (float& x : out) {
        largest = std::max(largest, std::abs(x));
        x *= by;
      }
      quantise(out, p.d, o.of_output);
    }
    p.d.scatter(out, d, i);
  }
  if (o.largest != nullptr) *o.largest = largest;
}

/// No precision is ever emulated, which a host may have asked to be told.
void report_emulation([[maybe_unused]] const Operation& operation) {
#if CUBLAS_VERSION >= 130100
  if (operation.emulation == nullptr) return;
  if (auto* bits = read<Emulation>(operation.emulation).bits_kept) *bits = -1;
#endif
}

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description, const void* alpha,
            const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
            cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
            cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
            const cublasLtMatmulAlgo_t* /*the_only_one*/, void* /*workspace*/,
            std::size_t /*workspace_size*/, cudaStream_t /*stream*/) {
  const Problem p(handle, description, a_layout, b_layout, c_layout, d_layout);
  if (p.d.rows == 0 || p.d.columns == 0) return;
  const bool is_same_batch = p.c.batch_mode == p.d.batch_mode &&
                             (p.d.batch_count == 1 || p.c.batch_stride == p.d.batch_stride);
  require(c != d || (p.c.leading == p.d.leading && is_same_batch),
          "in place, C and D must have the same layout");
  if (p.has(CUBLASLT_EPILOGUE_BIAS)) std::ignore = p.bias(0);
  report_emulation(p.operation);
  const bool is_plain = p.a.is_plain() && p.b.is_plain() && p.c.is_plain() && p.d.is_plain();
  with_type(p.wide, [&]<typename T>(T) {
    const Type scale = p.operation.scale;
    (is_plain ? multiply<T> : multiply_gathered<T>)(p, load_scalar<T>(alpha, scale), a, b,
                                                    load_scalar<T>(beta, scale), c, d);
  });
}

constexpr auto rows = std::to_array<Row>({ROW(cublasLtMatmul, matmul)});

}  // namespace

Rows matmul_rows() { return rows; }

}  // namespace gpushim::cpu::cublaslt
