#include "tools/nvcc/retarget/ptx_text.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>

namespace gpushim::nvcc {
namespace {

using namespace llvm;

bool has_word(StringRef words, StringRef word) { return is_contained(split(words, ' '), word); }

std::string without_comments(StringRef text) {
  std::string code;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text = text.split('\n').second;
    } else if (text.starts_with("/*")) {
      text = text.split("*/").second;
    } else {
      // LLVM doubles a dollar that is not an operand's.
      if (text.starts_with("$$")) text = text.drop_front();
      code += text.front();
      text = text.drop_front();
    }
  }
  return code;
}

/// Takes the word at the start of the text.
StringRef take_word(StringRef& text) {
  const StringRef word =
      text.take_while([](char c) { return isAlnum(c) || StringRef("_.:%$!").contains(c); });
  text = text.drop_front(word.size()).ltrim();
  return word;
}

std::vector<std::string> operands_of(StringRef text) {
  std::vector<std::string> operands;
  int depth = 0;
  for (const char letter : text) {
    if (isSpace(letter)) continue;
    if (operands.empty()) operands.emplace_back();
    depth += (letter == '{' || letter == '[' ? 1 : 0) - (letter == '}' || letter == ']' ? 1 : 0);
    if (letter == ',' && depth == 0) {
      operands.emplace_back();
    } else {
      operands.back() += letter;
    }
  }
  return operands;
}

}  // namespace

std::vector<PtxStatement> ptx_statements(StringRef text) {
  const std::string code = without_comments(text);
  std::vector<PtxStatement> statements;
  for (StringRef rest : split(code, ';')) {
    // Braces between statements only limit where a name is known.
    while (!(rest = rest.ltrim("{} \t\r\n")).empty()) {
      PtxStatement& statement = statements.emplace_back();
      if (rest.consume_front("@")) statement.guard = take_word(rest);
      const StringRef word = take_word(rest);
      if (word.ends_with(":") || rest.consume_front(":")) {
        statement.label = word.rtrim(':');
        continue;
      }
      statement.mnemonic = word.starts_with(".reg") ? ".reg" : word;
      while (rest.starts_with(".")) {
        const StringRef suffix = take_word(rest);
        if (statement.mnemonic != ".reg") statement.mnemonic += suffix;
      }
      statement.operands = operands_of(rest);
      break;
    }
  }
  return statements;
}

std::optional<PtxForm> ptx_form(StringRef mnemonic, StringRef understood) {
  PtxForm form;
  for (const StringRef qualified : drop_begin(split(mnemonic, '.'))) {
    // What follows `::` is a cache's policy, or a scope that here is always the block.
    const StringRef suffix = qualified.split("::").first;
    const auto* type = std::ranges::find(ptx::type_names, std::string_view(suffix));
    if (type != ptx::type_names.end()) {
      form.source = static_cast<ptx::Type>(type - ptx::type_names.begin());
      if (form.type == ptx::Type::none) form.type = form.source;
    } else if (has_word(understood, suffix)) {
      form.modifiers |= ptx::modifier_bit(suffix);
    } else if (!has_word(ptx::idle_modifiers, suffix) || qualified == "L2::cache_hint") {
      return std::nullopt;
    }
    form.is_shared |= suffix == "shared";
    form.is_ordered |= has_word("volatile relaxed acquire release cg cv", suffix);
  }
  return form;
}

std::optional<std::uint64_t> ptx_literal(StringRef text, ptx::Type type) {
  std::uint64_t bits = 0;
  if (text.consume_front_insensitive("0f") || text.consume_front_insensitive("0d"))
    return text.getAsInteger(16, bits) ? std::nullopt : std::optional(bits);
  if (double real = 0; (type == ptx::Type::f32 || type == ptx::Type::f64) &&
                       !text.starts_with("0x") && !text.getAsDouble(real)) {
    return type == ptx::Type::f64 ? std::bit_cast<std::uint64_t>(real)
                                  : std::bit_cast<std::uint32_t>(static_cast<float>(real));
  }
  const bool is_negative = text.consume_front("-");
  if (text.rtrim("uU").getAsInteger(0, bits)) return std::nullopt;
  return is_negative ? 0 - bits : bits;
}

}  // namespace gpushim::nvcc
