#include "shim/cpu/cudnn/onednn.hpp"

#include <algorithm>
#include <bit>
#include <list>
#include <tuple>

#include "shim/cpu/cudnn/onednn_access.hpp"

namespace gpushim::cpu::cudnn {
namespace {

using onednn::Plan;

/// The packed floats that oneDNN is given.
std::array<Layout, 3> plain_layouts(const Convolution& convolution) {
  const auto& [x, w, y] = convolution.layouts;
  const auto format = nearest_format(x, y);
  return {packed(x, CUDNN_DATA_FLOAT, format), packed(w, CUDNN_DATA_FLOAT, nearest_format(w, x)),
          packed(y, CUDNN_DATA_FLOAT, format)};
}

/// Whether x and y stay as the host has them. Otherwise oneDNN chooses their layout, as it always
/// does the filter's, and each call pays for the reorders. The rules were measured on ResNet-50's
/// layers; timing each new shape would make the rounding of results differ from run to run.
bool keeps_layout(const Convolution& convolution) {
  const auto& [x, w, y] = convolution.layouts;
  const Index positions = y.count() / y.sizes[0] / y.sizes[1];
  const bool is_pointwise = w.count() == w.sizes[0] * w.sizes[1];
  if (nearest_format(x, y) == CUDNN_TENSOR_NHWC) {
    if (convolution.result == operand_w) return is_pointwise && positions > 256;
    return is_pointwise || w.sizes[1] < 16;
  }
  // On NCHW it has only a GEMM for each image, which wins where there is nothing to unfold, or
  // where the filter is large beside the images.
  if (convolution.groups > 1) return false;
  const bool is_product = is_pointwise && x.count() / x.sizes[0] / x.sizes[1] == positions;
  // Small images make poor GEMMs, which pay only while the batch is too small to repay reordering
  // the filter. For its gradient, each further thread also sums into a copy of it.
  const bool is_small = positions <= 64;
  const Index images = y.sizes[0];
  switch (convolution.result) {
    case operand_x: return is_pointwise && positions > 256;
    case operand_w:
      if (images > 1 && images * positions <= 512 && (is_small || is_pointwise)) return false;
      return positions >= 32 && (is_pointwise || positions <= 1024);
    default:
      if (!is_pointwise) return images * positions <= 128;
      return is_small ? positions >= 32 && images * positions <= 256 : is_product;
  }
}

}  // namespace

class Primitives {
 public:
  Primitives() = default;
  Primitives(const Primitives&) = delete;
  ~Primitives() {
    const OnednnCall call;
    if (!call.is_allowed()) {
      for (auto& entry : entries_) std::ignore = entry.plan.release();
    }
    entries_.clear();
  }

  /// Null for a convolution that oneDNN declines, which is remembered too. Also null, for now,
  /// while oneDNN cannot be opened or has too little memory.
  const Plan* find(const Convolution& convolution, int threads) {
    const auto* module = usable_onednn();
    if (module == nullptr) return nullptr;
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.threads == threads && entry.convolution == convolution;
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.push_front({convolution, threads,
                           module->make_plan({convolution, plain_layouts(convolution),
                                              keeps_layout(convolution), threads})});
      if (entries_.size() > capacity) entries_.pop_back();
    }
    return entries_.front().plan.get();
  }

 private:
  struct Entry {
    Convolution convolution;
    int threads;
    std::unique_ptr<Plan> plan;
  };
  /// Room for each layer of a deep network, in all three directions.
  static constexpr std::size_t capacity = 512;

  std::list<Entry> entries_;  ///< The most recently used comes first.
};

std::shared_ptr<Primitives> make_primitives() { return std::make_shared<Primitives>(); }

bool correlate_by_onednn(Workspace& workspace, const Convolution& convolution,
                         const Operands& operands, Blend blend) {
  const OnednnCall call;
  if (operands[operand_x].type == CUDNN_DATA_DOUBLE || !call.is_allowed()) return false;
  auto& primitives = workspace.primitives();
  const int threads = threads_for(convolution);
  const Plan* plan = primitives.find(convolution, threads);
  if (plan == nullptr) return false;
  const auto staged =
      stage(workspace, convolution.result, operands, blend, plain_layouts(convolution));
  {
    // oneDNN's threads wait for each other, so a plan needs all that it was made for. If fewer are
    // free, a power of two keeps the number of plans small.
    const Team team(threads);
    if (team.size() < threads) {
      const auto fewer = std::bit_floor(static_cast<unsigned>(team.size()));
      plan = primitives.find(convolution, static_cast<int>(fewer));
      if (plan == nullptr) return false;
    }
    plan->run(
        staged, [&](int count, const Team::Task& task) { team.run_together(count, task); },
        [&](std::size_t bytes) { return workspace.take(bytes); });
  }
  deliver(staged[convolution.result], operands[convolution.result], blend);
  return true;
}

}  // namespace gpushim::cpu::cudnn
