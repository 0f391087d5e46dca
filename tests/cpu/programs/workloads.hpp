// One checked piece of work for each library of the back end, for programs that run them under
// stress. Each has its own handle and memory. Its right answer is known in closed form.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <numbers>
#include <utility>
#include <vector>

namespace workloads {

enum class Outcome : std::uint8_t { right, no_memory };

[[noreturn]] inline void stop(const char* what, int number) {
  std::fprintf(stderr, "FAILED: %s (%d)\n", what, number);
  std::_Exit(99);
}

inline void must(int status) {
  if (status != 0) stop("a call failed", status);
}

inline void must(Outcome outcome) {
  if (outcome != Outcome::right) stop("out of memory", 0);
}

/// A call may give the right result, or say that it has no memory. Anything else ends the process.
inline Outcome judge(const char* what, int status, int no_memory, const auto& is_right) {
  if (status == no_memory) return Outcome::no_memory;
  if (status != 0 || !is_right()) stop(what, status);
  return Outcome::right;
}

class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  virtual ~Workload() {
    for (void* array : arrays_) cudaFree(array);
  }

  /// Allocates nothing itself, so it can run when memory is short.
  virtual Outcome run() = 0;

 protected:
  template <typename T>
  T* array(int count, T value = {}) {
    T* start = nullptr;
    must(cudaMallocManaged(&start, count * sizeof(T)));
    std::fill_n(start, count, value);
    arrays_.push_back(start);
    return start;
  }

 private:
  std::vector<void*> arrays_;
};

/// With A(i, l) = i % 5 and B(l, j) = j % 7, the product's element is n (i % 5) (j % 7).
class Product : public Workload {
 public:
  explicit Product(int n) : n_(n) {
    must(cublasCreate(&handle));
    for (int i = 0; i < n * n; ++i) {
      a_[i] = static_cast<float>(i % n % 5);
      b_[i] = static_cast<float>(i / n % 7);
    }
  }
  ~Product() override { cublasDestroy(handle); }

  int call() {
    const float one = 1, zero = 0;
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n_, n_, n_, &one, a_, n_, b_, n_, &zero,
                       c_, n_);
  }

  Outcome run() override {
    std::fill_n(c_, n_ * n_, -1.0F);
    return judge("SGEMM", call(), CUBLAS_STATUS_ALLOC_FAILED, [&] {
      for (int i = 0; i < n_ * n_; ++i) {
        if (c_[i] != static_cast<float>(n_) * a_[i] * b_[i]) return false;
      }
      return true;
    });
  }

  cublasHandle_t handle = nullptr;

 private:
  int n_;
  float *a_ = array<float>(n_ * n_), *b_ = array<float>(n_ * n_), *c_ = array<float>(n_ * n_);
};

/// Works on the matrix min(i, j), counted from 1.
class Solver : public Workload {
 public:
  explicit Solver(int n) : n_(n) { must(cusolverDnCreate(&handle_)); }
  ~Solver() override { cusolverDnDestroy(handle_); }

 protected:
  void fill() {
    for (int j = 0; j < n_; ++j) {
      for (int i = 0; i < n_; ++i) a_[i + j * n_] = std::min(i, j) + 1;
    }
  }

  cusolverDnHandle_t handle_ = nullptr;
  int n_;
  double* a_ = array<double>(n_ * n_);
  int* info_ = array<int>(1);
};

/// Both factors are triangles of ones.
class Lu : public Solver {
 public:
  using Solver::Solver;

  Outcome run() override {
    fill();
    const int status = cusolverDnDgetrf(handle_, n_, n_, a_, n_, work_, pivots_, info_);
    const int elements = n_ * n_;
    return judge("LU", status, CUSOLVER_STATUS_ALLOC_FAILED,
                 [&] { return *info_ == 0 && std::count(a_, a_ + elements, 1.0) == elements; });
  }

 private:
  double* work_ = array<double>(n_ * n_);
  int* pivots_ = array<int>(n_);
};

/// The kth largest eigenvalue is 1 / (4 sin²((2k - 1) π / (4n + 2))).
class Eigenvectors : public Solver {
 public:
  explicit Eigenvectors(int n) : Solver(n) {
    must(cusolverDnDsyevd_bufferSize(handle_, mode, lower, n, a_, n, values_, &work_size_));
    work_ = array<double>(work_size_);
  }

