#pragma once

#include <driver_types.h>

namespace gpushim::cpu::cudart {

const cudaDeviceProp& properties();

// The driver's API answers with these too.
int attribute(cudaDeviceAttr which);
void get_bus_id(char* text, int size, int device);
void get_by_bus_id(int* device, const char* text);

}  // namespace gpushim::cpu::cudart
