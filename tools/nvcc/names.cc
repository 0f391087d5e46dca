#include "tools/nvcc/names.hpp"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

namespace gpushim::nvcc {
namespace {

using Texts = std::vector<std::string>;
constexpr auto nowhere = std::string::npos;
constexpr std::string_view captures_start = " {captures ";

/// The items of the list that opens at `open`, which is moved past its end.
Texts items_at(const std::string& text, std::size_t& open) {
  Texts items(1);
  int depth = 1;
  while (++open < text.size()) {
    const char letter = text[open];
    if (std::string_view("<([{").find(letter) != nowhere) ++depth;
    if (std::string_view(">)]}").find(letter) != nowhere && --depth == 0) break;
    if (letter == ',' && depth == 1) {
      items.emplace_back();
    } else if (letter != ' ' || !items.back().empty()) {
      items.back() += letter;
    }
  }
  ++open;
  return items;
}

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != nowhere;) text.erase(at, part.size());
}

std::string worded(const std::string& function, unsigned number,
                   std::span<const std::string> captured_types) {
  std::string captures;
  for (const auto& type : captured_types) captures += (captures.empty() ? "" : ", ") + type;
  return "{lambda " + std::to_string(number) + " of " + function + std::string(captures_start) +
         captures + "}}";
}

/// nvcc gives the host a stand-in for each lambda, whose template arguments describe it:
///   __nv_dl_wrapper_t<TAG, CAPTURES...>
///   __nv_hdl_wrapper_t<bool, bool, bool, TAG, SIGNATURE, CAPTURES...>
/// and TAG has the function's address second, and the lambda's number last.
void reword_wrappers(std::string& name) {
  // From the end, so that one inside another is done first.
  for (std::size_t at = name.size(); at > 0 && (at = name.rfind("__nv_", at - 1)) != nowhere;) {
    const std::string_view rest = std::string_view(name).substr(at);
    const bool is_for_both = rest.starts_with("__nv_hdl_wrapper_t<");
    if (!is_for_both && !rest.starts_with("__nv_dl_wrapper_t<")) continue;
    std::size_t end = name.find('<', at);
    const Texts arguments = items_at(name, end);
    const std::size_t tag_place = is_for_both ? 3 : 0, captures_place = is_for_both ? 5 : 1;
    if (arguments.size() < captures_place) continue;
    std::size_t open = arguments[tag_place].find('<');
    const Texts tag = open == nowhere ? Texts() : items_at(arguments[tag_place], open);
    if (tag.size() < 3 || !tag[1].starts_with('&')) continue;
    const auto number = static_cast<unsigned>(std::strtoul(tag.back().c_str(), nullptr, 10));
    name.replace(at, end - at,
                 worded(tag[1].substr(1), number, std::span(arguments).subspan(captures_place)));
  }
}

/// One closure's name may hold another's, so the longest goes first.
void reword_closures(std::string& name, const std::vector<Lambda>& lambdas) {
  for (;;) {
    const Lambda* longest = nullptr;
    for (const Lambda& lambda : lambdas) {
      const bool is_longer = longest == nullptr || lambda.closure.size() > longest->closure.size();
      if (is_longer && name.find(lambda.closure) != nowhere) longest = &lambda;
    }
    if (longest == nullptr) return;
    name.replace(name.find(longest->closure), longest->closure.size(),
                 worded(longest->function, longest->number, longest->captured_types));
  }
}

/// With relocatable code, clang ends the names of a file's own kernels and variables with a hash.
std::string without_hash(std::string_view symbol) {
  return std::string(
      symbol.substr(0, std::min(symbol.find("__intern__"), symbol.find("__static__"))));
}

std::string taken(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return owner ? owner.get() : "";
}

/// Without parameters if LLVM cannot read them, as happens with GCC's forms of `std::enable_if`.
KernelName demangled_parts(const std::string& symbol) {
  llvm::ItaniumPartialDemangler parts;
  if (!symbol.starts_with("_Z")) return {symbol, ""};
  if (!parts.partialDemangle(symbol.c_str()) && parts.isFunction()) {
    return {taken(parts.getFunctionName(nullptr, nullptr)),
            taken(parts.getFunctionParameters(nullptr, nullptr))};
  }
  for (std::size_t end = 0; (end = symbol.find('E', end + 1)) != nowhere;) {
    if (auto name = taken(llvm::itaniumDemangle(symbol.substr(0, end + 1))); !name.empty())
      return {name, ""};
  }
  return {symbol, ""};
}

}  // namespace

std::string readable(std::string_view symbol) {
  const std::string plain = without_hash(symbol);
  return plain.starts_with("_Z") ? llvm::demangle(plain) : plain;
}

KernelName kernel_name(std::string_view symbol, const std::vector<Lambda>& lambdas) {
  KernelName result = demangled_parts(without_hash(symbol));
  for (std::string* text : {&result.name, &result.parameters}) {
    // Where nvcc registers a file's own names, it puts them in a namespace.
    for (std::size_t at = 0;
         (at = text->find("_INTERNAL_")) != nowhere && text->find("::", at) != nowhere;)
      text->erase(at, text->find("::", at) + 2 - at);
    reword_wrappers(*text);
    reword_closures(*text, lambdas);
    // A capture's constness is no part of the layout, and the compilers differ on it.
    for (std::size_t at = 0; (at = text->find(captures_start, at)) != nowhere; ++at) {
      std::size_t end = at + 1;
      items_at(*text, end);
      std::string captures = text->substr(at, end - at);
      erase_all(captures, " const");
      text->replace(at, end - at, captures);
    }
  }
  return result;
}

std::string without_captures(std::string name) {
  for (std::size_t at = 0; (at = name.find(captures_start)) != nowhere;) {
    std::size_t end = at + 1;
    items_at(name, end);
    name.erase(at, end - at);
  }
  return name;
}

}  // namespace gpushim::nvcc
