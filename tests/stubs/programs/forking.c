/* Opens cudart on one thread, forks on another once the file argv[1] exists, and opens cuDNN in
 * the child. The host has opened that, argv[2], before: only then does ld.so check its state. */
#include <dlfcn.h>
#include <gpushim/gpushim.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void* open_runtime(void* unused) {
  gpushim_open("cudart", NULL);
  return unused;
}

int main(int argc, char** argv) {
  pthread_t opener;
  int status = -1;
  if (dlopen(argv[2], RTLD_NOW) == NULL) return 1;
  pthread_create(&opener, NULL, open_runtime, NULL);
  while (access(argv[1], F_OK) != 0) usleep(1000);
  if (fork() == 0) {
    alarm(10);
    _exit(gpushim_open("cudnn", NULL));
  }
  wait(&status);
  pthread_join(opener, NULL);
  printf("the child's status is %d\n", status);
  return 0;
}
