#include "tools/nvcc/retarget/inline_ptx.hpp"

#include <llvm/ADT/StringExtras.h>

#include <map>

#include "tools/nvcc/placeholders.hpp"
#include "tools/nvcc/retarget/ptx_text.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

/// Thrown for an instruction or register that cannot be translated.
struct Unknown {
  std::string name;
};

/// The registers of `{a,b}`, or the one register.
SmallVector<StringRef> parts_of(StringRef operand) {
  return to_vector(
      split(operand.starts_with("{") ? operand.drop_front().drop_back() : operand, ','));
}

/// Each register is a local variable of 64 bits. An instruction reads only the bits of its type.
class Translator {
 public:
  Translator(Function& function, DeviceLibrary& library)
      : function_(function),
        library_(library),
        builder_(BasicBlock::Create(function.getContext(), "", &function)) {}

  void translate(const InlineAsm& assembly) {
    const unsigned outputs = bind_operands(assembly);
    const auto statements = ptx_statements(assembly.getAsmString());
    for (const auto& statement : statements) {
      if (!statement.label.empty() && !labels_.emplace(statement.label, new_block()).second)
        throw Unknown{statement.label + ":"};
    }
    for (const auto& statement : statements) translate_guarded(statement);
    return_outputs(outputs);
  }

 private:
  BasicBlock* new_block() { return BasicBlock::Create(builder_.getContext(), "", &function_); }

  void continue_in(BasicBlock* block) {
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
  }

  void declare(const std::string& name) {
    IRBuilder<> entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    registers_[name] = entry.CreateAlloca(builder_.getInt64Ty());
    entry.CreateStore(builder_.getInt64(0), registers_[name]);
  }

  Type* bits_type(Type* type) {
    return builder_.getIntNTy(
        static_cast<unsigned>(function_.getDataLayout().getTypeSizeInBits(type)));
  }

  /// `$0`, `$1` and so on are the outputs, and then the inputs. Gives the number of outputs.
  unsigned bind_operands(const InlineAsm& assembly) {
    unsigned count = 0, outputs = 0;
    for (const auto& constraint : assembly.ParseConstraints()) {
      if (constraint.Type == InlineAsm::isClobber) continue;
      if (constraint.isIndirect) throw Unknown{"with an operand in memory"};
      const std::string name = "$" + std::to_string(count++);
      declare(name);
      if (constraint.Type == InlineAsm::isOutput) {
        ++outputs;
        continue;
      }
      Value* input = function_.getArg(count - 1 - outputs);
      if (input->getType()->getPrimitiveSizeInBits() > 64)
        throw Unknown{"with an operand of 128 bits"};
      input = builder_.CreateBitOrPointerCast(input, bits_type(input->getType()));
      // A constant operand is written into the text, sign and all.
      const std::string& code = constraint.Codes.front();
      input = builder_.CreateIntCast(input, builder_.getInt64Ty(), code == "n");
      write(name, input);
      if (isDigit(code.front())) write("$" + code, input);
    }
    return outputs;
  }

  void return_outputs(unsigned outputs) {
    Type* type = function_.getReturnType();
    const auto output = [&](unsigned index, Type* wanted) {
      Value* bits =
          builder_.CreateZExtOrTrunc(read("$" + std::to_string(index)), bits_type(wanted));
      return builder_.CreateBitOrPointerCast(bits, wanted);
    };
    if (outputs == 0) return void(builder_.CreateRetVoid());
    if (outputs == 1) return void(builder_.CreateRet(output(0, type)));
    Value* all = PoisonValue::get(type);
    for (unsigned i = 0; i < outputs; ++i)
      all = builder_.CreateInsertValue(all, output(i, type->getStructElementType(i)), i);
    builder_.CreateRet(all);
  }

  Value* read(StringRef operand) {
    if (operand.consume_front("!")) return builder_.CreateNot(read(operand));
    if (operand.starts_with("[")) return read_address(operand.drop_front().drop_back());
    if (operand.starts_with("{")) return read_packed(parts_of(operand));
    if (const auto known = registers_.find(operand.str()); known != registers_.end())
      return builder_.CreateLoad(builder_.getInt64Ty(), known->second);
    if (operand == "WARP_SZ") return builder_.getInt64(abi::warp_size);
    if (const auto bits = ptx_literal(operand, form_.source)) return builder_.getInt64(*bits);
    Function* special = operand.starts_with("%")
                            ? library_.find("nvvm.read.ptx.sreg." + operand.drop_front().str())
                            : nullptr;
    if (special == nullptr)
      throw Unknown{operand.starts_with("%") ? operand.str() : "with the operand " + operand.str()};
    return builder_.CreateZExt(builder_.CreateCall(special), builder_.getInt64Ty());
  }

