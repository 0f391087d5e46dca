/* An LD_AUDIT module that holds ld.so up in the middle of mapping a cudart, and makes the file
 * MARKER to say so. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

unsigned la_version(unsigned offered) { return offered; }

unsigned la_objopen(struct link_map* module, Lmid_t space, uintptr_t* cookie) {
  if (strstr(module->l_name, "libcudart.so") == NULL) return 0;
  close(creat(MARKER, 0600));
  usleep(300000);
  return 0;
}
