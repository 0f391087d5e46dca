/* A stand-in for any of NVIDIA's libraries. Switches:
 *   ID       what fake_id returns
 *   EXPORTS  a function to define, and IMPORTS one to call, which links two fakes
 *   LAZY     a bare name that fake_part_id opens, as cuDNN opens its parts
 *   REENTER  a request that its constructor makes of gpushim
 *   SLOW     its constructor sets the host_stage of tests/shim/host.cc, and waits for it to change
 *   BALLAST  the MiB of address space that it takes
 *   REFUSE   (Windows) its DllMain fails
 */
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
#else
#include <dlfcn.h>
#include <unistd.h>
#define EXPORT
#endif

EXPORT int fake_id(void) { return ID; }

#ifdef BALLAST
EXPORT char ballast[BALLAST << 20];
#endif

#ifdef EXPORTS
EXPORT int EXPORTS(void) { return ID; }
#endif

#ifdef IMPORTS
int IMPORTS(void);
EXPORT int fake_import_id(void) { return IMPORTS(); }
#endif

#ifdef LAZY
EXPORT int fake_part_id(void) {
#ifdef _WIN32
  HMODULE part = LoadLibraryA(LAZY);
  return part ? ((int (*)(void))(void*)GetProcAddress(part, "fake_id"))() : -1;
#else
  void* part = dlopen(LAZY, RTLD_NOW);
  return part ? ((int (*)(void))dlsym(part, "fake_id"))() : -1;
#endif
}
#endif

#ifdef REFUSE
BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, LPVOID reserved) { return FALSE; }
#endif

__attribute__((constructor)) static void start(void) {
  fprintf(stderr, "constructor of %d\n", ID);
#ifdef REENTER
  int gpushim_open(const char*, const void**);
  fprintf(stderr, "re-entry gave %d\n", gpushim_open(REENTER, NULL));
#endif
#ifdef SLOW
  extern _Atomic int host_stage;
  host_stage = 1;
  while (host_stage == 1) usleep(1000);
#endif
}
