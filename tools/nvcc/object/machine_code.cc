#include "tools/nvcc/object/machine_code.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <span>
#include <stdexcept>

namespace gpushim::nvcc {
namespace {

using namespace llvm;

struct InstructionSet {
  const char *processor, *suffix;
  unsigned vector_bits;
  char letter;  ///< In the names of glibc's vector functions.
};

constexpr std::array<InstructionSet, cpu::kernels::instruction_sets> x86_sets{
    {{"x86-64", "", 128, 'b'},
     {"x86-64-v3", ".avx2", 256, 'd'},
     {"x86-64-v4", ".avx512", 512, 'e'}}};

/// Lets the vectoriser call libmvec. These functions have been in it since glibc 2.22.
void offer_vector_maths(IntrinsicInst& site, std::span<const InstructionSet> sets) {
  Type* type = site.getType();
  const auto id = site.getIntrinsicID();
  if (!is_contained(
          {Intrinsic::sin, Intrinsic::cos, Intrinsic::exp, Intrinsic::log, Intrinsic::pow}, id) ||
      !(type->isFloatTy() || type->isDoubleTy()))
    return;
  Module& module = *site.getModule();
  const std::string name =
      Intrinsic::getBaseName(id).split('.').second.str() + (type->isFloatTy() ? "f" : "");
  SmallVector<std::string> mappings;
  for (const InstructionSet& set : sets) {
    const unsigned lanes = set.vector_bits / type->getScalarSizeInBits();
    const std::string shape = "N" + std::to_string(lanes) + std::string(site.arg_size(), 'v') + "_";
    const std::string symbol = formatv("_ZGV{0}{1}{2}", set.letter, shape, name);
    if (module.getFunction(symbol) == nullptr) {
      Type* vector = FixedVectorType::get(type, lanes);
      Function* function = Function::Create(
          FunctionType::get(vector, SmallVector<Type*>(site.arg_size(), vector), false),
          GlobalValue::ExternalLinkage, symbol, module);
      function->setDoesNotAccessMemory();
      function->setDoesNotThrow();
      function->setWillReturn();
      appendToCompilerUsed(module, {function});
    }
    mappings.push_back(
        formatv("_ZGV_LLVM_{0}{1}({2})", shape, site.getCalledFunction()->getName(), symbol));
  }
  VFABI::setVectorVariantNames(&site, mappings);
}

/// With AVX2 came instructions for fused products, rounding and counting bits.
bool gains_from_avx2(const Instruction& instruction) {
  const auto* site = dyn_cast<IntrinsicInst>(&instruction);
  return (instruction.getType()->isFPOrFPVectorTy() &&
          (site != nullptr || instruction.getOpcode() == Instruction::FMul)) ||
         (site != nullptr && site->getIntrinsicID() == Intrinsic::ctpop);
}

void tune(Function& function, std::size_t set) {
  const std::string bits = std::to_string(x86_sets[set].vector_bits);
  function.addFnAttr("target-cpu", x86_sets[set].processor);
  function.addFnAttr("tune-cpu", "generic");
  function.addFnAttr("prefer-vector-width", bits);
  function.addFnAttr("min-legal-vector-width", bits);
  // Many processors do these more slowly than separate loads and stores.
  function.addFnAttr("target-features", "+prefer-no-gather,+prefer-no-scatter");
  for (Instruction& instruction : instructions(function)) {
    if (auto* site = dyn_cast<IntrinsicInst>(&instruction))
      offer_vector_maths(*site, std::span(x86_sets).first(set + 1));
  }
}

/// Leaves a masked store only the vectors in which some lanes store and some do not.
void bypass_for_equal_lanes(IntrinsicInst& store) {
  Value* mask = store.getArgOperand(store.arg_size() - 1);
  const unsigned lane_count = cast<FixedVectorType>(mask->getType())->getNumElements();
  IRBuilder builder(&store);
  // A lane that nothing uses may hold poison, on which no branch may depend.
  Value* lanes = builder.CreateBitCast(builder.CreateFreeze(mask), builder.getIntNTy(lane_count));
  Value* has_some = builder.CreateIsNotNull(lanes);
  Value* has_all = builder.CreateIsNull(builder.CreateNot(lanes));
  Instruction* if_some = SplitBlockAndInsertIfThen(has_some, store.getIterator(), false);
  Instruction *if_all = nullptr, *if_mixed = nullptr;
  SplitBlockAndInsertIfThenElse(has_all, if_some->getIterator(), &if_all, &if_mixed);
  builder.SetInsertPoint(if_all);
  builder.CreateAlignedStore(store.getArgOperand(0), store.getArgOperand(1),
                             store.getParamAlign(1).valueOrOne());
  store.moveBefore(if_mixed->getIterator());
}

/// Each of these takes a large part of the time, and gains a region's loops nothing.
void turn_off_slow_passes() {
  const auto options = {"gpushim-nvcc", "-enable-epilogue-vectorization=false", "-disable-lsr",
                        "-enable-misched=false"};
  cl::ResetAllOptionOccurrences();
  cl::ParseCommandLineOptions(static_cast<int>(options.size()), options.begin());
}

}  // namespace

std::unique_ptr<TargetMachine> make_machine() {
  turn_off_slow_passes();
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  const Triple triple(sys::getProcessTriple());
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw std::runtime_error(error);
  TargetOptions options;
  options.UseInitArray = true;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, triple.isX86() ? x86_sets[0].processor : "generic", "", options, Reloc::PIC_));
}

std::array<Function*, cpu::kernels::instruction_sets> make_variants(Function& region,
                                                                    bool is_for_vectors) {
  std::array<Function*, cpu::kernels::instruction_sets> variants{};
  variants.fill(&region);
  if (!region.getParent()->getTargetTriple().isX86()) return variants;
  const std::size_t useful_sets =
      is_for_vectors ? variants.size() : (any_of(instructions(region), gains_from_avx2) ? 2 : 1);
  for (std::size_t set = 1; set < useful_sets; ++set) {
    ValueToValueMapTy copies;
    std::fill(variants.begin() + static_cast<std::ptrdiff_t>(set), variants.end(),
              CloneFunction(&region, copies));
    variants[set]->setName(region.getName() + x86_sets[set].suffix);
    tune(*variants[set], set);
  }
  tune(region, 0);
  return variants;
}

void avoid_masked_stores(Module& module) {
  std::vector<IntrinsicInst*> stores;
  for (Function& function : module) {
    if (function.getFnAttribute("target-cpu").getValueAsString() != x86_sets[1].processor) continue;
    for (Instruction& instruction : instructions(function)) {
      auto* site = dyn_cast<IntrinsicInst>(&instruction);
      if (site != nullptr && site->getIntrinsicID() == Intrinsic::masked_store)
        stores.push_back(site);
    }
  }
  for (IntrinsicInst* store : stores) bypass_for_equal_lanes(*store);
}

void write_object(Module& module, TargetMachine& machine, const std::string& path) {
  std::error_code error;
  raw_fd_ostream file(path, error);
  if (error) throw std::runtime_error("cannot write " + path + ": " + error.message());
  legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, file, nullptr, CodeGenFileType::ObjectFile);
  passes.run(module);
  file.close();
  error = file.error();
  file.clear_error();
  if (error) throw std::runtime_error("cannot write " + path + ": " + error.message());
}

}  // namespace gpushim::nvcc
