needs = [blas]
# OpenBLAS can be built without LAPACK.
if not openblas.found() or not cpp.has_function('dsyevd_', dependencies: openblas)
  lacks = 'OpenBLAS with LAPACK'
endif
sources = files(
  'call.cc',
  'cholesky.cc',
  'eigen.cc',
  'geev.cc',
  'indefinite.cc',
  'jacobi.cc',
  'library.cc',
  'low_rank.cc',
  'lu.cc',
  'reflectors.cc',
  'refinement.cc',
  'solvers.cc',
  'sparse_qr.cc',
  'svd.cc',
)
