// Stands in front of the toolkit's crt/host_runtime.h, which only nvcc's own start-up code
// includes. For each kernel that is registered it leaves a symbol, `gpushim.sizes.` and the
// kernel's name, whose value sums up the sizes of the parameters. It adds no code.
#pragma GCC system_header

#include_next <crt/host_runtime.h>

// It is included twice, and has the macros for registering only the second time.
#if __cplusplus >= 201103L && defined(__cudaRegisterEntry) && !defined(__cudaRegisterFunction)
/// As `fingerprint_of` in object/pairing.cc.
template <typename... Parameters>
struct __gpushim_sizes {
  static const unsigned long long value = 0;
};
template <typename First, typename... Rest>
struct __gpushim_sizes<First, Rest...> {
  static const unsigned long long value =
      (sizeof(First) + 100003 * __gpushim_sizes<Rest...>::value) % 2147483647;
};
template <typename First, typename... Rest>
struct __gpushim_sizes<First&, Rest...> : __gpushim_sizes<void*, Rest...> {};

template <typename... Parameters>
__gpushim_sizes<Parameters...> __gpushim_sizes_of(void (*)(Parameters...));
__gpushim_sizes<> __gpushim_sizes_of(...);

// `kernel` starts with a cast that hides its type.
#define __GPUSHIM_DROP_CAST(...)
#define __cudaRegisterFunction(binary, kernel, device_name, name, ...)               \
  __extension__({                                                                    \
    __asm__(".set gpushim.sizes." name ", %c0"                                       \
            :                                                                        \
            : "i"(decltype(__gpushim_sizes_of(__GPUSHIM_DROP_CAST kernel))::value)); \
    __cudaRegisterFunction(binary, kernel, device_name, name, __VA_ARGS__);          \
  })
#endif
