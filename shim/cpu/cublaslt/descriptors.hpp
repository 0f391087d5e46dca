// cuBLASLt's descriptors. A host may keep one in an opaque structure of its own, so each fits that.
#pragma once

#include <cublasLt.h>

#include <cstring>

#include "shim/cpu/cublas/library.hpp"

namespace gpushim::cpu::cublaslt {

using cublas::statuses;

struct Layout {
  using Opaque = cublasLtMatrixLayoutOpaque_t;
  cudaDataType type;
  std::int32_t order = CUBLASLT_ORDER_COL;
  std::uint64_t rows, columns;
  std::int64_t leading, batch_stride = 0, plane_offset = 0;
  std::int32_t batch_count = 1;
  std::uint32_t batch_mode = 0;  ///< 1 for an array of pointers.
};

/// The factors of one matrix in a product of FP8 or FP4.
struct Scale {
  void* factors = nullptr;
  std::uint32_t mode = 0;  ///< A ScaleMode.

  [[nodiscard]] bool is_set() const { return factors != nullptr || mode != 0; }
};

struct Operation {
  using Opaque = cublasLtMatmulDescOpaque_t;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cudaDataType scale = CUDA_R_32F;
  std::int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N, op_c = CUBLAS_OP_N;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  std::int64_t bias_stride = 0;
  std::int32_t bias_type = -1;  ///< By default, D's.
  std::int32_t core_target = 0;
  std::int8_t fast_accumulation = 0;
  Scale of_a{}, of_b{}, of_c{}, of_d{};
  Scale of_output{};         ///< Receives the factors that are chosen for D's blocks.
  float* largest = nullptr;  ///< Receives D's largest magnitude, before it is scaled.
#if CUBLAS_VERSION >= 130100
  cublasLtEmulationDesc_t emulation = nullptr;
#endif
};

struct Transform {
  using Opaque = cublasLtMatrixTransformDescOpaque_t;
  cudaDataType scale = CUDA_R_32F;
  std::int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N;
};

#if CUBLAS_VERSION >= 130100
/// How a GPU may emulate a precision. The CPU has each one itself, so the settings are only kept.
struct Emulation {
  using Opaque = cublasLtEmulationDescOpaque_t;
  std::int32_t strategy = 0, special_values = 0xFFFF;
  std::int32_t mantissa_control = 0, most_mantissa_bits = 0, mantissa_offset = 0;
  std::int32_t* bits_kept = nullptr;
};
#endif

/// There is one algorithm, which needs no workspace, so no preference rules it out.
struct Preference {
  using Opaque = cublasLtMatmulPreferenceOpaque_t;
  std::uint32_t search_mode = CUBLASLT_SEARCH_BEST_FIT;
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::uint64_t workspace = 0, implementations = ~std::uint64_t{0};
  std::uint32_t align_a = 256, align_b = 256, align_c = 256, align_d = 256;
  float waves = 0;
};

/// The settings of that algorithm, which tune a GPU's kernels and are only kept.
struct Algorithm {
  using Opaque = cublasLtMatmulAlgo_t;
  std::int32_t id = 0, splits = 1;
  std::uint32_t tile = 0, reduction = 0, swizzling = 0, option = 0, stages = 0;
  std::uint16_t inner_shape = 0, cluster_shape = 0;
};

/// Whose a descriptor's storage is. The numbers are unlikely ones, since a host's own storage may
/// hold anything. This comes just after the settings.
enum class Origin : std::uint32_t { host = 0, created = 0x6C744372, destroyed = 0x6C744465 };

template <typename T>
Origin origin_of(const typename T::Opaque* opaque) {
  static_assert(sizeof(T) + sizeof(Origin) <= sizeof *opaque);
  Origin origin{};
  std::memcpy(&origin, reinterpret_cast<const char*>(&at(opaque)) + sizeof(T), sizeof origin);
  return origin;
}

template <typename T>
void set_origin(typename T::Opaque* opaque, Origin origin) {
  std::memcpy(reinterpret_cast<char*>(&at(opaque)) + sizeof(T), &origin, sizeof origin);
}

template <typename T>
void require_not_destroyed(const typename T::Opaque* opaque) {
  require(origin_of<T>(opaque) != Origin::destroyed, "a descriptor was destroyed");
}

template <typename T>
T read(const typename T::Opaque* opaque) {
  require_not_destroyed<T>(opaque);
  T value{};
  std::memcpy(static_cast<void*>(&value), opaque, sizeof value);
  return value;
}

template <typename T>
void write(typename T::Opaque* opaque, const T& value) {
  std::memcpy(&at(opaque), &value, sizeof value);
}

/// A cublasHandle_t may be cast to one of these, so they are the same thing.
inline cublasContext* context_of(cublasLtHandle_t handle) {
  return reinterpret_cast<cublasContext*>(handle);
}

inline void require_scalars(std::int32_t pointer_mode) {
  require_support(static_cast<unsigned>(pointer_mode) <= CUBLASLT_POINTER_MODE_DEVICE,
                  "alpha and beta must be scalars");
}

Rows algorithm_rows();
Rows matmul_rows();
Rows transform_rows();

}  // namespace gpushim::cpu::cublaslt
