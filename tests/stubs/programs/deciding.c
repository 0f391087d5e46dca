/* Meets the fallback decision in a process that is short of something, or has kernels. It does what
 * its arguments say, in order. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <gpushim/gpushim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*, void*,
                            void*, int*);

static char kernels[8];
static int registered;

static void register_kernel(void) {
  static void** binary;
  if (binary == NULL) binary = __cudaRegisterFatBinary(kernels);
  __cudaRegisterFunction(binary, &kernels[registered++], NULL, "k", -1, NULL, NULL, NULL, NULL,
                         NULL);
}

static void idle(const gpushim_block* block, void* context) {}

static void count_devices(void) {
  int count = -1;
  const cudaError_t status = cudaGetDeviceCount(&count);
  printf("count %d %d\n", status, count);
}

#ifndef _WIN32
/* With a negative `value`, as high as it may be. */
static void limit(int resource, long value) {
  struct rlimit limits;
  getrlimit(resource, &limits);
  limits.rlim_cur = value < 0 ? limits.rlim_max : (rlim_t)value;
  setrlimit(resource, &limits);
}

static long mapped_bytes(void) {
  long pages = 0;
  FILE* report = fopen("/proc/self/statm", "r");
  fscanf(report, "%ld", &pages);
  fclose(report);
  return pages * sysconf(_SC_PAGESIZE);
}
#endif

int main(int argc, char** argv) {
  for (char** word = argv + 1; *word; ++word, fflush(stdout)) {
    const char* value = strchr(*word, '=') ? strchr(*word, '=') + 1 : "";
    const char* why = NULL;
#define ON(verb) if (strncmp(*word, verb, strlen(verb)) == 0)
    ON("count") count_devices();
    ON("create") printf("create %d\n", cublasCreate(&(cublasHandle_t){NULL}));
    ON("explain") puts(cudaGetErrorString(cudaErrorNoDevice));
    ON("usable") puts(gpushim_gpu_usable(&why) ? "usable" : why);
    ON("where") puts(gpushim_on_cpu(&why) ? why : "not on the CPU");
    ON("choose-cpu") if (gpushim_set_fallback("cpu") != GPUSHIM_OK) puts(gpushim_last_error());
    ON("open=") puts(gpushim_open(value, NULL) == GPUSHIM_OK ? "opened" : gpushim_last_error());
    ON("kernel") register_kernel();
    ON("twin") gpushim_register_twin(&kernels[registered - 1], idle, NULL);
#ifndef _WIN32
    ON("no-descriptors") limit(RLIMIT_NOFILE, 3);
    ON("descriptors") limit(RLIMIT_NOFILE, -1);
    ON("spare-mebibytes=") limit(RLIMIT_AS, mapped_bytes() + (atol(value) << 20));
    ON("memory") limit(RLIMIT_AS, -1);
#endif
  }
  return 0;
}
