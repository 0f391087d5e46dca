sources = files(
  'eigen_test.cc',
  'factors_test.cc',
  'large_test.cc',
  'reflectors_test.cc',
  'solvers_test.cc',
  'svd_test.cc',
)
# The reference arithmetic is here, and the large matrices need it to be quick.
needs += declare_dependency(
  link_with: static_library(
    'cusolver-harness',
    'harness.cc',
    cpp_args: cpp.get_supported_arguments('-fcx-fortran-rules'),
    dependencies: device_support.partial_dependency(compile_args: true, includes: true),
    override_options: 'optimization=2',
  ),
)
# A sparse matrix's descriptor is cuSPARSE's.
if 'cusparse' in cpu_libraries
  sources += files('sparse_test.cc')
  needs += [stubs['cusparse']]
endif
