// Read before each CUDA file: what nvcc provides and clang's own CUDA headers do not.
#pragma clang system_header

// clang's intrinsics for these do not say whether the numbers are signed.
#define __nvvm_atom_cta_min_gen_i __nvvm_atom_min_gen_i
#define __nvvm_atom_cta_min_gen_ui __nvvm_atom_min_gen_ui
#define __nvvm_atom_cta_min_gen_ll __nvvm_atom_min_gen_ll
#define __nvvm_atom_cta_min_gen_ull __nvvm_atom_min_gen_ull
#define __nvvm_atom_cta_max_gen_i __nvvm_atom_max_gen_i
#define __nvvm_atom_cta_max_gen_ui __nvvm_atom_max_gen_ui
#define __nvvm_atom_cta_max_gen_ll __nvvm_atom_max_gen_ll
#define __nvvm_atom_cta_max_gen_ull __nvvm_atom_max_gen_ull
#define __nvvm_atom_sys_min_gen_i __nvvm_atom_min_gen_i
#define __nvvm_atom_sys_min_gen_ui __nvvm_atom_min_gen_ui
#define __nvvm_atom_sys_min_gen_ll __nvvm_atom_min_gen_ll
#define __nvvm_atom_sys_min_gen_ull __nvvm_atom_min_gen_ull
#define __nvvm_atom_sys_max_gen_i __nvvm_atom_max_gen_i
#define __nvvm_atom_sys_max_gen_ui __nvvm_atom_max_gen_ui
#define __nvvm_atom_sys_max_gen_ll __nvvm_atom_max_gen_ll
#define __nvvm_atom_sys_max_gen_ull __nvvm_atom_max_gen_ull

// These have two results, which the device library cannot give.
#define __nvvm_match_all_sync_i32p __gpushim_match_all
#define __nvvm_match_all_sync_i64p __gpushim_match_all
extern "C" __attribute__((device)) unsigned __gpushim_match_all(unsigned mask,
                                                                unsigned long long value,
                                                                int* are_equal);

// clang's built-in variables cannot be copied, so they get other names. Its header would also bring
// in one of cuRAND's, whose macros have names as common as THREAD_NUM.
#define threadIdx __clang_threadIdx
#define blockIdx __clang_blockIdx
#define blockDim __clang_blockDim
#define gridDim __clang_gridDim
#include <__clang_cuda_builtin_vars.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
#define CURAND_MTGP32_KERNEL_H
#include <__clang_cuda_runtime_wrapper.h>
#undef CURAND_MTGP32_KERNEL_H

extern "C" {
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
}

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include <new>

// These find out which compiler reads them. They must do so before __NVCC__ is defined.
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif
#if __has_include(<nv/target>)
#include <nv/target>
#endif

// All memory is the host's.
#undef __managed__
#define __managed__ __attribute__((device))

// clang has these for the device alone.
#define GPUSHIM_FOR_HOST(Result, First, Second)                                         \
  static inline Result min(First a, Second b) { return (Result)b < (Result)a ? b : a; } \
  static inline Result max(First a, Second b) { return (Result)a < (Result)b ? b : a; }
#define GPUSHIM_FOR_HOST_INTEGERS(Integer)                               \
  GPUSHIM_FOR_HOST(Integer, Integer, Integer)                            \
  GPUSHIM_FOR_HOST(unsigned Integer, unsigned Integer, unsigned Integer) \
  GPUSHIM_FOR_HOST(unsigned Integer, Integer, unsigned Integer)          \
  GPUSHIM_FOR_HOST(unsigned Integer, unsigned Integer, Integer)
GPUSHIM_FOR_HOST_INTEGERS(int)
GPUSHIM_FOR_HOST_INTEGERS(long)
GPUSHIM_FOR_HOST_INTEGERS(long long)
GPUSHIM_FOR_HOST(float, float, float)
GPUSHIM_FOR_HOST(double, double, double)
GPUSHIM_FOR_HOST(double, float, double)
GPUSHIM_FOR_HOST(double, double, float)
static inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
static inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
#undef GPUSHIM_FOR_HOST_INTEGERS
#undef GPUSHIM_FOR_HOST

// Loads and stores with hints for a GPU's caches.
template <typename T>
struct __gpushim_same {
  typedef T type;
};
#define GPUSHIM_LOAD(name)                     \
  template <typename T>                        \
  __device__ inline T name(const T* address) { \
    return *address;                           \
  }
#define GPUSHIM_STORE(name)                                                         \
  template <typename T>                                                             \
  __device__ inline void name(T* address, typename __gpushim_same<T>::type value) { \
    *address = value;                                                               \
  }
GPUSHIM_LOAD(__ldca)
GPUSHIM_LOAD(__ldcg)
GPUSHIM_LOAD(__ldcs)
GPUSHIM_LOAD(__ldcv)
GPUSHIM_LOAD(__ldlu)
GPUSHIM_STORE(__stcg)
GPUSHIM_STORE(__stcs)
GPUSHIM_STORE(__stwb)
GPUSHIM_STORE(__stwt)
#undef GPUSHIM_LOAD
#undef GPUSHIM_STORE

__device__ inline float __tanhf(float x) { return tanhf(x); }

extern "C" __device__ void* __nv_aligned_device_malloc(size_t size, size_t alignment);
