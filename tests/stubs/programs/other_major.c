/* A plug-in with a stub of one function, as the headers of CUDA RELEASE would give for LIBRARY. */
#include <stdio.h>

#include "../../../shim/stub_interface.h"

enum { MISSING = 100, UNSUPPORTED = 302, UNLOADING = 4, NOT_ON_CPU = 801 };

static gpushim_stub stub;
static int fail(void) { return stub.status; }
static gpushim_function stand_in(size_t index) { return (gpushim_function)fail; }
static const char* name_of(int status) { return "MISSING"; }

static gpushim_function slot, real;
static const gpushim_stub_function function = {0, GPUSHIM_STUB_FORWARDED};
static gpushim_stub stub = {
    .size = sizeof stub,
    .library = LIBRARY,
    .version = VERSION,
    .cuda = RELEASE,
    .missing = MISSING,
    .unsupported = UNSUPPORTED,
    .unloading = UNLOADING,
    .not_on_cpu = NOT_ON_CPU,
    .name_of = name_of,
    .count = 1,
    .functions = &function,
    .names = FUNCTION,
    .slots = &slot,
    .stand_in = stand_in,
    .reals = &real,
    .status = MISSING,
};

__attribute__((constructor)) static void arrive(void) { gpushim_stub_arrive(&stub); }
__attribute__((destructor)) static void leave(void) { gpushim_stub_leave(&stub); }

void get_version(void) {
  int version = 0;
  const int status = ((int (*)(int*))gpushim_stub_bind(&stub, 0))(&version);
  printf("%d %s\n", status, stub.diagnosis != NULL ? stub.diagnosis : "");
  fflush(stdout);
}
