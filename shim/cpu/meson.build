wanted = get_option('cpu')
if wanted == ['auto']
  wanted = stands_alone ? ['all'] : []
endif
cpu_libraries = []
cpu_module = []
back_end_stubs = []
has_whole_back_end = false
if wanted == [] or 'cudart' not in stubs
  summary('all', 'no: it is turned off, or there is no cudart stub', section: 'CPU back end')
  subdir_done()
endif

subdir('blas')

module_settings = {
  'name_prefix': '',
  'cpp_args': [
    '-DGPUSHIM_BUILDING_SHARED',
    '-Wno-deprecated-declarations',
    # C callers may pass any number for an enumeration, and it is our job to refuse it.
    cpp.get_supported_arguments('-fno-sanitize=enum', '-fcx-fortran-rules', '-fvect-cost-model=dynamic'),
    '-fno-math-errno',
    '-fno-trapping-math',
  ],
  'link_args': [
    lean_link_args,
    export_args,
    is_windows ? [] : '-Wl,-z,nodelete',
    is_windows or get_option('b_sanitize') != 'none' ? [] : '-Wl,--no-undefined',
  ],
  'include_directories': [root_include, public_include],
  'implicit_include_directories': false,
  'gnu_symbol_visibility': 'inlineshidden',
  'install': true,
  'install_dir': module_dir,
}

# Each folder sets its `sources`, what it `needs`, and what it `lacks` if it cannot be built.
cpu_sources = files('failure.cc', 'module.cc', 'parallel.cc', 'retired.cc', 'team.cc')
cpu_needs = [cuda_headers, header_only, threads]
cpu_rows = ''
onednn_sources = []
subdir('kernels')
every_library = ['cudart', 'driver', 'cublas', 'cublaslt', 'cudnn', 'cusolver', 'cusparse', 'cufft', 'curand']
foreach name : every_library
  # The runtime and the driver's queries need nothing but their headers, so every back end has them.
  if name not in ['cudart', 'driver'] and name not in wanted and 'all' not in wanted
    summary(name, 'no: not in the option "cpu"', section: 'CPU back end')
    continue
  endif
  needs = []
  lacks = 'its stub'
  if name in stubs
    lacks = ''
    subdir(name)
  endif
  summary(name, lacks == '' ? 'yes' : 'no: it needs ' + lacks, section: 'CPU back end')
  if lacks == ''
    cpu_libraries += name
    back_end_stubs += stubs[name]
    cpu_sources += sources
    cpu_needs += needs
    cpu_rows += f'LIBRARY(@name@) '
  endif
endforeach
has_whole_back_end = cpu_libraries == every_library

configure_file(output: 'libraries.h', configuration: {'GPUSHIM_CPU_LIBRARIES': cpu_rows})
cpu_module += shared_module('gpushim-cpu', cpu_sources, dependencies: cpu_needs, kwargs: module_settings)
if onednn_sources.length() > 0
  cpu_module += shared_module(
    'gpushim-onednn',
    onednn_sources,
    dependencies: [cuda_headers, header_only, onednn, threads, dependency('dl')],
    kwargs: module_settings,
  )
endif
