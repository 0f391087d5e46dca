// Convolution as a product of matrices. Within a group, Y = W × X, where X has a row for each input
// channel and tap, and a column for each output position in the batch. X is made a tile at a time.
#include <algorithm>

#include "shim/cpu/blas/matrices.hpp"
#include "shim/cpu/cudnn/convolution.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::cudnn {
namespace {

/// x is NCHW, w is KCRS, and y has its channels outermost. A line is one output row of one image.
template <typename T>
class Product {
 public:
  Product(const Convolution& convolution, const Operands& operands)
      : result_(convolution.result),
        depth_(convolution.slides[0]),
        height_(convolution.slides[1]),
        width_(convolution.slides[2]),
        x_(operands[operand_x]),
        w_(operands[operand_w]),
        y_(operands[operand_y]),
        groups_(convolution.groups),
        filters_(w_.sizes[0] / groups_),
        rows_(w_.strides[0]),
        lines_(x_.sizes[0] * depth_.out * height_.out) {}

  void run(Workspace& workspace, int threads) const {
    if (result_ != operand_y) {
      const auto& sums = result_ == operand_x ? x_ : w_;
      std::fill_n(sums.as<T>(), sums.count(), 0);
    }
    // The threads share out the groups if each product is small, and otherwise each product.
    Index tile = lines_per_tile(groups_ > 1 ? 1 << 16 : 0);
    while (tile > 1 && !blas::is_serial<T>(tile * width_.out, filters_, rows_)) tile /= 2;
    const bool by_groups = groups_ > 1 && (tile == lines_ || tile * width_.out >= 64) &&
                           blas::is_serial<T>(tile * width_.out, filters_, rows_);
    if (!by_groups) tile = lines_per_tile(std::max<Index>(1 << 19, 1024 * rows_));

    const Index workers = by_groups ? std::min<Index>(threads, groups_) : 1;
    const Index tile_size = blas::narrow(tile * width_.out) * Index{blas::narrow(rows_)};
    require_support(tile_size < Index{1} << 40, "a row of windows is too large to unfold");
    auto* tiles = static_cast<T*>(workspace.take(workers * tile_size * sizeof(T)));
    parallel_for(workers, 1, [&](Index begin, Index end) {
      for (Index group = groups_ * begin / workers; group < groups_ * end / workers; ++group) {
        for (Index line = 0; line < lines_; line += tile)
          multiply(group, line, std::min(tile, lines_ - line), tiles + begin * tile_size);
      }
    });
  }

 private:
  [[nodiscard]] Index lines_per_tile(Index elements) const {
    return std::clamp<Index>(elements / rows_ / width_.out, 1, lines_);
  }

  void multiply(Index group, Index first_line, Index lines, T* tile) const {
    const Index columns = lines * width_.out, y_step = y_.strides[1];
    T* w = w_.as<T>() + group * filters_ * rows_;
    T* y = y_.as<T>() + group * filters_ * y_step + first_line * width_.out;
    if (result_ == operand_x) {
      blas::gemm<T>(CblasNoTrans, CblasTrans, columns, rows_, filters_, 1, y, y_step, w, rows_, 0,
                    tile, columns);
      return each_stretch(group, first_line, lines, tile,
                          [&](T* row, T* x, Index begin, Index end) {
                            for (Index i = begin; i < end; ++i)
                              x[(i - begin) * width_.stride] += row[i];
                          });
    }
    each_stretch(group, first_line, lines, tile, [&](T* row, const T* x, Index begin, Index end) {
      std::fill(row, row + begin, 0);
      for (Index i = begin; i < end; ++i) row[i] = x[(i - begin) * width_.stride];
      std::fill(row + end, row + width_.out, 0);
    });
    if (result_ == operand_y) {
      blas::gemm<T>(CblasNoTrans, CblasNoTrans, columns, filters_, rows_, 1, tile, columns, w,
                    rows_, 0, y, y_step);
    } else {
      blas::gemm<T>(CblasTrans, CblasNoTrans, rows_, filters_, columns, 1, tile, columns, y, y_step,
                    1, w, rows_);
    }
  }

  /// Gives `body` each line of each row of a tile: the outputs from `begin` to `end` read the input
  /// from `x` on, and the others read padding.
  void each_stretch(Index group, Index first_line, Index lines, T* tile, const auto& body) const {
    const Index channels = w_.sizes[1];
    for (Index row = 0; row < rows_; ++row) {
      const Index tap = row / width_.taps, channel = tap / height_.taps / depth_.taps;
      const Index w = row % width_.taps * width_.dilation - width_.pad;
      const Index h = tap % height_.taps * height_.dilation - height_.pad;
      const Index d = tap / height_.taps % depth_.taps * depth_.dilation - depth_.pad;
      const auto first_at = [&](Index place) {
        return std::clamp<Index>((place - w + width_.stride - 1) / width_.stride, 0, width_.out);
      };
      const Index begin = first_at(0), end = first_at(width_.in);
      T* plane = x_.as<T>() + (group * channels + channel) * x_.strides[1];

      Index out_h = first_line % height_.out, out_d = first_line / height_.out % depth_.out;
      Index image = first_line / height_.out / depth_.out;
      for (Index line = 0; line < lines; ++line, tile += width_.out) {
        const Index in_d = out_d * depth_.stride + d, in_h = out_h * height_.stride + h;
        if (begin < end && 0 <= in_d && in_d < depth_.in && 0 <= in_h && in_h < height_.in) {
          const Index start = (in_d * height_.in + in_h) * width_.in + begin * width_.stride + w;
          body(tile, plane + image * x_.strides[0] + start, begin, end);
        } else {
          body(tile, plane, 0, 0);
        }
        if (++out_h < height_.out) continue;
        out_h = 0;
        if (++out_d == depth_.out) out_d = 0, ++image;
      }
    }
  }

  Operand result_;
  Slide depth_, height_, width_;
  const Tensor &x_, &w_, &y_;
  Index groups_, filters_, rows_, lines_;
};

}  // namespace

void correlate_by_gemm(Workspace& workspace, const Convolution& convolution,
                       const Operands& operands, Blend blend) {
  std::array<Layout, 3> wanted;
  for (int i = 0; i < 3; ++i) wanted[i] = packed(operands[i], real_type(operands[i].type));
  auto& y = wanted[operand_y];
  y.strides[0] = y.strides[1];
  y.strides[1] *= y.sizes[0];

  const auto staged = stage(workspace, convolution.result, operands, blend, wanted);
  with_real(y.type, [&]<typename T>(T) {
    Product<T>(convolution, staged).run(workspace, threads_for(convolution));
  });
  deliver(staged[convolution.result], operands[convolution.result], blend);
}

}  // namespace gpushim::cpu::cudnn
