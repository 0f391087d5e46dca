// Constants with the layout of the structures of shim/cpu/kernels/abi.hpp.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <stdexcept>

namespace gpushim::nvcc {

class Records {
 public:
  explicit Records(llvm::Module& module) : module_(module) {}

  [[nodiscard]] llvm::Constant* word(std::uint32_t value) const { return number(32, value); }
  [[nodiscard]] llvm::Constant* size(std::uint64_t value) const { return number(64, value); }
  [[nodiscard]] llvm::Constant* null() const {
    return llvm::Constant::getNullValue(llvm::PointerType::getUnqual(module_.getContext()));
  }

  /// The fields must be in the order of `Record`'s.
  template <typename Record>
  [[nodiscard]] llvm::Constant* record(llvm::ArrayRef<llvm::Constant*> fields) const {
    llvm::Constant* value = llvm::ConstantStruct::getAnon(module_.getContext(), fields);
    if (module_.getDataLayout().getTypeAllocSize(value->getType()) != sizeof(Record))
      throw std::logic_error("a record does not fit the back end's structure");
    return value;
  }

  /// The address of the items. Other parts of the object see it if it has a name.
  [[nodiscard]] llvm::Constant* array(llvm::ArrayRef<llvm::Constant*> items,
                                      const std::string& name = "") const {
    if (items.empty()) return null();
    return address_of(
        llvm::ConstantArray::get(llvm::ArrayType::get(items[0]->getType(), items.size()), items),
        name);
  }

  [[nodiscard]] llvm::Constant* text(llvm::StringRef value) const {
    return address_of(llvm::ConstantDataArray::getString(module_.getContext(), value), "");
  }

 private:
  [[nodiscard]] llvm::Constant* number(unsigned bits, std::uint64_t value) const {
    return llvm::ConstantInt::get(llvm::Type::getIntNTy(module_.getContext(), bits), value);
  }

  [[nodiscard]] llvm::Constant* address_of(llvm::Constant* value, const std::string& name) const {
    const auto linkage =
        name.empty() ? llvm::GlobalValue::PrivateLinkage : llvm::GlobalValue::ExternalLinkage;
    return new llvm::GlobalVariable(module_, value->getType(), true, linkage, value, name);
  }

  llvm::Module& module_;
};

}  // namespace gpushim::nvcc