  Value* read_packed(ArrayRef<StringRef> parts) {
    const auto width = static_cast<unsigned>(ptx::width_of(form_.type) / parts.size());
    Value* packed = builder_.getInt64(0);
    for (const auto [index, part] : enumerate(parts)) {
      Value* bits = builder_.CreateAnd(read(part), maskTrailingOnes<std::uint64_t>(width));
      packed = builder_.CreateOr(packed, builder_.CreateShl(bits, index * width));
    }
    return packed;
  }

  /// An address in shared memory counts from that memory's start.
  Value* read_address(StringRef sum) {
    const auto [base, offset] = sum.split('+');
    Value* address = offset.empty() ? read(base) : builder_.CreateAdd(read(base), read(offset));
    if (!is_address_shared_) return address;
    Value* start =
        builder_.CreatePtrToInt(call(builder_, Placeholder::shared), builder_.getInt64Ty());
    return builder_.CreateAdd(start, builder_.CreateAnd(address, UINT32_MAX));
  }

  void write(StringRef operand, Value* value) {
    if (operand == "_") return;
    if (const auto [first, second] = operand.split('|'); !second.empty()) {
      write(first, value);
      return write(second, builder_.CreateLShr(value, ptx::second_result_bit));
    }
    if (operand.starts_with("{")) {
      const auto parts = parts_of(operand);
      for (const auto [index, part] : enumerate(parts))
        write(part, builder_.CreateLShr(value, index * ptx::width_of(form_.type) / parts.size()));
      return;
    }
    const auto known = registers_.find(operand.str());
    if (known == registers_.end()) throw Unknown{"with the operand " + operand.str()};
    builder_.CreateStore(value, known->second);
  }

  void translate_guarded(const PtxStatement& statement) {
    if (!statement.label.empty()) return continue_in(labels_.at(statement.label));
    if (statement.guard.empty()) return translate_statement(statement);
    BasicBlock *guarded = new_block(), *after = new_block();
    builder_.CreateCondBr(builder_.CreateTrunc(read(statement.guard), builder_.getInt1Ty()),
                          guarded, after);
    builder_.SetInsertPoint(guarded);
    translate_statement(statement);
    continue_in(after);
  }

  void translate_statement(const PtxStatement& statement) {
    const auto& [label, guard, mnemonic, operands] = statement;
    const StringRef opcode = StringRef(mnemonic).split('.').first;
    const auto understand = [&](StringRef modifiers, bool has_right_operands) {
      const auto form = ptx_form(statement.mnemonic, modifiers);
      if (!form || !has_right_operands) throw Unknown{statement.mnemonic};
      form_ = *form;
      is_address_shared_ = form_.is_shared;
    };
    if (mnemonic == ".pragma") return;
    if (mnemonic == ".reg") {
      for (const auto& name : operands) declare(name);
    } else if (opcode == "bra") {
      understand("uni", operands.size() == 1 && labels_.contains(operands[0]));
      builder_.CreateBr(labels_.at(operands[0]));
      builder_.SetInsertPoint(new_block());
    } else if (opcode == "mov") {
      understand("", operands.size() == 2);
      write(operands[0], read(operands[1]));
    } else if (opcode == "ld" || opcode == "ldu" || opcode == "st") {
      understand("shared v2 v4 v8", operands.size() == 2);
      if (form_.type == ptx::Type::none) throw Unknown{mnemonic};
      opcode == "st" ? store(operands[0], parts_of(operands[1]))
                     : load(parts_of(operands[0]), operands[1]);
    } else {
      const auto* known =
          std::ranges::find(ptx::instructions, std::string_view(opcode), &ptx::Instruction::opcode);
      if (known == ptx::instructions.end()) throw Unknown{mnemonic};
      understand(known->modifiers, true);
      call_library(opcode, statement);
    }
  }

  /// One access for all the parts, which CUB needs to be indivisible.
  FixedVectorType* memory_type(std::size_t parts) {
    return FixedVectorType::get(builder_.getIntNTy(ptx::width_of(form_.type)),
                                static_cast<unsigned>(parts));
  }

  Type* access_type(FixedVectorType* parts) {
    return parts->getPrimitiveSizeInBits() <= 64 ? bits_type(parts) : parts;
  }

