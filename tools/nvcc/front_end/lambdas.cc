#include "tools/nvcc/front_end/lambdas.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/SourceManager.h>

#include <algorithm>
#include <set>

namespace gpushim::nvcc {
namespace {

using namespace clang;

/// clang adds both attributes by itself to a lambda that has neither.
template <typename Attribute>
bool is_marked(const FunctionDecl& function) {
  return llvm::any_of(function.specific_attrs<Attribute>(),
                      [](const Attribute* attribute) { return !attribute->isImplicit(); });
}

/// The function of the host in which nvcc counts the lambda. Null unless the lambda is extended.
const FunctionDecl* enclosing_function(const CXXRecordDecl& closure) {
  const CXXMethodDecl* body = closure.isLambda() ? closure.getLambdaCallOperator() : nullptr;
  if (body == nullptr || !is_marked<CUDADeviceAttr>(*body)) return nullptr;
  const auto* function = dyn_cast<FunctionDecl>(closure.getDeclContext());
  for (; function != nullptr && isLambdaCallOperator(function);
       function = dyn_cast<FunctionDecl>(function->getParent()->getParent())) {
    if (is_marked<CUDADeviceAttr>(*function)) return nullptr;
  }
  if (function == nullptr || function->hasAttr<CUDAGlobalAttr>()) return nullptr;
  return is_marked<CUDADeviceAttr>(*function) && !is_marked<CUDAHostAttr>(*function) ? nullptr
                                                                                     : function;
}

/// Calls `visit` for each part of a statement that is written in it, and can be evaluated.
void walk(const Stmt* statement, const auto& visit) {
  if (statement == nullptr || isa<UnaryExprOrTypeTraitExpr>(statement)) return;
  visit(*statement);
  if (const auto* lambda = dyn_cast<LambdaExpr>(statement)) {
    for (const auto& [capture, value] : llvm::zip(lambda->captures(), lambda->capture_inits())) {
      if (capture.isExplicit()) walk(value, visit);
    }
    return walk(lambda->getBody(), visit);
  }
  for (const Stmt* part : statement->children()) walk(part, visit);
}

struct Capture {
  const ValueDecl* variable;  ///< Null for `this`.
  const FieldDecl* field;     ///< Null for a constant that clang does not capture.
  SourceLocation first_use;

