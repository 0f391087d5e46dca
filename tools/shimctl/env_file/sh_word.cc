#include "tools/shimctl/env_file/sh_word.hpp"

#include <charconv>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "tools/shimctl/env_file/lines.hpp"

namespace gpushim::shimctl::env_file {
namespace {

using namespace loader;

constexpr int deepest_nesting = 16;

/// Whether what follows a { makes several words in bash, as in {a,b} and {1..3}.
bool starts_brace_list(std::string_view rest) {
  const auto inside = until(rest, "{} \n");
  return contains(inside, ",") || contains(inside, "..");
}

/// Whether the name that follows a $ goes on in the next line.
bool is_split_by_line_end(std::string_view rest) {
  const bool has_name = !take_name(rest).empty();
  if (!take(rest, "\\\n")) return false;
  return !has_name || starts_with_one_of(rest, "\\0123456789") || !take_name(rest).empty();
}

class WordReader {
 public:
  WordReader(std::string_view& rest, Variables& variables, std::string_view assigned)
      : rest_(rest), variables_(variables), assigned_(assigned) {}

  std::string read() && {
    unquoted(word_ends);
    return std::move(value_);
  }

 private:
  char next(std::string_view unclosed) {
    if (rest_.empty()) throw Refusal(text("its {} is never closed", unclosed));
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  void insert(std::string_view name) {
    if (is_used_) value_ += variables_.use(name, assigned_);
  }

  void unquoted(std::string_view ends) {
    for (bool starts_entry = true; !rest_.empty() && !starts_with_one_of(rest_, ends);) {
      if (take(rest_, "\\\n")) continue;
      const char c = next("word");
      if (c == '\'') {
        for (char quoted = next("'"); quoted != '\''; quoted = next("'")) value_ += quoted;
      } else if (c == '"') {
        double_quoted('"');
      } else if (c == '\\') {
        if (variables_.os == Os::windows && !starts_with_one_of(rest_, " '\"\\$()"))
          throw Refusal("sh would drop the backslashes of this path; put it in single quotes");
        if (!rest_.empty()) value_ += next("word");
      } else if (c == '$' && take(rest_, "'")) {
        escaped_string();
      } else if (c == '$' && rest_.starts_with('"')) {
        throw Refusal("shells differ on $\"...\"; remove the $");
      } else if (c == '~' && starts_entry) {
        if (!rest_.empty() && !starts_with_one_of(rest_, "/:") && !starts_with_one_of(rest_, ends))
          throw Refusal("only the shell can say which folder its ~ is; write the path in full");
        insert("HOME");
      } else if (c == '{' && starts_brace_list(rest_)) {
        throw Refusal("shells differ on {a,b}; put it in quotes, or write each path in full");
      } else {
        expand_or_keep(c, false);
      }
      starts_entry = c == ':';
    }
  }

  /// `end` is the closing quote, or the brace that ends a word of ${...} within the quotes.
  void double_quoted(char end) {
    const std::string_view opener = end == '"' ? "\"" : "${";
    for (char c = next(opener); c != end; c = next(opener)) {
      if (c == '"') {
        double_quoted('"');
      } else if (c == '\\' && (starts_with_one_of(rest_, "$`\"\\\n") || rest_.starts_with(end))) {
        if (!take(rest_, "\n")) value_ += next(opener);
      } else {
        expand_or_keep(c, true);
      }
    }
  }

  /// $'...', in which bash prints a value that has control characters.
  void escaped_string() {
    constexpr std::string_view letters = "abeEfnrtv\\'\"?", meanings = "\a\b\33\33\f\n\r\t\v\\'\"?";
    for (char c = next("$'"); c != '\''; c = next("$'")) {
      if (c != '\\') {
        value_ += c;
      } else if (starts_with_one_of(rest_, letters)) {
        value_ += meanings[letters.find(next("$'"))];
      } else {
        const bool is_hex = take(rest_, "x");
        const auto digits = rest_.substr(0, is_hex ? 2 : 3);
        unsigned char code = 0;
        const auto* end =
            std::from_chars(digits.data(), digits.data() + digits.size(), code, is_hex ? 16 : 8)
                .ptr;
        if (code == 0) throw Refusal("its $'...' has an escape that is not read here");
        rest_.remove_prefix(static_cast<std::size_t>(end - digits.data()));
        value_ += static_cast<char>(code);
      }
    }
  }

  void expand_or_keep(char c, bool is_quoted) {
    if (c == '`' || (c == '$' && starts_with_one_of(rest_, "([")))
      refuse_command("it takes a value from a command or a sum");
    if (c == '$' && is_split_by_line_end(rest_))
      throw Refusal("a \\ ends its line within a variable's name; join the two lines");
    if (c != '$') {
      value_ += c;
    } else if (take(rest_, "{")) {
      braced(is_quoted);
    } else if (const auto name = take_name(rest_); !name.empty()) {
      insert(name);
    } else if (starts_with_one_of(rest_, "0123456789@*#?-$!")) {
      throw Refusal(text("${} has a value only in a running shell", rest_.front()));
    } else {
      value_ += c;
    }
  }

  void braced(bool is_quoted) {
    const auto name = take_name(rest_);
    if (!name.empty() && take(rest_, "}")) return insert(name);
    const bool empty_is_unset = take(rest_, ":");
    if (name.empty() || !starts_with_one_of(rest_, "+-"))
      throw Refusal("of the forms of ${...}, only ${A}, ${A:+word} and ${A:-word} are read here");
    if (++depth_ > deepest_nesting)
      throw Refusal(text("${{...}} is nested past the limit of {}", deepest_nesting));
    const bool is_default = next("${") == '-';
    const auto* value = variables_.find(name);
    const bool is_set = value != nullptr && !(empty_is_unset && value->empty());
    if (is_default && is_set) insert(name);

    const bool was_used = is_used_;
    const auto size = value_.size();
    is_used_ = was_used && is_set != is_default;
    if (is_quoted) {
      double_quoted('}');
    } else {
      unquoted("}");
      next("${");
    }
    if (!is_used_) value_.resize(size);
    is_used_ = was_used;
    --depth_;
  }

  std::string_view& rest_;
  Variables& variables_;
  std::string_view assigned_;
  std::string value_;
  bool is_used_ = true;  ///< False within a word of ${...} that is passed over.
  int depth_ = 0;
};

}  // namespace

std::string take_word(std::string_view& rest, Variables& variables, std::string_view assigned) {
  return WordReader(rest, variables, assigned).read();
}

void refuse_command(std::string_view what) {
  throw Refusal(
      text("{}, and nothing is run here; run the file in its shell, and save what `env` "
           "then prints",
           what));
}

}  // namespace gpushim::shimctl::env_file
