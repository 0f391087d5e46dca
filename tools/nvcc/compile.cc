#include "tools/nvcc/compile.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "tools/nvcc/front_end/front_end.hpp"
#include "tools/nvcc/object/machine_code.hpp"
#include "tools/nvcc/object/records.hpp"
#include "tools/nvcc/optimise.hpp"
#include "tools/nvcc/placeholders.hpp"
#include "tools/nvcc/retarget/retarget.hpp"
#include "tools/nvcc/split/fibers.hpp"
#include "tools/nvcc/split/regions.hpp"
#include "tools/nvcc/split/thread_loop.hpp"
#include "tools/nvcc/split/waits.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// For a region's loops, once and then for each instruction set.
constexpr const char* tidying_passes =
    "function(simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(licm<allowspeculation>,simple-loop-unswitch<nontrivial>),simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop(indvars),early-cse,simplifycfg)";
constexpr const char* vectorising_passes =
    "function(lower-constant-intrinsics,loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,"
    "slp-vectorizer,vector-combine,loop-mssa(licm<allowspeculation>),instsimplify,div-rem-pairs),"
    "globaldce";

/// The kernel, and the functions that it names, at any depth.
SetVector<const Function*> reached_from(const Function& kernel) {
  SetVector<const Function*> reached;
  reached.insert(&kernel);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const Instruction& instruction : instructions(*reached[i])) {
      for (const Value* operand : instruction.operands()) {
        if (const auto* function = dyn_cast<Function>(operand)) reached.insert(function);
      }
    }
  }
  return reached;
}

/// What those would refuse to do.
std::vector<std::string> obstacles_of(const Function& kernel) {
  std::vector<std::string> obstacles;
  for (const Function* function : reached_from(kernel)) {
    for (const Instruction& instruction : instructions(*function)) {
      StringRef why;
      if (placeholder_of(&instruction) == Placeholder::stop &&
          constant_argument(&instruction) == static_cast<unsigned>(abi::Stop::unsupported) &&
          getConstantStringInfo(instruction.getOperand(1), why) && !is_contained(obstacles, why))
        obstacles.push_back(why.str());
    }
  }
  return obstacles;
}

std::uint64_t size_of_local_variables(const Function& kernel) {
  std::uint64_t size = 0;
  for (const Function* function : reached_from(kernel)) {
    for (const Instruction& instruction : instructions(*function)) {
      if (const auto* variable = dyn_cast<AllocaInst>(&instruction))
        size += variable->getAllocationSize(kernel.getDataLayout()).value_or(TypeSize::getZero());
    }
  }
  return size;
}

/// A kernel's code: either regions, or the start of a fiber.
struct Code {
  Regions regions;
  Function* fiber_start = nullptr;
};

std::vector<Code> split(Module& module, const std::vector<Entry>& entries, Debugging debugging) {
  add_needed_waits(module);
  const Functions needing = functions_needing_fibers(module);
  // A file with hundreds of kernels would take minutes to vectorise, so the smallest go first.
  unsigned vector_budget = 200;
  const auto sizes = map_to_vector(
      entries, [](const Entry& entry) { return entry.function->getInstructionCount(); });
  auto order = to_vector(seq(entries.size()));
  stable_sort(order, [&](std::size_t a, std::size_t b) { return sizes[a] < sizes[b]; });
  std::vector<Code> codes(entries.size());
  for (const std::size_t index : order) {
    Function& kernel = *entries[index].function;
    if (debugging == Debugging::everything || needs_fibers(kernel, needing)) {
      codes[index].fiber_start = make_fiber_start(kernel);
    } else {
      codes[index].regions = split_into_regions(kernel, vector_budget);
    }
  }
  prepare_for_fibers(module);
  return codes;
}

