gpushim_nvcc = []
has_gpushim_nvcc = false
wanted = get_option('nvcc').disable_auto_if(not stands_alone or is_portable or is_wheel)
wanted = wanted.require(not is_windows and not meson.is_cross_build(), error_message: 'it needs a native build for Linux')
wanted = wanted.require('cudart' in stubs, error_message: 'it needs the cudart stub')
llvm_config = find_program('llvm-config-22', 'llvm-config', version: ['>=22', '<23'], required: wanted)
if not llvm_config.found()
  summary('gpushim-nvcc', 'no: it is turned off, or LLVM 22 or the cudart stub is missing')
  subdir_done()
endif

folders = run_command(llvm_config, '--bindir', '--includedir', '--libdir', check: true).stdout().split('\n')
llvm_programs = folders[0]
llvm_libraries = folders[2]
llvm = declare_dependency(
  compile_args: '-isystem' + folders[1],
  dependencies: [
    cpp.find_library('LLVM', dirs: llvm_libraries, required: wanted),
    cpp.find_library('clang-cpp', dirs: llvm_libraries, required: wanted),
  ],
)
clang = find_program(llvm_programs / 'clang++', required: wanted)
llvm_link = find_program(llvm_programs / 'llvm-link', required: wanted)
has_clang = clang.found() and llvm_link.found() and fs.exists(llvm_libraries / 'libclang-cpp.so')
foreach header : ['clang/Basic/Version.h', 'llvm/Pass.h']
  has_clang = has_clang and fs.exists(folders[1] / header)
endforeach
needed = 'it needs clang-22, llvm-22-dev, libclang-22-dev and libclang-cpp22-dev'
assert(has_clang or not wanted.enabled(), 'gpushim-nvcc cannot be built: ' + needed)
summary('gpushim-nvcc', has_clang ? 'yes' : 'no: ' + needed)
if not has_clang
  subdir_done()
endif

device_parts = []
foreach name : ['arithmetic', 'bits', 'c_library', 'maths', 'memory', 'rounding', 'threads']
  device_parts += custom_target(
    input: meson.project_source_root() / f'shim/cpu/kernels/device/@name@.cc',
    output: name + '.bc',
    depfile: name + '.d',
    command: [
      clang,
      ['-std=c++20', '-O2', '-fPIC', '-fno-exceptions', '-Wall', '-Wextra', get_option('werror') ? '-Werror' : []],
      # Kernels are vectorised across threads, later. A rounded product must not join a sum.
      ['-fno-vectorize', '-fno-slp-vectorize', '-fno-math-errno', '-ffp-contract=off', '-fno-strict-aliasing'],
      ['-I', meson.project_source_root(), '-MD', '-MF', '@DEPFILE@', '-emit-llvm', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endforeach
device_library = custom_target(
  input: device_parts,
  output: 'device_library.bc',
  command: [llvm_link, '@INPUT@', '-o', '@OUTPUT@'],
)

embedded = custom_target(
  input: ['embed.py', 'front_end/prelude.cuh', 'driver/host_runtime.cuh', device_library],
  output: 'embedded.cc',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@']
  + ['prelude_text=@INPUT1@', 'host_runtime_text=@INPUT2@', 'device_library_bitcode=@INPUT3@'],
)

libdir_from_bindir = run_command(
  'realpath', '-m', '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

has_gpushim_nvcc = true
gpushim_nvcc = executable(
  'gpushim-nvcc',
  embedded,
  'compile.cc',
  'driver/cpu_process.cc',
  'driver/linking.cc',
  'driver/main.cc',
  'driver/objects.cc',
  'driver/plan.cc',
  'driver/processes.cc',
  'driver/sources_first.cc',
  'front_end/front_end.cc',
  'front_end/lambdas.cc',
  'front_end/mending.cc',
  'names.cc',
  'object/machine_code.cc',
  'object/pairing.cc',
  'object/table.cc',
  'optimise.cc',
  'placeholders.cc',
  'retarget/built_in_variables.cc',
  'retarget/entries.cc',
  'retarget/inline_ptx.cc',
  'retarget/library.cc',
  'retarget/ptx_text.cc',
  'retarget/retarget.cc',
  'retarget/semantics.cc',
  'retarget/variables.cc',
  'split/block_fields.cc',
  'split/fibers.cc',
  'split/frame.cc',
  'split/guards.cc',
  'split/order.cc',
  'split/regions.cc',
  'split/shared_memory.cc',
  'split/strides.cc',
  'split/thread_loop.cc',
  'split/vector_choice.cc',
  'split/waits.cc',
  cpp_args: [
    '-DGPUSHIM_CLANG="@0@"'.format(clang.full_path()),
    f'-DGPUSHIM_LIBDIR_FROM_BINDIR="@libdir_from_bindir@"',
  ],
  include_directories: root_include,
  implicit_include_directories: false,
  dependencies: [llvm, cuda_headers],
  # Nearly all its time is spent in LLVM, and unoptimised it builds in half the time.
  override_options: 'optimization=0',
  install_rpath: llvm_libraries,
  install: true,
)
alias_target('gpushim-nvcc-and-libraries', gpushim_nvcc, libgpushim, stub_libraries, cpu_module)
