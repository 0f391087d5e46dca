// ResNet-50's convolutions in float, through cuDNN's API and by calling oneDNN directly.
//
//   bench-convolutions BATCH nchw|nhwc forward|data|filter
//
// prints a line for each layer: its name, its count in the network, its GFLOP, and the milliseconds
// of both. The peer starts from and ends in the same plain layouts, and takes the fastest of three
// ways: on those layouts, with the filter reordered, and with everything reordered.
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <dnnl.hpp>
#include <functional>
#include <string_view>

#include "tools/bench/turns.hpp"

namespace {

using Memory = dnnl::memory;
using Tag = Memory::format_tag;
using Work = std::function<void()>;

struct Layer {
  int size, inputs, outputs, taps, stride, count;
};
constexpr std::array<Layer, 23> resnet50{{
    {224, 3, 64, 7, 2, 1},    {56, 64, 64, 1, 1, 1},     {56, 64, 64, 3, 1, 3},
    {56, 64, 256, 1, 1, 4},   {56, 256, 64, 1, 1, 2},    {56, 256, 128, 1, 1, 1},
    {56, 128, 128, 3, 2, 1},  {56, 256, 512, 1, 2, 1},   {28, 128, 512, 1, 1, 4},
    {28, 512, 128, 1, 1, 3},  {28, 128, 128, 3, 1, 3},   {28, 512, 256, 1, 1, 1},
    {28, 256, 256, 3, 2, 1},  {28, 512, 1024, 1, 2, 1},  {14, 256, 1024, 1, 1, 6},
    {14, 1024, 256, 1, 1, 5}, {14, 256, 256, 3, 1, 5},   {14, 1024, 512, 1, 1, 1},
    {14, 512, 512, 3, 2, 1},  {14, 1024, 2048, 1, 2, 1}, {7, 512, 2048, 1, 1, 3},
    {7, 2048, 512, 1, 1, 2},  {7, 512, 512, 3, 1, 2},
}};

enum Operand : std::uint8_t { x, w, y };

struct Problem {
  Layer layer;
  bool is_nhwc;
  Operand result;
  std::array<Memory::dims, 3> sizes;
  std::array<float*, 3> data{};

  [[nodiscard]] std::size_t count(int i) const {
    return sizes[i][0] * sizes[i][1] * sizes[i][2] * sizes[i][3];
  }
};

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a call failed with status %d\n", status);
  std::exit(1);
}

/// The least milliseconds of each. In each round, each has a turn of that many milliseconds.
std::vector<double> least_times(const std::vector<Work>& ways, int rounds, double turn) {
  std::vector<double> best(ways.size(), INFINITY);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < ways.size(); ++i) {
      begin_turn(ways[i]);
      for (double spent = 0; spent < turn;) {
        const auto start = std::chrono::steady_clock::now();
        ways[i]();
        const std::chrono::duration<double, std::milli> time =
            std::chrono::steady_clock::now() - start;
        best[i] = std::min(best[i], time.count());
        spent += time.count();
      }
    }
  }
  return best;
}

