#include "tools/nvcc/optimise.hpp"

#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Passes/PassBuilder.h>

#include "tools/nvcc/callers.hpp"
#include "tools/nvcc/placeholders.hpp"
#include "tools/nvcc/retarget/built_in_variables.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

void run(Module& module, TargetMachine& machine,
         function_ref<ModulePassManager(PassBuilder&)> choose) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  PipelineTuningOptions tuning;
  tuning.InlinerThreshold = 1000000;  // `inline_from_the_leaves` lowers it for some functions.
  PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  choose(builder).run(module, modules);
}

bool concerns_threads(const Instruction& instruction) {
  return placeholder_of(&instruction) || instruction.isAtomic() || instruction.isVolatile() ||
         any_of(instruction.operands(), [](const Use& operand) {
           const Value* object = operand->stripInBoundsConstantOffsets();
           return is_shared_variable(object) || is_built_in_variable(object);
         });
}

bool asks_for_active_lanes(const Instruction& instruction) {
  return is_wait_for(instruction, abi::Wait::converge);
}

/// Inlines the functions that lead to such an instruction. False if there was none to inline.
bool force_inlining(Module& module, TargetMachine& machine,
                    function_ref<bool(const Instruction&)> is_reason) {
  const Functions needy = functions_reaching(module, is_reason);
  bool has_any = false;
  for (Function& function : module) {
    if (!needy.contains(&function) || function.use_empty()) continue;
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::AlwaysInline);
    has_any = true;
  }
  run_passes(module, machine, "always-inline");
  return has_any;
}

/// `always_inline` would paste unsimplified code, which takes far longer than going from the
/// leaves.
void inline_from_the_leaves(Module& module) {
  const Functions needy = functions_reaching(module, concerns_threads);
  for (Function& function : module) {
    const bool is_forced = function.hasFnAttribute(Attribute::AlwaysInline);
    function.removeFnAttr(Attribute::AlwaysInline);
    function.removeFnAttr(Attribute::OptimizeNone);
    if (needy.contains(&function) || is_forced || function.hasFnAttribute(kernel_attribute)) {
      function.removeFnAttr(Attribute::NoInline);
    } else if (!function.getName().starts_with("cpu_")) {
      // Still high, since a call would keep the loop over threads from being vectorised.
      function.addFnAttr("function-inline-threshold", "2000");
    }
  }
}

}  // namespace

void run_passes(Module& module, TargetMachine& machine, StringRef passes) {
  run(module, machine, [&](PassBuilder& builder) {
    ModulePassManager manager;
    cantFail(builder.parsePassPipeline(manager, passes));
    return manager;
  });
}

void inline_and_simplify(Module& module, TargetMachine& machine, Debugging debugging) {
  run_passes(module, machine, "globaldce");
  if (debugging == Debugging::everything) {
    // Which lanes are active depends on where that is asked, so each place needs its own site.
    force_inlining(module, machine, asks_for_active_lanes);
    copy_built_in_variables(module);
  } else {
    inline_from_the_leaves(module);
    run(module, machine, [](PassBuilder& builder) {
      return builder.buildModuleSimplificationPipeline(OptimizationLevel::O3,
                                                       ThinOrFullLTOPhase::None);
    });
    // The inliner leaves calls on paths that it thinks rare.
    const bool has_inlined = force_inlining(module, machine, concerns_threads);
    if (copy_built_in_variables(module) || has_inlined)
      run_passes(module, machine,
                 "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)");
  }
  run_passes(module, machine, "globaldce,function(unreachableblockelim)");
  // From here on, only instructions use the shared variables.
  for (GlobalVariable& variable : module.globals()) {
    if (is_shared_variable(&variable)) convertUsersOfConstantsToInstructions({&variable});
  }
}

}  // namespace gpushim::nvcc