  Outcome run() override {
    fill();
    const int status =
        cusolverDnDsyevd(handle_, mode, lower, n_, a_, n_, values_, work_, work_size_, info_);
    return judge("eigenvalues", status, CUSOLVER_STATUS_ALLOC_FAILED, [&] {
      for (int k = 1; k <= n_; ++k) {
        const double sine = std::sin((2 * k - 1) * std::numbers::pi / (4 * n_ + 2));
        if (!(std::abs(values_[n_ - k] * 4 * sine * sine - 1) < 1e-8)) return false;
      }
      return *info_ == 0;
    });
  }

 private:
  static constexpr auto mode = CUSOLVER_EIG_MODE_VECTOR;
  static constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  double *values_ = array<double>(n_), *work_ = nullptr;
  int work_size_ = 0;
};

/// Ones throughout, with no padding, so each result counts its terms. It goes forward, and back to
/// the filter, where oneDNN's threads wait for each other.
class Convolution : public Workload {
 public:
  explicit Convolution(int side) : in_side_(side), out_side_(side - 2) {
    must(cudnnCreate(&handle_));
    must(cudnnCreateTensorDescriptor(&in_));
    must(cudnnCreateTensorDescriptor(&out_));
    must(cudnnCreateFilterDescriptor(&filter_));
    must(cudnnCreateConvolutionDescriptor(&how_));
    constexpr auto format = CUDNN_TENSOR_NCHW;
    constexpr auto type = CUDNN_DATA_FLOAT;
    must(cudnnSetTensor4dDescriptor(in_, format, type, images, channels, side, side));
    must(cudnnSetTensor4dDescriptor(out_, format, type, images, channels, out_side_, out_side_));
    must(cudnnSetFilter4dDescriptor(filter_, type, format, channels, channels, 3, 3));
    must(cudnnSetConvolution2dDescriptor(how_, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, type));
  }
  ~Convolution() override {
    cudnnDestroyConvolutionDescriptor(how_);
    cudnnDestroyFilterDescriptor(filter_);
    cudnnDestroyTensorDescriptor(out_);
    cudnnDestroyTensorDescriptor(in_);
    cudnnDestroy(handle_);
  }

  /// A new handle has to make its plans again.
  void renew_handle() {
    cudnnHandle_t fresh = nullptr;
    if (cudnnCreate(&fresh) == CUDNN_STATUS_SUCCESS) cudnnDestroy(std::exchange(handle_, fresh));
  }

  Outcome run() override {
    const float one = 1, zero = 0;
    const int outputs = images * channels * out_side_ * out_side_;
    std::fill_n(y_, outputs, 0.0F);
    std::fill_n(gradient_, taps, 0.0F);
    int status = cudnnConvolutionForward(handle_, &one, in_, ones_, filter_, ones_, how_,
                                         CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0,
                                         &zero, out_, y_);
    if (status == 0) {
      status = cudnnConvolutionBackwardFilter(handle_, &one, in_, ones_, out_, ones_, how_,
                                              CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, nullptr, 0,
                                              &zero, filter_, gradient_);
    }
    return judge("convolution", status, CUDNN_STATUS_ALLOC_FAILED, [&] {
      return std::count(y_, y_ + outputs, 9 * channels) == outputs &&
             std::count(gradient_, gradient_ + taps, outputs / channels) == taps;
    });
  }

 private:
  static constexpr int images = 2, channels = 32, taps = channels * channels * 9;
  int in_side_, out_side_;
  float* ones_ = array<float>(std::max(taps, images* channels* in_side_* in_side_), 1);
  float* y_ = array<float>(images * channels * out_side_ * out_side_);
  float* gradient_ = array<float>(taps);
  cudnnHandle_t handle_ = nullptr;
  cudnnTensorDescriptor_t in_ = nullptr, out_ = nullptr;
  cudnnFilterDescriptor_t filter_ = nullptr;
  cudnnConvolutionDescriptor_t how_ = nullptr;
};

/// The transform of an impulse is ones. The plan is made each time.
class Transform : public Workload {
 public:
  explicit Transform(int side) : side_(side) {}

