/* What a stub and libgpushim know of each other. Hosts never see this header, but they carry stubs
 * built against it, so it only ever grows: fields at the end, guarded by `size`. */
#ifndef GPUSHIM_STUB_INTERFACE_H
#define GPUSHIM_STUB_INTERFACE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <gpushim/gpushim.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpushim_stub_role {
  GPUSHIM_STUB_FORWARDED, /* Its slot leads to the real function when there is one. */
  GPUSHIM_STUB_SILENT,    /* The same, but it cannot report a failure, so that is logged. */
  GPUSHIM_STUB_WRAPPED,   /* Its slot leads to its stand-in, which calls the real function. */
  GPUSHIM_STUB_LAST_ERROR /* Forwarded until a stand-in has an error to report; then wrapped. */
} gpushim_stub_role;

typedef struct gpushim_stub_function {
  uint32_t name; /* An offset into `names`, which unlike a pointer needs no relocation. */
  uint32_t role;
} gpushim_stub_function;

/* One stub, in one executable or shared library. */
typedef struct gpushim_stub {
  size_t size;
  const char* library; /* "cublas" */
  const char* version; /* Of the library's headers. */
  const char* cuda;    /* Of the toolkit's headers. */

  /* The library's own status for a call when it is missing, lacks a symbol, or has shut down. */
  int missing, unsupported, unloading;
  int not_on_cpu; /* For a function that the CPU back end does not implement. */
  const char* (*name_of)(int status);
  int outlives_exit; /* Whether the real library may still be called after its exit handlers. */

  size_t count;
  const gpushim_stub_function* functions;
  const char* names;
  gpushim_function* slots;
  gpushim_function (*stand_in)(size_t index);

  /* Written by libgpushim. */
  gpushim_function* reals;
  const char* diagnosis;
  int status;
  struct gpushim_stub* next;
} gpushim_stub;

/* Called as the module that holds the stub starts and ends. They search and open nothing. */
GPUSHIM_API void gpushim_stub_arrive(gpushim_stub* stub);
GPUSHIM_API void gpushim_stub_leave(gpushim_stub* stub);

/* A function's first call: fills its slot, and returns where the call is to go. */
GPUSHIM_API gpushim_function gpushim_stub_bind(gpushim_stub* stub, size_t index);

/* This thread's last error from the library's stand-ins, shared by all its stubs. */
GPUSHIM_API int* gpushim_stub_last_error(const gpushim_stub* stub);

/* nvcc's start-up code registers each fat binary before main. These keep that for the first real
 * call. A `proxy` stands for the handle that the real __cudaRegisterFatBinary will return. */
typedef void (*gpushim_stub_replay)(const void* arguments, gpushim_function hook, void** handle);
GPUSHIM_API void** gpushim_stub_record_binary(void* fat_binary);
GPUSHIM_API void gpushim_stub_record(void** proxy, const char* hook, gpushim_stub_replay replay,
                                     const void* arguments, size_t size);
GPUSHIM_API void gpushim_stub_forget_binary(void** proxy);
/* Null until the binary has been replayed. */
GPUSHIM_API void** gpushim_stub_real_handle(void** proxy);

/* Called as an object of gpushim-nvcc starts and ends, with its table (shim/cpu/kernels/abi.hpp).
 */
GPUSHIM_API void gpushim_stub_add_kernels(const void* table);
GPUSHIM_API void gpushim_stub_remove_kernels(const void* table);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
