# Sets `openblas`, the system's library, and `blas`, what the back end's libraries are built with.
openblas_dirs = get_option('library_dirs')
openblas = dependency('openblas', required: false)
if openblas.found()
  openblas_dirs += openblas.get_variable(pkgconfig: 'libdir', default_value: '/usr/lib')
else
  openblas = cpp.find_library(
    'openblas',
    dirs: openblas_dirs,
    has_headers: 'cblas.h',
    header_dependencies: header_only,
    required: false,
  )
endif
blas = openblas
if not openblas.found()
  subdir_done()
endif

# A private copy needs the static library, built for all processors, and not for OpenMP.
archive = ''
foreach directory : is_windows or not meson.can_run_host_binaries() ? [] : openblas_dirs
  if archive == '' and fs.is_file(directory / 'libopenblas.a')
    archive = directory / 'libopenblas.a'
  endif
endforeach
archive_needs = [cpp.find_library('gfortran', required: false), cpp.find_library('m'), threads]
buffer_size = ''
if archive != ''
  static_openblas = declare_dependency(link_args: archive, dependencies: archive_needs)
  probe = meson.get_compiler('c').run(
    files('buffer_size.c'),
    args: ['-Wl,--wrap=mmap', '-Wl,--require-defined=gotoblas_dynamic_init'],
    dependencies: static_openblas,
    name: 'a static OpenBLAS for all processors',
  )
  if probe.compiled() and probe.returncode() == 0
    buffer_size = probe.stdout().split()[0]
  endif
endif

blas_sources = files('factors.cc', 'matrices.cc', 'vectors.cc')
if buffer_size == ''
  summary('OpenBLAS', 'shared, with its own threads: libopenblas.a is missing or unsuitable', section: 'CPU back end')
  blas = declare_dependency(sources: blas_sources, dependencies: openblas)
else
  summary('OpenBLAS', 'a private copy', section: 'CPU back end')
  blas = declare_dependency(
    sources: [blas_sources, files('buffers.cc', 'for_lapack.cc', 'runtime.cc')],
    compile_args: '-DGPUSHIM_OPENBLAS_BUFFER_SIZE=' + buffer_size,
    link_args: ['-Wl,--wrap=malloc', '-Wl,-z,noexecstack'],
    dependencies: [openblas.partial_dependency(compile_args: true, includes: true), static_openblas],
  )
endif