  Outcome run() override {
    const int count = side_ * side_;
    std::fill_n(data_, count, cufftComplex{});
    data_[0].x = 1;
    cufftHandle plan = 0;
    int status = cufftPlan2d(&plan, side_, side_, CUFFT_C2C);
    if (status == 0) {
      status = cufftExecC2C(plan, data_, data_, CUFFT_FORWARD);
      must(cufftDestroy(plan));
    }
    return judge("FFT", status, CUFFT_ALLOC_FAILED, [&] {
      return std::all_of(data_, data_ + count,
                         [](cufftComplex z) { return std::abs(z.x - 1) + std::abs(z.y) < 1e-4F; });
    });
  }

 private:
  int side_;
  cufftComplex* data_ = array<cufftComplex>(side_ * side_);
};

/// Uniform numbers lie in (0, 1], and their mean is within eight standard errors of a half.
class Uniform : public Workload {
 public:
  explicit Uniform(int count) : count_(count) {
    must(curandCreateGenerator(&generator_, CURAND_RNG_PSEUDO_DEFAULT));
  }
  ~Uniform() override { curandDestroyGenerator(generator_); }

  Outcome run() override {
    std::fill_n(values_, count_, 0.0F);
    const int status = curandGenerateUniform(generator_, values_, count_);
    return judge("uniform numbers", status, CURAND_STATUS_ALLOCATION_FAILED, [&] {
      double sum = 0;
      for (int i = 0; i < count_; ++i) sum += values_[i] > 0 && values_[i] <= 1 ? values_[i] : NAN;
      return std::abs(sum / count_ - 0.5) < 8 / std::sqrt(12.0 * count_);
    });
  }

 private:
  int count_;
  float* values_ = array<float>(count_);
  curandGenerator_t generator_ = nullptr;
};

/// Twice the exchange matrix reverses and doubles a vector.
class SparseProduct : public Workload {
 public:
  explicit SparseProduct(int n) : n_(n) {
    int *offsets = array<int>(n + 1), *columns = array<int>(n);
    for (int i = 0; i < n; ++i) {
      offsets[i + 1] = i + 1;
      columns[i] = n - 1 - i;
      x_[i] = static_cast<float>(i);
    }
    must(cusparseCreate(&handle_));
    must(cusparseCreateCsr(&a_, n, n, n, offsets, columns, array<float>(n, 2), CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    must(cusparseCreateDnVec(&in_, n, x_, CUDA_R_32F));
    must(cusparseCreateDnVec(&out_, n, y_, CUDA_R_32F));
  }
  ~SparseProduct() override {
    cusparseDestroyDnVec(out_);
    cusparseDestroyDnVec(in_);
    cusparseDestroySpMat(a_);
    cusparseDestroy(handle_);
  }

  Outcome run() override {
    const float one = 1, zero = 0;
    std::fill_n(y_, n_, -1.0F);
    const int status = cusparseSpMV(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a_, in_, &zero,
                                    out_, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, nullptr);
    return judge("SpMV", status, CUSPARSE_STATUS_ALLOC_FAILED, [&] {
      for (int i = 0; i < n_; ++i) {
        if (y_[i] != 2 * x_[n_ - 1 - i]) return false;
      }
      return true;
    });
  }

 private:
  int n_;
  float *x_ = array<float>(n_), *y_ = array<float>(n_);
  cusparseHandle_t handle_ = nullptr;
  cusparseSpMatDescr_t a_ = nullptr;
  cusparseDnVecDescr_t in_ = nullptr, out_ = nullptr;
};

/// One of each kind, large enough to use several threads.
inline std::vector<std::unique_ptr<Workload>> one_of_each() {
  std::vector<std::unique_ptr<Workload>> all;
  all.push_back(std::make_unique<Product>(200));
  all.push_back(std::make_unique<Lu>(280));
  all.push_back(std::make_unique<Eigenvectors>(150));
  all.push_back(std::make_unique<Transform>(256));
  all.push_back(std::make_unique<Uniform>(200'000));
  all.push_back(std::make_unique<SparseProduct>(100'000));
  all.push_back(std::make_unique<Convolution>(36));
  return all;
}

}  // namespace workloads
