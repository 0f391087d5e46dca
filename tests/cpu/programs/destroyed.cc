// Uses each library's handles and descriptors after destroying them, while a newer one of the same
// type is alive. Prints a line for each: its name, that call's status, and a second destruction's.
#include <cublasLt.h>

#include "tests/cpu/programs/workloads.hpp"

namespace {

using workloads::must;

template <typename Handle>
void try_stale(const char* name, const auto& create, const auto& use, const auto& destroy) {
  Handle stale{}, newer{};
  must(create(&stale));
  must(use(stale));
  must(destroy(stale));
  must(create(&newer));
  const int used = use(stale), destroyed = destroy(stale);
  std::printf("%s %d %d\n", name, used, destroyed);
  must(use(newer));
  must(destroy(newer));
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  const auto with_stream = [&](auto set) {
    return [=](auto handle) { return set(handle, stream); };
  };
  try_stale<cublasHandle_t>("cublas", cublasCreate, with_stream(cublasSetStream), cublasDestroy);
  try_stale<cudnnHandle_t>("cudnn", cudnnCreate, with_stream(cudnnSetStream), cudnnDestroy);
  try_stale<cusolverDnHandle_t>("cusolver", cusolverDnCreate, with_stream(cusolverDnSetStream),
                                cusolverDnDestroy);
  try_stale<cusparseHandle_t>("cusparse", cusparseCreate, with_stream(cusparseSetStream),
                              cusparseDestroy);
  try_stale<cufftHandle>("cufft", cufftCreate, with_stream(cufftSetStream), cufftDestroy);
  try_stale<curandGenerator_t>(
      "curand", [](auto* it) { return curandCreateGenerator(it, CURAND_RNG_PSEUDO_DEFAULT); },
      with_stream(curandSetStream), curandDestroyGenerator);
  try_stale<cudnnTensorDescriptor_t>(
      "tensor", cudnnCreateTensorDescriptor,
      [](auto it) {
        return cudnnSetTensor4dDescriptor(it, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1);
      },
      cudnnDestroyTensorDescriptor);
  try_stale<cublasLtMatrixLayout_t>(
      "layout", [](auto* it) { return cublasLtMatrixLayoutCreate(it, CUDA_R_32F, 2, 2, 2); },
      [](auto it) {
        const int count = 3;
        return cublasLtMatrixLayoutSetAttribute(it, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                                sizeof count);
      },
      cublasLtMatrixLayoutDestroy);
}
