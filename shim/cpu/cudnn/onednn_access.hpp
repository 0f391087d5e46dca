// Opening the oneDNN module, and keeping calls to it clear of the process's exit.
#pragma once

#include "shim/cpu/cudnn/onednn/module.hpp"

namespace gpushim::cpu::cudnn {

/// The module, if it can make or run a plan now. Why it cannot be opened is logged once, and the
/// next call tries again.
const onednn::Module* usable_onednn();

/// Marks a stretch of code that uses oneDNN. `exit` waits for those that have begun, before it
/// destroys oneDNN's statics.
class OnednnCall {
 public:
  OnednnCall();
  OnednnCall(const OnednnCall&) = delete;
  ~OnednnCall();

  /// False once the process is exiting, and in a forked child.
  [[nodiscard]] bool is_allowed() const { return is_allowed_; }

 private:
  bool is_allowed_;
};

}  // namespace gpushim::cpu::cudnn
