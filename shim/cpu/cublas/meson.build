sources = files(
  'banded.cc',
  'batched_solvers.cc',
  'gemm.cc',
  'level1.cc',
  'level1_mixed.cc',
  'level2.cc',
  'level3.cc',
  'library.cc',
  'mixed.cc',
  'rearranging.cc',
  'xt.cc',
)
needs = [blas]
lacks = openblas.found() ? '' : 'OpenBLAS'
