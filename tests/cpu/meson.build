# One program for each library of the back end, from the folder of its name.
cpu_tests = []
if cpu_libraries == []
  subdir_done()
endif

device_support = declare_dependency(
  link_with: static_library(
    'device-support',
    'device.cc',
    include_directories: root_include,
    dependencies: [cuda_headers, header_only, catch2_v3],
    override_options: 'optimization=2',
  ),
  include_directories: root_include,
  compile_args: '-Wno-deprecated-declarations',
  dependencies: [catch2, stubs['cudart'], threads],
)

on_cpu = {'GPUSHIM_FALLBACK': 'cpu', 'GPUSHIM_POLICY': 'override', 'GPUSHIM_LOG': 'off'}
foreach name : cpu_libraries
  needs = []
  skipped = ''
  choice = []
  subdir(name)
  program = executable(
    name + '-tests',
    sources,
    dependencies: [device_support, stubs[name], needs],
    override_options: unoptimised,
  )
  cpu_tests += program
  test(
    'cpu-' + name,
    program,
    args: choice,
    env: on_cpu,
    depends: cpu_module,
    timeout: 600,
  )
  if skipped != ''
    test(f'cpu-@name@-rest', find_program('sh'), args: ['-c', f'echo "@skipped@"; exit 77'], verbose: true)
  elif name == 'curand'
    test('cpu-curand-long', program, args: '[long]', env: on_cpu, depends: cpu_module, suite: 'real', timeout: 600)
  endif
endforeach

# Hosts that put the back end under stress. `test_hazards.py` runs them.
if has_whole_back_end and not is_windows
  openmp = dependency('openmp', language: 'cpp', required: false)
  hosts = {'destroyed': [], 'hazards': [], 'stress': []}
  if onednn.found() and openmp.found()
    hosts += {'neighbour': [onednn, openblas, openmp]}
  endif
  foreach name, needs : hosts
    cpu_tests += executable(
      name,
      f'programs/@name@.cc',
      cpp_args: '-Wno-deprecated-declarations',
      include_directories: root_include,
      dependencies: [back_end_stubs, threads, needs],
      override_options: 'optimization=1',
    )
  endforeach
endif
