/* A plug-in, called NAME, that leaves gpushim with pointers into itself. */
#include <cuda_runtime_api.h>
#include <gpushim/gpushim.h>
#include <stdio.h>
#include <unistd.h>

#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))

char plugin_name[] = NAME;
static char kernel;
static _Atomic int is_in_callback;

static void callback(gpushim_log_level level, const char* message, void* context) {
  SAY("callback of " NAME "\n");
}

static void slow_callback(gpushim_log_level level, const char* message, void* context) {
  is_in_callback = 1;
  usleep(200000);
  callback(level, message, context);
}

static void twin(const gpushim_block* block, void* context) { SAY("twin of " NAME "\n"); }

void set_callback(void) { gpushim_set_log_callback(callback, NULL); }
void set_slow_callback(void) { gpushim_set_log_callback(slow_callback, NULL); }
void wait_for_callback(void) {
  while (!is_in_callback) usleep(1000);
}

void register_twin(void) { gpushim_register_twin(&kernel, twin, NULL); }
void launch(void) {
  const dim3 one = {1, 1, 1};
  SAY("launch %d\n", cudaLaunchKernel(&kernel, one, one, NULL, 0, NULL));
}
