// The texts that gpushim-nvcc reads: nvcc's dry run, kernels' names, and `asm` statements.
#include "tools/nvcc/driver/plan.hpp"
#include "tools/nvcc/names.hpp"
#include "tools/nvcc/retarget/ptx_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpushim::nvcc;
  const std::string_view input(data, size);
  read_plan(input);
  // A name that is not mangled skips LLVM's demangler, and goes straight to gpushim's rewording.
  if (!input.starts_with("_Z")) without_captures(kernel_name(input).name);
  for (const auto& statement : ptx_statements(input)) {
    const auto form = ptx_form(statement.mnemonic, "sat shared");
    for (const auto& operand : statement.operands)
      ptx_literal(operand, form.value_or(PtxForm{}).source);
  }
  return 0;
}
