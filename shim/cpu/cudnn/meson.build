if not openblas.found()
  lacks = 'OpenBLAS'
  subdir_done()
endif
if cpp.get_define('CUDNN_MAJOR', prefix: '#include <cudnn.h>', dependencies: cuda_headers).to_int() < 8
  lacks = 'the headers of cuDNN 8 or later'
  subdir_done()
endif

sources = files(
  'activation.cc',
  'algorithms.cc',
  'arithmetic.cc',
  'batch_norm.cc',
  'channels.cc',
  'convolution.cc',
  'convolution_descriptor.cc',
  'dropout.cc',
  'folding.cc',
  'gemm.cc',
  'library.cc',
  'pooling.cc',
  'reduction.cc',
  'runs.cc',
  'tensor.cc',
  'tensor_descriptors.cc',
  'traversal.cc',
  'workspace.cc',
)
needs = [blas]

# oneDNN has no pkg-config file.
onednn = cpp.find_library('dnnl', has_headers: 'dnnl.hpp', required: get_option('onednn').disable_auto_if(is_windows))
summary('cudnn through oneDNN', onednn.found() ? 'yes' : 'no: convolutions use OpenBLAS', section: 'CPU back end')
if onednn.found()
  sources += files('onednn.cc', 'onednn_access.cc')
  needs += declare_dependency(dependencies: dependency('dl'), compile_args: '-DGPUSHIM_HAS_ONEDNN')
  onednn_sources = files('onednn/imports.cc', 'onednn/openmp.cc', 'onednn/plan.cc', 'onednn/reserve.cc')
endif
