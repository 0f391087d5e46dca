/* A driver with ID devices, for the CUDA release VERSION. STATUS is what cuInit returns. Switches:
 *   CAPABILITY  that of device number `device`, as 75 for 7.5; 0 when the driver will not say
 *   CURRENT     the calling thread has a context
 *   PRIMARY     the primary context of the last device is active
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef CAPABILITY
#define CAPABILITY 80
#endif
#ifndef CURRENT
#define CURRENT 0
#endif
#ifndef PRIMARY
#define PRIMARY 0
#endif

int cuInit(unsigned flags) { return STATUS; }
int cuDeviceGetCount(int* count) {
  *count = ID;
  return 0;
}
int cuDriverGetVersion(int* version) {
  *version = VERSION;
  return 0;
}

int cuCtxGetCurrent(void** context) { return *context = CURRENT ? context : NULL, 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return *is_active = PRIMARY && device == ID - 1, 0;
}

/* The real driver needs the C library, which tells it from the link stub. */

int fake_process(void) { return getpid(); }

/* With these, the real TensorFlow lists a GPU. */
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int size, int device) { return strncpy(name, "Fake GPU", size), 0; }
int cuDeviceComputeCapability(int* major, int* minor, int device) {
  return *major = (CAPABILITY) / 10, *minor = (CAPABILITY) % 10, 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return *value = attribute == 76 ? (CAPABILITY) % 10 : (CAPABILITY) / 10, 0;
}
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = (size_t)1 << 33, 0; }
int cuDeviceGetPCIBusId(char* id, int size, int device) {
  return strncpy(id, "0000:01:00.0", size), 0;
}
int cuGetErrorString(int status, const char** text) { return *text = "fake error", 0; }
int cuGetErrorName(int status, const char** text) { return *text = "FAKE_ERROR", 0; }