Work through_cudnn(cudnnHandle_t handle, const Problem& problem) {
  const auto format = problem.is_nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  const auto sizes = [&](Operand i) {
    return std::vector<int>(problem.sizes[i].begin(), problem.sizes[i].end());
  };
  cudnnTensorDescriptor_t in = nullptr, out = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t how = nullptr;
  check(cudnnCreateTensorDescriptor(&in));
  check(cudnnCreateTensorDescriptor(&out));
  check(cudnnCreateFilterDescriptor(&filter));
  check(cudnnCreateConvolutionDescriptor(&how));
  check(cudnnSetTensorNdDescriptorEx(in, format, CUDNN_DATA_FLOAT, 4, sizes(x).data()));
  check(cudnnSetTensorNdDescriptorEx(out, format, CUDNN_DATA_FLOAT, 4, sizes(y).data()));
  check(cudnnSetFilterNdDescriptor(filter, CUDNN_DATA_FLOAT, format, 4, sizes(w).data()));
  const int pad = problem.layer.taps / 2, stride = problem.layer.stride;
  check(cudnnSetConvolution2dDescriptor(how, pad, pad, stride, stride, 1, 1,
                                        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  return [=, data = problem.data, result = problem.result] {
    const float one = 1, zero = 0;
    if (result == y) {
      check(cudnnConvolutionForward(handle, &one, in, data[x], filter, data[w], how,
                                    CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero,
                                    out, data[y]));
    } else if (result == x) {
      check(cudnnConvolutionBackwardData(handle, &one, filter, data[w], out, data[y], how,
                                         CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, nullptr, 0, &zero, in,
                                         data[x]));
    } else {
      check(cudnnConvolutionBackwardFilter(handle, &one, in, data[x], out, data[y], how,
                                           CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, nullptr, 0, &zero,
                                           filter, data[w]));
    }
  };
}

dnnl::primitive_desc describe(const dnnl::engine& engine, const Problem& problem,
                              const std::array<Memory::desc, 3>& asked) {
  using Forward = dnnl::convolution_forward::primitive_desc;
  using Data = dnnl::convolution_backward_data::primitive_desc;
  using Filter = dnnl::convolution_backward_weights::primitive_desc;
  constexpr auto direct = dnnl::algorithm::convolution_direct;
  constexpr auto kind = dnnl::prop_kind::forward_inference;
  const Memory::dims stride(2, problem.layer.stride), pad(2, problem.layer.taps / 2);
#if DNNL_VERSION_MAJOR >= 3
  Forward forward(engine, kind, direct, asked[x], asked[w], asked[y], stride, pad, pad);
  if (problem.result == y) return forward;
  if (problem.result == x)
    return Data(engine, direct, asked[x], asked[w], asked[y], stride, pad, pad, forward);
  return Filter(engine, direct, asked[x], asked[w], asked[y], stride, pad, pad, forward);
#else
  Forward forward({kind, direct, asked[x], asked[w], asked[y], stride, pad, pad}, engine);
  if (problem.result == y) return forward;
  if (problem.result == x)
    return Data({direct, asked[x], asked[w], asked[y], stride, pad, pad}, engine, forward);
  return Filter({direct, asked[x], asked[w], asked[y], stride, pad, pad}, engine, forward);
#endif
}

/// Empty where oneDNN has only its reference code.
Work directly(const dnnl::engine& engine, const Problem& problem, std::array<bool, 3> is_plain) {
  std::array<Memory::desc, 3> plain, asked;
  for (const auto i : {x, w, y}) {
    plain[i] = {problem.sizes[i], Memory::data_type::f32, problem.is_nhwc ? Tag::acdb : Tag::abcd};
    asked[i] =
        is_plain[i] ? plain[i] : Memory::desc(problem.sizes[i], Memory::data_type::f32, Tag::any);
  }
  const auto description = describe(engine, problem, asked);
  if (std::string_view(description.impl_info_str()).starts_with("ref")) return {};

  const std::array names{problem.result == x ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC,
                         problem.result == w ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS,
                         problem.result == y ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST};
  using Step = std::pair<dnnl::primitive, std::unordered_map<int, Memory>>;
  Step convolution{dnnl::primitive(description), {}};
  std::vector<Step> before, after;
  for (const auto i : {x, w, y}) {
    const auto wanted = description.query_md(dnnl::query::exec_arg_md, names[i]);
    const Memory given(plain[i], engine, problem.data[i]);
    const auto own = convolution.second[names[i]] =
        wanted == plain[i] ? given : Memory(wanted, engine);
    if (own == given) continue;
    const auto &from = i == problem.result ? own : given, &to = i == problem.result ? given : own;
    (i == problem.result ? after : before)
        .push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }
  before.push_back(convolution);
  before.insert(before.end(), after.begin(), after.end());
  return [steps = before, stream = dnnl::stream(engine)]() mutable {
    for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
    stream.wait();
  };
}

void measure(cudnnHandle_t handle, const dnnl::engine& engine, Problem problem) {
  unsigned random = 1;
  for (const auto i : {x, w, y}) {
    check(cudaMallocManaged(reinterpret_cast<void**>(&problem.data[i]),
                            problem.count(i) * sizeof(float)));
    std::generate_n(problem.data[i], problem.count(i), [&] {
      return static_cast<float>((random = random * 1664525 + 1013904223) >> 28U) - 7;
    });
  }
  // Sums of small integers are exact, so every way must give the very same result.
  const float* result = problem.data[problem.result];
  std::vector<Work> ways{through_cudnn(handle, problem)};
  ways[0]();
  const std::vector<float> ours(result, result + problem.count(problem.result));
  for (const auto is_plain : {std::array{true, true, true}, {true, false, true}, {}}) {
    if (auto way = directly(engine, problem, is_plain)) {
      ways.push_back(std::move(way));
      ways.back()();
      check(std::equal(ours.begin(), ours.end(), result) ? 0 : -1);
    }
  }

  // The peer is chosen first, so that it then gets no more tries than we do.
  const auto trials = least_times({ways.begin() + 1, ways.end()}, 1, 4);
  const auto best =
      least_times({ways[0], ways[1 + (std::ranges::min_element(trials) - trials.begin())]}, 2, 8);
  const auto& layer = problem.layer;
  std::printf("%dx%d/%d,%d>%d@%d %d %.4f %.4f %.4f\n", layer.taps, layer.taps, layer.stride,
              layer.inputs, layer.outputs, layer.size, layer.count,
              2e-9 * static_cast<double>(problem.count(y)) * layer.inputs * layer.taps * layer.taps,
              best[0], best[1]);
  for (float* data : problem.data) check(cudaFree(data));
}

}  // namespace

int main(int count, char** words) try {
  const int batch = count == 4 ? static_cast<int>(std::strtol(words[1], nullptr, 10)) : 0;
  if (batch < 1) {
    std::fputs("usage: bench-convolutions BATCH nchw|nhwc forward|data|filter\n", stderr);
    return 2;
  }
  const std::string_view format = words[2], direction = words[3];
  const Operand result = direction == "data" ? x : direction == "filter" ? w : y;
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle));
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  for (const auto& layer : resnet50) {
    const int out = layer.size / layer.stride;
    measure(handle, engine,
            {layer,
             format == "nhwc",
             result,
             {{{batch, layer.inputs, layer.size, layer.size},
               {layer.outputs, layer.inputs, layer.taps, layer.taps},
               {batch, layer.outputs, out, out}}}});
  }
  check(cudnnDestroy(handle));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
