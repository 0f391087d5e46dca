# The self-checking programs, for a GPU; see tests/gpu/report.sh. The tests on the CPU build their own.
if not has_kernels
  subdir_done()
endif

kernel_arguments = [['-std=c++17', '-arch=sm_80', '--extended-lambda', '-ccbin', cpp.cmd_array()[-1]], nvcc_includes]
kernel_compiler = has_gpushim_nvcc ? [gpushim_nvcc, nvcc] : [nvcc]
kernel_programs = []
foreach name : [
  'atomics', 'blocks', 'groups', 'halves', 'integers', 'lambdas',
  'language', 'loops', 'maths', 'random', 'thrust', 'warps',
]
  object = custom_target(
    input: f'programs/@name@.cu',
    output: name + '.o',
    depend_files: 'programs/check.hpp',
    command: [kernel_compiler, kernel_arguments, '-Xcompiler=-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  kernel_programs += executable(name, object, dependencies: stubs['cudart'], build_by_default: false, kwargs: with_kernels)
endforeach
alias_target('kernel-programs', kernel_programs)
