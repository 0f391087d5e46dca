// What the back end and its oneDNN module know of each other. They are built and installed
// together. The module is a file of its own, so that the back end can do without oneDNN.
#pragma once

#include <gpushim/gpushim.h>

#include <functional>
#include <memory>

#include "shim/cpu/cudnn/convolution.hpp"
#include "shim/cpu/team.hpp"

namespace gpushim::cpu::cudnn::onednn {

/// `Team::run_together`, which is in the other module.
using RunTogether = std::function<void(int count, const Team::Task& task)>;

struct Request {
  Convolution convolution;
  std::array<Layout, 3> layouts;  ///< Packed floats, as the operands will be given.
  /// Whether x and y stay in those layouts. Otherwise oneDNN chooses, as it does for the filter.
  bool keeps_layout;
  int threads;  ///< oneDNN divides the work when it makes the plan.
};

/// A prepared convolution.
class Plan {
 public:
  virtual ~Plan() = default;

  /// `run_together` must have the request's number of threads. `take` gives scratch memory.
  virtual void run(const Operands& operands, const RunTogether& run_together,
                   const std::function<void*(std::size_t)>& take) const = 0;
};

struct Module {
  const char* version;  ///< gpushim's own.
  /// Null if the module may be used.
  const char* (*why_unusable)();
  /// To be called before a plan is made or run. False if there is too little memory for either.
  bool (*fill_reserve)();
  /// Null where oneDNN has no tuned code for the convolution.
  std::unique_ptr<Plan> (*make_plan)(const Request& request);
};

}  // namespace gpushim::cpu::cudnn::onednn

/// The module's only export.
extern "C" GPUSHIM_API const gpushim::cpu::cudnn::onednn::Module* gpushim_onednn_module();
