/* Run when the build is configured: prints how many bytes OpenBLAS maps for one of its buffers.
   That is fixed when OpenBLAS is built, and is in none of its headers. */
#include <stdio.h>
#include <stdlib.h>

void* blas_memory_alloc(int position);

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name. */
void* __wrap_mmap(void* address, size_t size) {
  printf("%zu\n", size);
  fflush(stdout);
  _Exit(address == NULL ? 0 : 1);
}

int main(void) { return blas_memory_alloc(0) == NULL ? 1 : 2; }
