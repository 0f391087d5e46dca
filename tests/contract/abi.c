/* The binary interface that built programs rely on. If this does not compile, they would break.
 * Only ever add to it. */
#include "shim/stub_interface.h"

#define IS(name, ...) _Static_assert(_Generic(&name, __VA_ARGS__: 1, default: 0), #name)
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)

typedef const char* Text;
typedef const gpushim_library* Answer;

IS(gpushim_version, Text (*)(void));
IS(gpushim_last_error, Text (*)(void));
IS(gpushim_find, gpushim_status (*)(Text, Answer*));
IS(gpushim_open, gpushim_status (*)(Text, Answer*));
IS(gpushim_find_set, gpushim_status (*)(const Text*, size_t, Answer*));
IS(gpushim_open_set, gpushim_status (*)(const Text*, size_t, Answer*));
IS(gpushim_choose_set, gpushim_status (*)(const Text*, size_t, Answer*));
IS(gpushim_free, void (*)(Answer));
IS(gpushim_symbol, gpushim_function (*)(Answer, Text));
IS(gpushim_ask_for_python, gpushim_status (*)(Text, gpushim_task, const Text*, size_t, Answer*));
IS(gpushim_preload_for_python, gpushim_status (*)(Text, Answer*, size_t*));
IS(gpushim_diagnose, gpushim_status (*)(Text, const gpushim_diagnosis**));
IS(gpushim_free_diagnosis, void (*)(const gpushim_diagnosis*));
IS(gpushim_describe, gpushim_status (*)(const gpushim_description*));
IS(gpushim_add_directory, gpushim_status (*)(Text));
IS(gpushim_pin, gpushim_status (*)(Text, Text));
IS(gpushim_set_policy, gpushim_status (*)(Text));
IS(gpushim_set_cuda, gpushim_status (*)(Text));
IS(gpushim_set_python, gpushim_status (*)(Text));
IS(gpushim_use_environment, void (*)(int));
IS(gpushim_set_log_level, gpushim_status (*)(gpushim_log_level));
IS(gpushim_set_log_callback, void (*)(void (*)(gpushim_log_level, Text, void*), void*));
IS(gpushim_gpu_usable, int (*)(Text*));
IS(gpushim_set_fallback, gpushim_status (*)(Text));
IS(gpushim_missing_symbol, Text (*)(size_t));
IS(gpushim_on_cpu, int (*)(Text*));
IS(gpushim_register_twin,
   gpushim_status (*)(const void*, void (*)(const gpushim_block*, void*), void*));

IS(gpushim_stub_arrive, void (*)(gpushim_stub*));
IS(gpushim_stub_leave, void (*)(gpushim_stub*));
IS(gpushim_stub_bind, gpushim_function (*)(gpushim_stub*, size_t));
IS(gpushim_stub_last_error, int* (*)(const gpushim_stub*));
IS(gpushim_stub_record_binary, void** (*)(void*));
IS(gpushim_stub_record,
   void (*)(void**, Text, void (*)(const void*, gpushim_function, void**), const void*, size_t));
IS(gpushim_stub_forget_binary, void (*)(void**));
IS(gpushim_stub_real_handle, void** (*)(void**));
IS(gpushim_stub_add_kernels, void (*)(const void*));
IS(gpushim_stub_remove_kernels, void (*)(const void*));

_Static_assert(GPUSHIM_OK == 0 && GPUSHIM_NOT_FOUND == 1 && GPUSHIM_INVALID_ARGUMENT == 2 &&
                   GPUSHIM_INTERNAL_ERROR == 3,
               "statuses");
_Static_assert(GPUSHIM_FIND == 0 && GPUSHIM_CHOOSE == 1 && GPUSHIM_OPEN == 2, "tasks");
_Static_assert(GPUSHIM_LOG_OFF == 0 && GPUSHIM_LOG_WARN == 1 && GPUSHIM_LOG_INFO == 2 &&
                   GPUSHIM_LOG_DEBUG == 3,
               "log levels");
_Static_assert(GPUSHIM_STUB_FORWARDED == 0 && GPUSHIM_STUB_SILENT == 1 &&
                   GPUSHIM_STUB_WRAPPED == 2 && GPUSHIM_STUB_LAST_ERROR == 3,
               "roles");
_Static_assert(sizeof(gpushim_stub_function) == 8, "stubs hold arrays of these");

AT(gpushim_attempt, path, 0);
AT(gpushim_attempt, source, 8);
AT(gpushim_attempt, verdict, 16);
AT(gpushim_attempt, detail, 24);
AT(gpushim_attempt, version, 32);
AT(gpushim_library, name, 0);
AT(gpushim_library, file, 8);
AT(gpushim_library, path, 16);
AT(gpushim_library, version, 24);
AT(gpushim_library, source, 32);
AT(gpushim_library, reason, 40);
AT(gpushim_library, message, 48);
AT(gpushim_library, handle, 56);
AT(gpushim_library, attempt_count, 64);
AT(gpushim_library, attempts, 72);
AT(gpushim_description, size, 0);
AT(gpushim_description, name, 8);
AT(gpushim_description, linux_file, 16);
AT(gpushim_description, windows_file, 24);
AT(gpushim_description, versions, 32);
AT(gpushim_description, variable, 40);
AT(gpushim_description, places, 48);
AT(gpushim_dim3, x, 0);
AT(gpushim_dim3, y, 4);
AT(gpushim_dim3, z, 8);
AT(gpushim_block, grid_size, 0);
AT(gpushim_block, size, 12);
AT(gpushim_block, index, 24);
AT(gpushim_block, arguments, 40);
AT(gpushim_block, shared, 48);
AT(gpushim_block, shared_size, 56);
AT(gpushim_stub_function, name, 0);
AT(gpushim_stub_function, role, 4);
AT(gpushim_stub, size, 0);
AT(gpushim_stub, library, 8);
AT(gpushim_stub, version, 16);
AT(gpushim_stub, cuda, 24);
AT(gpushim_stub, missing, 32);
AT(gpushim_stub, unsupported, 36);
AT(gpushim_stub, unloading, 40);
AT(gpushim_stub, not_on_cpu, 44);
AT(gpushim_stub, name_of, 48);
AT(gpushim_stub, outlives_exit, 56);
AT(gpushim_stub, count, 64);
AT(gpushim_stub, functions, 72);
AT(gpushim_stub, names, 80);
AT(gpushim_stub, slots, 88);
AT(gpushim_stub, stand_in, 96);
AT(gpushim_stub, reals, 104);
AT(gpushim_stub, diagnosis, 112);
AT(gpushim_stub, status, 120);
AT(gpushim_stub, next, 128);

AT(gpushim_finding, reason, 0);
AT(gpushim_finding, severity, 8);
AT(gpushim_finding, message, 16);
AT(gpushim_finding, fix, 24);
AT(gpushim_finding, commands, 32);

AT(gpushim_diagnosis, verdict, 0);
AT(gpushim_diagnosis, effect, 8);
AT(gpushim_diagnosis, summary, 16);
AT(gpushim_diagnosis, finding_count, 24);
AT(gpushim_diagnosis, findings, 32);
AT(gpushim_diagnosis, examined, 40);
AT(gpushim_diagnosis, facts, 48);