Constant* describe(const Records& records, const Entry& entry, const Code& code,
                   const Source& source) {
  std::array<std::vector<Constant*>, abi::instruction_sets> regions;
  for (Function* region : code.regions.functions) {
    for (const auto [list, variant] :
         zip(regions, make_variants(*region, region->hasFnAttribute(vector_region))))
      list.push_back(variant);
  }
  std::vector<Constant*> parameters, fields;
  for (const auto [offset, size] : entry.parameters)
    parameters.push_back(
        records.record<abi::Parameter>({records.word(offset), records.word(size)}));
  for (const auto& list : regions) fields.push_back(records.array(list));
  const bool is_on_fibers = code.fiber_start != nullptr;
  fields.insert(fields.end(),
                {is_on_fibers ? code.fiber_start : records.null(), records.array(parameters),
                 records.size(is_on_fibers ? size_of_local_variables(*code.fiber_start)
                                           : code.regions.frame_size),
                 records.word(static_cast<unsigned>(parameters.size())),
                 records.word(entry.arguments_size), records.word(code.regions.static_shared_size),
                 records.word(entry.most_threads), records.word(source.architecture),
                 records.word(is_on_fibers || code.regions.functions.size() > 1 ? 1 : 0),
                 records.word(is_on_fibers || code.regions.can_spin ? 1 : 0)});
  return records.record<abi::Kernel>(fields);
}

void describe_all(Module& module, const Retargeted& retargeted, const std::vector<Code>& codes,
                  const Source& source) {
  const Records records(module);
  std::vector<Constant*> kernels, variables;
  for (const auto [entry, code] : zip(retargeted.entries, codes))
    kernels.push_back(describe(records, entry, code, source));
  for (const auto& [symbol, variable] : retargeted.variables) {
    variable->setConstant(false);  // It is constant only for kernels.
    const std::uint64_t size = module.getDataLayout().getTypeAllocSize(variable->getValueType());
    variables.push_back(records.record<abi::Variable>({variable, records.size(size)}));
  }
  std::ignore = records.array(kernels, kernels_symbol);
  std::ignore = records.array(variables, variables_symbol);
}

void check_addresses(Module& module, TargetMachine& machine) {
  for (Function& function : module) function.addFnAttr(Attribute::SanitizeAddress);
  run_passes(module, machine, "asan");
}

void verify(const Module& module, const char* stage) {
  std::string faults;
  raw_string_ostream stream(faults);
  if (verifyModule(module, &stream))
    throw std::runtime_error(std::string("gpushim-nvcc made invalid code when ") + stage + ": " +
                             faults.substr(0, 400));
}

}  // namespace

Manifest compile_for_cpu(const Source& source, const std::string& object) {
  // The process ends after this, and freeing all of it would only take time.
  auto& context = *new LLVMContext;
  const auto machine = make_machine();
  DeviceCode device_code = read_source(source, context);
  Module& module = *device_code.module.release();

  const Retargeted retargeted = retarget(module, *machine, source);
  inline_and_simplify(module, *machine, source.debugging);

  Manifest manifest;
  for (const Entry& entry : retargeted.entries) {
    std::vector<std::int64_t> sizes;
    sizes.reserve(entry.parameters.size());
    for (const auto& parameter : entry.parameters) sizes.push_back(parameter.size);
    manifest.kernels.push_back({kernel_name(entry.symbol, device_code.lambdas), entry.symbol, sizes,
                                obstacles_of(*entry.function)});
  }
  for (const auto& variable : retargeted.variables)
    manifest.variables.push_back(readable(variable.symbol));

  const std::vector<Code> codes = split(module, retargeted.entries, source.debugging);
  verify(module, "splitting");
  const bool optimises = source.debugging != Debugging::everything;
  if (optimises) run_passes(module, *machine, tidying_passes);
  describe_all(module, retargeted, codes, source);
  // A vector's access would be reported without its thread's line.
  if (optimises && !source.checks_addresses) {
    run_passes(module, *machine, vectorising_passes);
    avoid_masked_stores(module);
  }
  if (source.checks_addresses) check_addresses(module, *machine);
  write_object(module, *machine, object);
  return manifest;
}

}  // namespace gpushim::nvcc
