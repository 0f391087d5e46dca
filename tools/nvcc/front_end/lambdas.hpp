// Gives nvcc's extended lambdas the layout that they have in nvcc's host code, which fills them in.
//
// nvcc's closure differs from clang's in three ways. It captures the constants that the body names,
// whose values clang knows without. Its captures are in the order of the text. And if the lambda is
// also `__host__`, it ends with a pointer, unless its brackets are empty. nvcc's symbols list the
// captured types, so pairing (object/pairing.cc) finds out if this file has guessed wrong.
#pragma once

#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/ExternalASTSource.h>

#include <vector>

#include "tools/nvcc/names.hpp"

namespace gpushim::nvcc {

class ExtendedLambdas : public clang::ExternalASTSource, public clang::ASTMutationListener {
 public:
  void CompletedTagDefinition(const clang::TagDecl* definition) override;

  bool layoutRecordType(
      const clang::RecordDecl* record, std::uint64_t& size, std::uint64_t& alignment,
      llvm::DenseMap<const clang::FieldDecl*, std::uint64_t>& offsets,
      llvm::DenseMap<const clang::CXXRecordDecl*, clang::CharUnits>& bases,
      llvm::DenseMap<const clang::CXXRecordDecl*, clang::CharUnits>& virtual_bases) override;

  /// Once the whole file has been read.
  [[nodiscard]] std::vector<Lambda> describe(clang::ASTContext& context) const;

 private:
  std::vector<const clang::CXXRecordDecl*> closures_;
};

}  // namespace gpushim::nvcc
