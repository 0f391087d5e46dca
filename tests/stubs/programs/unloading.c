/* A host that loads and unloads plug-ins. It does what its arguments say, in order. */
#include <cuda_runtime_api.h>
#include <gpushim/gpushim.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define LOAD(path) LoadLibraryA(path)
#define FIND(name) (void*)GetProcAddress(plugin, name)
#define UNLOAD() FreeLibrary(plugin)
#else
#include <dlfcn.h>
#define LOAD(path) dlopen(path, RTLD_NOW)
#define FIND(name) dlsym(plugin, name)
#define UNLOAD() dlclose(plugin)
#endif

static void* plugin;

static void call(const char* name) { ((void (*)(void))FIND(name))(); }
static void unload(void) { UNLOAD(); }

/* Each miss is logged once, so each line needs another. */
static void* log_a_line(void* unused) {
  static int major = 20;
  char request[32];
  snprintf(request, sizeof request, "cudnn@%d", ++major);
  gpushim_open(request, NULL);
  return unused;
}

static void log_at_exit(void) { log_a_line(NULL); }

static void own_callback(gpushim_log_level level, const char* message, void* context) {
  printf("the host's callback, for %s\n", (const char*)context);
}

static void unload_during_callback(void) {
  pthread_t logger;
  call("set_slow_callback");
  pthread_create(&logger, NULL, log_a_line, NULL);
  call("wait_for_callback");
  unload();
  pthread_join(logger, NULL);
}

int main(int argc, char** argv) {
  void* memory = NULL;
  const char* name = NULL;
  for (char** word = argv + 1; *word; ++word, fflush(stdout)) {
    const char* value = strchr(*word, '=') ? strchr(*word, '=') + 1 : "";
#define ON(verb) if (strncmp(*word, verb, strlen(verb)) == 0)
    ON("load=") plugin = LOAD(value);
    ON("call=") call(value);
    ON("unload") unload();
    ON("log") log_a_line(NULL);
    ON("callback=") gpushim_set_log_callback(*value ? own_callback : NULL, (void*)value);
    ON("callback-with-its-data") gpushim_set_log_callback(own_callback, FIND("plugin_name"));
    ON("race") unload_during_callback();
    ON("at-exit-log") atexit(log_at_exit);
    ON("at-exit-unload") atexit(unload);
    ON("count") printf("count %d\n", cudaGetDeviceCount(&(int){0}));
    ON("allocate") printf("allocate %d\n", cudaMalloc(&memory, 1));
    ON("keep-name") name = cudaGetErrorName(cudaErrorInvalidValue);
    ON("say-name") puts(name);
  }
  return 0;
}