  [[nodiscard]] QualType type() const {
    return field != nullptr ? field->getType() : variable->getType().getNonReferenceType();
  }
};

/// In the order of nvcc's closure.
std::vector<Capture> captures_of(const CXXRecordDecl& closure) {
  std::vector<Capture> captures;
  std::ptrdiff_t listed = 0;
  for (const auto& [capture, field] : llvm::zip(closure.captures(), closure.fields())) {
    captures.push_back({capture.capturesVariable() ? capture.getCapturedVar() : nullptr, field,
                        capture.getLocation()});
    listed += capture.isExplicit() ? 1 : 0;
  }
  if (closure.getLambdaCaptureDefault() != LCD_ByCopy) return captures;

  const SourceManager& files = closure.getASTContext().getSourceManager();
  const auto is_earlier = [&](SourceLocation a, SourceLocation b) {
    return a.isValid() && b.isValid() && files.isBeforeInTranslationUnit(a, b);
  };
  const CXXMethodDecl* body = closure.getLambdaCallOperator();
  std::set<const ValueDecl*> seen;
  walk(body->getBody(), [&](const Stmt& part) {
    const auto* use = dyn_cast<DeclRefExpr>(&part);
    const auto* variable = use != nullptr ? dyn_cast<VarDecl>(use->getDecl()) : nullptr;
    const bool is_outer_local = variable != nullptr && variable->hasLocalStorage() &&
                                !body->Encloses(variable->getDeclContext()) &&
                                use->isNonOdrUse() != NOUR_Unevaluated;
    if (!is_outer_local && !isa<CXXThisExpr>(part)) return;
    auto known = std::ranges::find(captures, variable, &Capture::variable);
    if (known == captures.end() && variable == nullptr) return;
    if (known == captures.end()) known = captures.insert(known, {variable, nullptr, {}});
    if (seen.insert(variable).second || is_earlier(part.getBeginLoc(), known->first_use))
      known->first_use = part.getBeginLoc();
  });
  std::stable_sort(
      captures.begin() + listed, captures.end(),
      [&](const Capture& a, const Capture& b) { return is_earlier(a.first_use, b.first_use); });
  return captures;
}

bool ends_with_pointer(const CXXRecordDecl& closure) {
  return is_marked<CUDAHostAttr>(*closure.getLambdaCallOperator()) &&
         !closure.isCapturelessLambda();
}

/// nvcc counts in a template's text, even in the branches that `if constexpr` drops.
unsigned number_in(const FunctionDecl& function, const CXXRecordDecl& closure) {
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  const SourceManager& files = function.getASTContext().getSourceManager();
  std::set<SourceLocation> earlier;
  walk((pattern != nullptr ? pattern : &function)->getBody(), [&](const Stmt& part) {
    const auto* lambda = dyn_cast<LambdaExpr>(&part);
    if (lambda == nullptr || enclosing_function(*lambda->getLambdaClass()) == nullptr) return;
    const SourceLocation place = lambda->getLambdaClass()->getLocation();
    if (files.isBeforeInTranslationUnit(place, closure.getLocation())) earlier.insert(place);
  });
  return static_cast<unsigned>(earlier.size()) + 1;
}

std::string name_of(MangleContext& mangler, QualType type) {
  std::string symbol;
  llvm::raw_string_ostream stream(symbol);
  mangler.mangleCXXRTTIName(type.getCanonicalType(), stream);
  return llvm::StringRef(readable(symbol)).split("typeinfo name for ").second.str();
}

std::string name_of(MangleContext& mangler, const FunctionDecl& function) {
  if (!mangler.shouldMangleDeclName(&function)) return function.getNameAsString();
  std::string symbol;
  llvm::raw_string_ostream stream(symbol);
  mangler.mangleName(GlobalDecl(&function), stream);
  return readable(symbol);
}

}  // namespace

void ExtendedLambdas::CompletedTagDefinition(const TagDecl* definition) {
  const auto* closure = dyn_cast<CXXRecordDecl>(definition);
  if (closure == nullptr || closure->isDependentContext()) return;
  const FunctionDecl* function = enclosing_function(*closure);
  if (function == nullptr || isa<CXXConstructorDecl, CXXDestructorDecl>(function)) return;
  closures_.push_back(closure);
  if (!closure->field_empty() || (!ends_with_pointer(*closure) && captures_of(*closure).empty()))
    return;

  // nvcc's closure is not empty, so as a base class it takes room. clang remembers that a class has
  // had a field, and its other code needs a closure's fields to match the captures.
  auto* record = const_cast<CXXRecordDecl*>(closure);
  ASTContext& context = record->getASTContext();
  auto* field = FieldDecl::Create(context, record, {}, {}, nullptr, context.VoidPtrTy, nullptr,
                                  nullptr, false, ICIS_NoInit);
  field->setAccess(AS_private);
  record->addHiddenDecl(field);
  record->removeDecl(field);
}

bool ExtendedLambdas::layoutRecordType(
    const RecordDecl* record, std::uint64_t& size, std::uint64_t& alignment,
    llvm::DenseMap<const FieldDecl*, std::uint64_t>& offsets,
    llvm::DenseMap<const CXXRecordDecl*, CharUnits>& /*bases*/,
    llvm::DenseMap<const CXXRecordDecl*, CharUnits>& /*virtual_bases*/) {
  if (!record->isLambda() || !llvm::is_contained(closures_, record)) return false;
  const auto& closure = cast<CXXRecordDecl>(*record);
  const ASTContext& context = closure.getASTContext();
  size = 0;
  alignment = context.getCharWidth();
  const auto place = [&](QualType type) {
    const TypeInfo info = context.getTypeInfo(type);
    const std::uint64_t offset = llvm::alignTo(size, info.Align);
    size = offset + info.Width;
    alignment = std::max<std::uint64_t>(alignment, info.Align);
    return offset;
  };
  for (const Capture& capture : captures_of(closure)) {
    const std::uint64_t offset = place(capture.type());
    if (capture.field != nullptr) offsets[capture.field] = offset;
  }
  if (ends_with_pointer(closure)) place(context.VoidPtrTy);
  size = llvm::alignTo(size, alignment);
  return size != 0;
}

std::vector<Lambda> ExtendedLambdas::describe(ASTContext& context) const {
  const std::unique_ptr<MangleContext> mangler(context.createMangleContext());
  std::vector<Lambda> lambdas;
  for (const CXXRecordDecl* closure : closures_) {
    const FunctionDecl& function = *enclosing_function(*closure);
    Lambda lambda{name_of(*mangler, context.getCanonicalTagType(closure)),
                  name_of(*mangler, function),
                  number_in(function, *closure),
                  {}};
    for (const Capture& capture : captures_of(*closure))
      lambda.captured_types.push_back(name_of(*mangler, capture.type()));
    if (!lambda.closure.empty()) lambdas.push_back(std::move(lambda));
  }
  return lambdas;
}

}  // namespace gpushim::nvcc
