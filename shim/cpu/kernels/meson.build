# What runs the kernels that gpushim-nvcc has compiled. `device/` is built by tools/nvcc.
boost_context = is_windows or meson.is_cross_build() ? dependency('', required: false) : cpp.find_library(
  'boost_context',
  static: true,
  required: false,
)
summary('fibers', boost_context.found() ? 'yes' : 'no: they need Boost.Context', section: 'CPU back end')

cpu_sources += files(
  boost_context.found() ? 'fibers.cc' : 'no_fibers.cc',
  'grid.cc',
  'printing.cc',
  'scheduler.cc',
  'warp.cc',
  'workspace.cc',
)
cpu_needs += boost_context
