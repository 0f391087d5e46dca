/* Does what its arguments say, in order. */
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gpushim/gpushim.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { order = 300 }; /* Large enough for OpenBLAS's threads. */

static void* multiply(void* unused) {
  float *ones = NULL, *result = NULL, corner = 0;
  const float one = 1, zero = 0;
  const size_t size = sizeof(float) * order * order;
  cublasHandle_t blas = NULL;
  int status = cudaMallocManaged((void**)&ones, size, cudaMemAttachGlobal);
  for (int i = 0; !status && i < order * order; ++i) ones[i] = 1;
  if (!status) status = cudaMalloc((void**)&result, size);
  if (!status) status = cublasCreate(&blas);
  if (!status) {
    status = cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one, ones, order,
                         ones, order, &zero, result, order);
  }
  if (!status) status = cudaMemcpy(&corner, result, sizeof corner, cudaMemcpyDeviceToHost);
  printf("product %d %g\n", status, corner);
  cublasDestroy(blas);
  cudaFree(ones);
  cudaFree(result);
  return unused;
}

static void multiply_at_exit(void) { multiply(NULL); }

static void race(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, multiply, NULL);
  for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
}

static void fail_a_launch(void) {
  const dim3 one = {1, 1, 1};
  cublasHandle_t blas = NULL;
  float norm = 0;
  cublasCreate(&blas);
  cudaLaunchKernel((const void*)race, one, one, NULL, 0, NULL);
  printf("norm %d\n", cublasSnrm2(blas, 1, &norm, 1, &norm));
  cublasDestroy(blas);
}

int main(int argc, char** argv) {
  for (char** word = argv + 1; *word; ++word) {
    const char* why = NULL;
    int count = -1;
#define ON(verb) if (strcmp(*word, verb) == 0)
    ON("cpu") if (gpushim_set_fallback("cpu") != GPUSHIM_OK) puts(gpushim_last_error());
    ON("where") puts(gpushim_on_cpu(&why) ? why : "not on the CPU");
    ON("count") cudaGetDeviceCount(&count), printf("%d devices\n", count);
    ON("create") printf("create %d\n", cublasCreate(&(cublasHandle_t){NULL}));
    ON("driver") printf("driver %d\n", cuInit(0));
    ON("context") printf("context %d\n", cuCtxSynchronize());
    ON("multiply") multiply(NULL);
    ON("race") race();
    ON("at-exit") atexit(multiply_at_exit);
    ON("orphan") fail_a_launch();
#ifndef _WIN32
    ON("fork") {
      fflush(stdout);
      if (fork() == 0) multiply(NULL), exit(0);
      wait(NULL);
    }
#endif
  }
  return 0;
}
