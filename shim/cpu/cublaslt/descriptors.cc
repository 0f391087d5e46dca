// cuBLASLt's table, handle and descriptors.
#include "shim/cpu/cublaslt/descriptors.hpp"

#include <algorithm>
#include <cstddef>

namespace gpushim::cpu::cublaslt {
namespace {

struct Attribute {
  int id;
  std::size_t offset, size;
};
#define FIELD(Type, field, id) \
  Attribute { id, offsetof(Type, field), sizeof(decltype(Type::field)) }

constexpr std::array layout_attributes{
    FIELD(Layout, type, CUBLASLT_MATRIX_LAYOUT_TYPE),
    FIELD(Layout, order, CUBLASLT_MATRIX_LAYOUT_ORDER),
    FIELD(Layout, rows, CUBLASLT_MATRIX_LAYOUT_ROWS),
    FIELD(Layout, columns, CUBLASLT_MATRIX_LAYOUT_COLS),
    FIELD(Layout, leading, CUBLASLT_MATRIX_LAYOUT_LD),
    FIELD(Layout, batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
    FIELD(Layout, batch_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
    FIELD(Layout, plane_offset, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET),
#if CUBLAS_VERSION >= 120900
    FIELD(Layout, batch_mode, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE),
#endif
};

constexpr std::array operation_attributes{
    FIELD(Operation, compute, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE),
    FIELD(Operation, scale, CUBLASLT_MATMUL_DESC_SCALE_TYPE),
    FIELD(Operation, pointer_mode, CUBLASLT_MATMUL_DESC_POINTER_MODE),
    FIELD(Operation, op_a, CUBLASLT_MATMUL_DESC_TRANSA),
    FIELD(Operation, op_b, CUBLASLT_MATMUL_DESC_TRANSB),
    FIELD(Operation, op_c, CUBLASLT_MATMUL_DESC_TRANSC),
    FIELD(Operation, fill, CUBLASLT_MATMUL_DESC_FILL_MODE),
    FIELD(Operation, epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE),
    FIELD(Operation, bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER),
    FIELD(Operation, bias_stride, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE),
    FIELD(Operation, bias_type, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE),
    FIELD(Operation, core_target, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET),
    FIELD(Operation, fast_accumulation, CUBLASLT_MATMUL_DESC_FAST_ACCUM),
    FIELD(Operation, of_a.factors, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER),
    FIELD(Operation, of_b.factors, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
    FIELD(Operation, of_c.factors, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER),
    FIELD(Operation, of_d.factors, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER),
    FIELD(Operation, largest, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER),
#if CUBLAS_VERSION >= 120800
    FIELD(Operation, of_a.mode, CUBLASLT_MATMUL_DESC_A_SCALE_MODE),
    FIELD(Operation, of_b.mode, CUBLASLT_MATMUL_DESC_B_SCALE_MODE),
    FIELD(Operation, of_c.mode, CUBLASLT_MATMUL_DESC_C_SCALE_MODE),
    FIELD(Operation, of_d.mode, CUBLASLT_MATMUL_DESC_D_SCALE_MODE),
    FIELD(Operation, of_output.factors, CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER),
    FIELD(Operation, of_output.mode, CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE),
#endif
#if CUBLAS_VERSION >= 130100
    FIELD(Operation, emulation, CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR),
#endif
};

constexpr std::array transform_attributes{
    FIELD(Transform, scale, CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE),
    FIELD(Transform, pointer_mode, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE),
    FIELD(Transform, op_a, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA),
    FIELD(Transform, op_b, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB),
};

#if CUBLAS_VERSION >= 130100
constexpr std::array emulation_attributes{
    FIELD(Emulation, strategy, CUBLASLT_EMULATION_DESC_STRATEGY),
    FIELD(Emulation, special_values, CUBLASLT_EMULATION_DESC_SPECIAL_VALUES_SUPPORT),
    FIELD(Emulation, mantissa_control, CUBLASLT_EMULATION_DESC_FIXEDPOINT_MANTISSA_CONTROL),
    FIELD(Emulation, most_mantissa_bits, CUBLASLT_EMULATION_DESC_FIXEDPOINT_MAX_MANTISSA_BIT_COUNT),
    FIELD(Emulation, mantissa_offset, CUBLASLT_EMULATION_DESC_FIXEDPOINT_MANTISSA_BIT_OFFSET),
    FIELD(Emulation, bits_kept, CUBLASLT_EMULATION_DESC_FIXEDPOINT_MANTISSA_BIT_COUNT_POINTER),
};
#endif

constexpr std::array preference_attributes{
    FIELD(Preference, search_mode, CUBLASLT_MATMUL_PREF_SEARCH_MODE),
    FIELD(Preference, workspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES),
    FIELD(Preference, reductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK),
    FIELD(Preference, align_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
    FIELD(Preference, align_b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
    FIELD(Preference, align_c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES),
    FIELD(Preference, align_d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES),
    FIELD(Preference, waves, CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT),
    FIELD(Preference, implementations, CUBLASLT_MATMUL_PREF_IMPL_MASK),
};

constexpr std::array algorithm_attributes{
    FIELD(Algorithm, id, CUBLASLT_ALGO_CONFIG_ID),
    FIELD(Algorithm, tile, CUBLASLT_ALGO_CONFIG_TILE_ID),
    FIELD(Algorithm, splits, CUBLASLT_ALGO_CONFIG_SPLITK_NUM),
    FIELD(Algorithm, reduction, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME),
    FIELD(Algorithm, swizzling, CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING),
    FIELD(Algorithm, option, CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION),
    FIELD(Algorithm, stages, CUBLASLT_ALGO_CONFIG_STAGES_ID),
    FIELD(Algorithm, inner_shape, CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID),
    FIELD(Algorithm, cluster_shape, CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID),
};

Attribute find(std::span<const Attribute> attributes, int id) {
  const auto found = std::ranges::find(attributes, id, &Attribute::id);
  require_support(found != attributes.end(), "the attribute is not implemented");
  return *found;
}

template <typename T, const auto& attributes, typename Id>
void set_attribute(typename T::Opaque* opaque, Id id, const void* value, std::size_t size) {
  require_not_destroyed<T>(opaque);
  const auto attribute = find(attributes, id);
  require(value != nullptr && size == attribute.size, "the value is null or of the wrong size");
  std::memcpy(reinterpret_cast<char*>(&at(opaque)) + attribute.offset, value, size);
}

template <typename T, const auto& attributes, typename Id>
void get_attribute(const typename T::Opaque* opaque, Id id, void* value, std::size_t size,
                   std::size_t* written) {
  require_not_destroyed<T>(opaque);
  const auto attribute = find(attributes, id);
  if (size == 0 || written != nullptr) at(written) = attribute.size;
  if (size == 0) return;
  require(value != nullptr && size == attribute.size, "the buffer is null or of the wrong size");
  std::memcpy(value, reinterpret_cast<const char*>(&at(opaque)) + attribute.offset, size);
}

Layout new_layout(cudaDataType type, std::uint64_t rows, std::uint64_t columns,
                  std::int64_t leading) {
  return {.type = type, .rows = rows, .columns = columns, .leading = leading};
}
Operation new_operation(cublasComputeType_t compute, cudaDataType scale) {
  return {compute, scale};
}
Transform new_transform(cudaDataType scale) { return {scale}; }
template <typename T>
T new_default() {
  return {};
}

template <auto make>
struct Life;
template <typename T, typename... Parameters, T (*make)(Parameters...)>
struct Life<make> {
  using Opaque = typename T::Opaque;

  static inline constinit RetiredStorage storage;

  static void initialise(Opaque* opaque, std::size_t size, Parameters... arguments) {
    if (size < sizeof(T) + sizeof(Origin))
      fail(Fault::no_memory, "the descriptor's storage is too small");
    write(opaque, make(arguments...));
    if (origin_of<T>(opaque) != Origin::created) set_origin<T>(opaque, Origin::host);
  }

  static void create(Opaque** opaque, Parameters... arguments) {
    auto& place = at(opaque);
    const T settings = make(arguments...);
    place = new (storage.allocate(sizeof(Opaque))) Opaque();
    write(place, settings);
    set_origin<T>(place, Origin::created);
  }

  static void destroy(Opaque* opaque) {
    if (opaque == nullptr) return;
    require(origin_of<T>(opaque) == Origin::created,
            "the descriptor was not created, or was destroyed");
    set_origin<T>(opaque, Origin::destroyed);
    storage.retire(opaque);
  }
};

void create_handle(cublasLtHandle_t* handle) {
  auto& place = at(handle);
  place = reinterpret_cast<cublasLtHandle_t>(new cublasContext);
}

void destroy_lt_handle(cublasLtHandle_t handle) { destroy_handle(&at(context_of(handle))); }

std::size_t version() { return CUBLAS_VERSION; }

const char* status_name(cublasStatus_t status) { return host().status_name("cublaslt", status); }

#define DESCRIPTOR(name, Type, make, attributes, Id)                          \
  ROW(cublasLt##name##Create, Life<make>::create),                            \
      ROW(cublasLt##name##Init_internal, Life<make>::initialise),             \
      ROW_ALWAYS(cublasLt##name##Destroy, Life<make>::destroy),               \
      ROW(cublasLt##name##SetAttribute, set_attribute<Type, attributes, Id>), \
      ROW(cublasLt##name##GetAttribute, get_attribute<Type, attributes, Id>)

constexpr auto rows = std::to_array<Row>({
    ROW(cublasLtCreate, create_handle),
    ROW_ALWAYS(cublasLtDestroy, destroy_lt_handle),
    ROW_ALWAYS(cublasLtGetVersion, version),
    ROW_ALWAYS(cublasLtGetCudartVersion, cublas::cudart_version),
    ROW_ALWAYS(cublasLtGetProperty,
               get_property<CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH>),
    ROW_ALWAYS(cublasLtGetStatusName, status_name),
    ROW_ALWAYS(cublasLtGetStatusString, status_name),
    DESCRIPTOR(MatrixLayout, Layout, new_layout, layout_attributes,
               cublasLtMatrixLayoutAttribute_t),
    DESCRIPTOR(MatmulDesc, Operation, new_operation, operation_attributes,
               cublasLtMatmulDescAttributes_t),
    DESCRIPTOR(MatmulPreference, Preference, new_default<Preference>, preference_attributes,
               cublasLtMatmulPreferenceAttributes_t),
    DESCRIPTOR(MatrixTransformDesc, Transform, new_transform, transform_attributes,
               cublasLtMatrixTransformDescAttributes_t),
#if CUBLAS_VERSION >= 130100
    DESCRIPTOR(EmulationDesc, Emulation, new_default<Emulation>, emulation_attributes,
               cublasLtEmulationDescAttributes_t),
#endif
    ROW(cublasLtMatmulAlgoConfigSetAttribute,
        set_attribute<Algorithm, algorithm_attributes, cublasLtMatmulAlgoConfigAttributes_t>),
    ROW(cublasLtMatmulAlgoConfigGetAttribute,
        get_attribute<Algorithm, algorithm_attributes, cublasLtMatmulAlgoConfigAttributes_t>),
});

}  // namespace

Library library() {
  return {CUBLAS_VER_MAJOR, {rows, algorithm_rows(), matmul_rows(), transform_rows()}};
}

}  // namespace gpushim::cpu::cublaslt
