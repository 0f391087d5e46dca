blas_operands = static_library(
  'blas-operands',
  'operands.cc',
  dependencies: device_support.partial_dependency(compile_args: true, includes: true),
  # The reference arithmetic is here, and the large rounds need it to be quick.
  cpp_args: cpp.get_supported_arguments('-fcx-fortran-rules'),
  override_options: 'optimization=2',
)
sources = files('extensions_test.cc', 'level1_test.cc', 'level2_test.cc', 'level3_test.cc')
needs = declare_dependency(link_with: blas_operands)

if meson.get_external_property('test_wrapper', '') == 'wine'
  choice = ['~gels*']
  skipped = 'gels needs cabsf, which the C runtime of Wine 8 lacks'
endif
