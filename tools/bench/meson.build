benchmarks = [
  executable('bench-open', 'open.cc', dependencies: [gpushim, loader_needs], build_by_default: false),
]
if 'cublas' in cpu_libraries
  benchmarks += executable(
    'bench-gemm',
    'gemm.cc',
    include_directories: root_include,
    dependencies: [stubs['cudart'], stubs['cublas'], openblas],
    build_by_default: false,
  )
endif
if 'cusolver' in cpu_libraries
  benchmarks += executable(
    'bench-cusolver',
    'cusolver.cc',
    include_directories: root_include,
    dependencies: [stubs['cudart'], stubs['cusolver'], openblas],
    build_by_default: false,
  )
endif
openmp = dependency('openmp', language: 'cpp', required: false)
eigen = dependency('eigen3', include_type: 'system', required: false)
if 'cusparse' in cpu_libraries and eigen.found() and openmp.found()
  benchmarks += executable(
    'bench-spmv',
    'spmv.cc',
    include_directories: root_include,
    cpp_args: '-DNDEBUG',
    dependencies: [stubs['cudart'], stubs['cusparse'], eigen, openmp],
    override_options: 'optimization=3',
    build_by_default: false,
  )
endif
if 'cufft' in cpu_libraries
  fftw_needs = []
  foreach name : ['fftw3_omp', 'fftw3f_omp', 'fftw3', 'fftw3f']
    fftw_needs += cpp.find_library(name, required: false, disabler: true)
  endforeach
  fft = executable(
    'bench-fft',
    'fft.cc',
    include_directories: root_include,
    dependencies: [stubs['cudart'], stubs['cufft'], fftw_needs, threads],
    build_by_default: false,
  )
  if not is_disabler(fft)
    benchmarks += fft
  endif
endif
if 'curand' in cpu_libraries
  benchmarks += executable(
    'bench-uniform',
    'uniform.cc',
    dependencies: [stubs['curand'], dependency('dl')],
    build_by_default: false,
  )
endif
if 'cudnn' in cpu_libraries and onednn.found()
  benchmarks += executable(
    'bench-convolutions',
    'convolutions.cc',
    include_directories: root_include,
    cpp_args: '-Wno-deprecated-declarations',
    dependencies: [stubs['cudart'], stubs['cudnn'], onednn],
    build_by_default: false,
  )
endif
if has_whole_back_end
  benchmarks += executable(
    'bench-callers',
    'callers.cc',
    cpp_args: '-Wno-deprecated-declarations',
    include_directories: root_include,
    dependencies: [back_end_stubs, threads],
    build_by_default: false,
  )
endif
alias_target('benchmarks', benchmarks)