  Align alignment_of(Type* type) {
    return Align(bit_floor(function_.getDataLayout().getTypeStoreSize(type).getFixedValue()));
  }

  void load(ArrayRef<StringRef> parts, StringRef address) {
    FixedVectorType* type = memory_type(parts.size());
    Value* pointer = builder_.CreateIntToPtr(read(address), builder_.getPtrTy());
    Value* all =
        builder_.CreateBitCast(builder_.CreateAlignedLoad(access_type(type), pointer,
                                                          alignment_of(type), form_.is_ordered),
                               type);
    if (form_.is_ordered) builder_.CreateFence(AtomicOrdering::Acquire);
    for (const auto [index, part] : enumerate(parts)) {
      write(part, builder_.CreateIntCast(builder_.CreateExtractElement(all, index),
                                         builder_.getInt64Ty(), ptx::is_signed(form_.type)));
    }
  }

  void store(StringRef address, ArrayRef<StringRef> parts) {
    FixedVectorType* type = memory_type(parts.size());
    Value* all = PoisonValue::get(type);
    for (const auto [index, part] : enumerate(parts))
      all = builder_.CreateInsertElement(
          all, builder_.CreateTrunc(read(part), type->getElementType()), index);
    if (form_.is_ordered) builder_.CreateFence(AtomicOrdering::Release);
    builder_.CreateAlignedStore(builder_.CreateBitCast(all, access_type(type)),
                                builder_.CreateIntToPtr(read(address), builder_.getPtrTy()),
                                alignment_of(type), form_.is_ordered);
  }

  void call_library(StringRef opcode, const PtxStatement& statement) {
    ArrayRef<std::string> operands = statement.operands;
    const bool has_result = !operands.empty() && !operands[0].starts_with('[') &&
                            !is_contained({"bar", "barrier", "nanosleep", "cp"}, opcode);
    const auto inputs = operands.drop_front(has_result ? 1 : 0);
    Function* function = library_.find("ptx." + opcode.str());
    constexpr std::size_t form_arguments = 3;
    if (inputs.size() + form_arguments > function->arg_size() || !is_supported(opcode, statement))
      throw Unknown{statement.mnemonic};

    SmallVector<Value*> arguments{builder_.getInt64(form_.modifiers),
                                  builder_.getInt32(static_cast<unsigned>(form_.type)),
                                  builder_.getInt32(static_cast<unsigned>(form_.source))};
    // A copy names the memory of its target, and then that of its source.
    const std::size_t global_at = statement.mnemonic.find(".global");
    const std::size_t global_input = global_at < statement.mnemonic.find(".shared") ? 0 : 1;
    for (const auto [index, input] : enumerate(inputs)) {
      is_address_shared_ =
          form_.is_shared && (global_at == std::string::npos || index != global_input);
      arguments.push_back(read(input));
    }
    arguments.resize(function->arg_size(), builder_.getInt64(ptx::absent));
    Value* result = builder_.CreateCall(function, arguments);
    if (has_result) write(operands[0], result);
  }

  /// The forms whose suffixes are each known, and together mean something that the library lacks.
  [[nodiscard]] bool is_supported(StringRef opcode, const PtxStatement& statement) const {
    const StringRef mnemonic = statement.mnemonic;
    if (opcode == "barrier") return !mnemonic.contains(".cluster");
    if (opcode == "shfl" || opcode == "vote") return mnemonic.contains(".sync");
    return opcode != "redux" || !ptx::is_real(form_.type);
  }

  Function& function_;
  DeviceLibrary& library_;
  IRBuilder<> builder_;
  std::map<std::string, Value*> registers_;
  std::map<std::string, BasicBlock*> labels_;
  PtxForm form_;  ///< Of the statement that is being translated.
  bool is_address_shared_ = false;
};

}  // namespace

Function* translate(const InlineAsm& statement, Module& module, DeviceLibrary& library) {
  Function* function = Function::Create(statement.getFunctionType(), GlobalValue::InternalLinkage,
                                        "inline_ptx", module);
  function->setConvergent();
  function->setDoesNotThrow();
  try {
    Translator(*function, library).translate(statement);
  } catch (const Unknown& unknown) {
    function->deleteBody();
    function->setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
    stop(builder, abi::Stop::unsupported, why_unsupported(unknown.name, true));
    builder.CreateUnreachable();
  }
  return function;
}

}  // namespace gpushim::nvcc
