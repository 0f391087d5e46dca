// Convolutions as oneDNN's primitives.
#include <dnnl.hpp>

#include "shim/cpu/cudnn/onednn/module.hpp"
#include "shim/cpu/cudnn/onednn/openmp.hpp"
#include "shim/cpu/cudnn/onednn/reserve.hpp"

namespace gpushim::cpu::cudnn::onednn {
namespace {

using Memory = dnnl::memory;
using Descriptions = std::array<Memory::desc, 3>;
using Arguments = std::unordered_map<int, Memory>;

constexpr auto f32 = Memory::data_type::f32;

Memory::desc description_of(const Layout& layout, Index groups, bool is_fixed) {
  Memory::dims sizes(layout.sizes.begin(), layout.sizes.begin() + layout.rank);
  Memory::dims strides(layout.strides.begin(), layout.strides.begin() + layout.rank);
  if (groups > 1) {
    sizes[0] /= groups;
    strides.insert(strides.begin(), sizes[0] * strides[0]);
    sizes.insert(sizes.begin(), groups);
  }
  if (is_fixed) return {sizes, f32, strides};
  return {sizes, f32, Memory::format_tag::any};
}

/// A convolution that oneDNN has agreed to do, and the layouts that it wants.
struct Offer {
  dnnl::primitive_desc description;
  Descriptions layouts;
  std::array<int, 3> arguments;
};

Offer ask(const dnnl::engine& engine, const Convolution& convolution, const Descriptions& layouts) {
  Memory::dims stride, gap, pad;
  for (int i = 5 - convolution.layouts[operand_x].rank; i < 3; ++i) {
    stride.push_back(convolution.slides[i].stride);
    gap.push_back(convolution.slides[i].dilation - 1);
    pad.push_back(convolution.slides[i].pad);
  }
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  constexpr auto direct = dnnl::algorithm::convolution_direct;
  const auto& [x, w, y] = layouts;

#if DNNL_VERSION_MAJOR >= 3
  const dnnl::convolution_forward::primitive_desc forward(engine, dnnl::prop_kind::forward_training,
                                                          direct, x, w, y, stride, gap, pad, pad,
                                                          attributes);
#else
  const dnnl::convolution_forward::primitive_desc forward(
      {dnnl::prop_kind::forward_training, direct, x, w, y, stride, gap, pad, pad}, attributes,
      engine);
#endif
  const auto backward = [&]<typename Description>(std::type_identity<Description>) {
    const auto& [dx, dw, dy] = layouts;
#if DNNL_VERSION_MAJOR >= 3
    return Description(engine, direct, dx, dw, dy, stride, gap, pad, pad, forward, attributes);
#else
    return Description({direct, dx, dw, dy, stride, gap, pad, pad}, attributes, engine, forward);
#endif
  };

  if (convolution.result == operand_x) {
    const auto it = backward(std::type_identity<dnnl::convolution_backward_data::primitive_desc>());
    return {it,
            {it.diff_src_desc(), it.weights_desc(), it.diff_dst_desc()},
            {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST}};
  }
  if (convolution.result == operand_w) {
    const auto it =
        backward(std::type_identity<dnnl::convolution_backward_weights::primitive_desc>());
    return {it,
            {it.src_desc(), it.diff_weights_desc(), it.diff_dst_desc()},
            {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}};
  }
  return {forward,
          {forward.src_desc(), forward.weights_desc(), forward.dst_desc()},
          {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}};
}

void throw_if_out_of_memory(const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
}

/// The primitives for one convolution: itself, and the reorders around it.
class Primitives : public Plan {
 public:
  Primitives(const dnnl::engine& engine, const Request& request, const Offer& offer,
             const Descriptions& layouts)
      : result_(request.convolution.result),
        threads_(request.threads),
        engine_(engine),
        stream_(engine),
        primitive_(offer.description),
        scratchpad_(offer.description.scratchpad_desc(), engine, nullptr) {
    arguments_[DNNL_ARG_SCRATCHPAD] = scratchpad_;
    for (int i = 0; i < 3; ++i) {
      auto& [given, own, reorder] = operands_[i];
      own = given = Memory(layouts[i], engine, nullptr);
      if (offer.layouts[i] != layouts[i]) {
        own = Memory(offer.layouts[i], engine, nullptr);
        reorder = i == result_ ? dnnl::reorder(own, given) : dnnl::reorder(given, own);
      }
      arguments_[offer.arguments[i]] = own;
    }
  }

  void run(const Operands& operands, const RunTogether& run_together,
           const std::function<void*(std::size_t)>& take) const override {
    try {
      with_threads(threads_, &run_together, [&] { execute(operands, take); });
    } catch (const dnnl::error& error) {
      throw_if_out_of_memory(error);
      throw;
    }
  }

 private:
  struct Staged {
    Memory given, own;
    dnnl::primitive reorder;  ///< Null where the two are the same.
  };

  void execute(const Operands& operands, const std::function<void*(std::size_t)>& take) const {
    for (int i = 0; i < 3; ++i) {
      const auto& [given, own, reorder] = operands_[i];
      given.set_data_handle(operands[i].data);
      if (!reorder) continue;
      own.set_data_handle(take(own.get_desc().get_size()));
      if (i != result_) reorder.execute(stream_, {{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, own}});
    }
    scratchpad_.set_data_handle(take(scratchpad_.get_desc().get_size()));
    primitive_.execute(stream_, arguments_);
    if (const auto& [given, own, reorder] = operands_[result_]; reorder)
      reorder.execute(stream_, {{DNNL_ARG_FROM, own}, {DNNL_ARG_TO, given}});
    dnnl::stream(stream_).wait();
  }

  Operand result_;
  int threads_;
  dnnl::engine engine_;
  dnnl::stream stream_;
  dnnl::primitive primitive_;
  Memory scratchpad_;
  std::array<Staged, 3> operands_;
  Arguments arguments_;
};

std::unique_ptr<Plan> make_primitives(const Request& request) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  Descriptions given, asked;
  for (int i = 0; i < 3; ++i) {
    const Index groups = i == operand_w ? request.convolution.groups : 1;
    given[i] = description_of(request.layouts[i], groups, true);
    asked[i] = description_of(request.layouts[i], groups, request.keeps_layout && i != operand_w);
  }
  const auto offer = ask(engine, request.convolution, asked);
  // Its reference loops are far slower than our GEMM.
  if (std::string_view(offer.description.impl_info_str()).starts_with("ref")) return nullptr;
  return std::make_unique<Primitives>(engine, request, offer, given);
}

std::unique_ptr<Plan> make_plan(const Request& request) {
  std::unique_ptr<Plan> plan;
  try {
    with_threads(request.threads, nullptr, [&] { plan = make_primitives(request); });
  } catch (const dnnl::error& error) {
    throw_if_out_of_memory(error);
  }
  return plan;
}

}  // namespace
}  // namespace gpushim::cpu::cudnn::onednn

const gpushim::cpu::cudnn::onednn::Module* gpushim_onednn_module() {
  using namespace gpushim::cpu::cudnn::onednn;
  static constexpr Module module{GPUSHIM_VERSION, why_unusable, fill_reserve, make_plan};
  return &module;
}
