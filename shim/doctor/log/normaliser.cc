#include "shim/doctor/log/normaliser.hpp"

#include <utf8.h>

#include <algorithm>
#include <utility>

#include "loader/text/strings.hpp"
#include "loader/text/unicode.hpp"

namespace gpushim::doctor::logs {
namespace {

constexpr std::string_view date = "20##-##-##";

constexpr bool is_quote(char c) { return c == '\'' || c == '"' || c == '`'; }

/// `>` and `*` are what mail and Markdown put into a pasted message.
constexpr bool is_kept(char c) {
  return c > ' ' && c <= '~' && !is_quote(c) && c != '>' && c != '*';
}

/// The ASCII character that does the same job; 0 for a letter.
constexpr char ascii_for(char32_t code) {
  constexpr char32_t first_wide = 0xFF01, last_wide = 0xFF5E;
  if (code >= first_wide && code <= last_wide) return static_cast<char>(code - first_wide + '!');
  if (code >= U'‐' && code <= U'―') return '-';
  if (code >= U'‘' && code <= U'‛') return '\'';
  if (code >= U'“' && code <= U'‟') return '"';
  if (code == U'«' || code == U'»' || code == U'「' || code == U'」') return '"';
  if (code == U'。') return '.';
  if (code == U'、') return ',';
  // Controls and signs; punctuation, arrows and frames; private use and emoji.
  const bool is_symbol = code < 0xC0 || (code >= 0x2000 && code < 0x3040) || code >= 0xE000;
  return is_symbol ? ' ' : '\0';
}

bool ends_with_date(std::string_view text) {
  if (text.size() < date.size() || text[text.size() - 3] != '-') return false;
  return std::ranges::equal(text.substr(text.size() - date.size()), date, [](char c, char wanted) {
    return wanted == '#' ? loader::is_digit(c) : c == wanted;
  });
}

}  // namespace

void Normaliser::feed(std::string_view text) {
  for (auto next = text.begin(); next != text.end();) {
    // Nearly every character is one that is simply kept.
    if (loader::is_letter(*next) && escape_ == Escape::outside) {
      append(loader::lower(*next), *next);
      previous_ = *next++;
    } else if (static_cast<unsigned char>(*next) < 0x80) {
      take_ascii(*next++);
    } else {
      const auto start = next;
      const auto code = utf8::unchecked::next(next);
      take_other(code, {start, next});
    }
  }
}

void Normaliser::take_ascii(char c) {
  if ((c == '\x1b' || escape_ != Escape::outside) && is_part_of_escape(c)) return;
  if (is_kept(c)) {
    keep(loader::lower(c), c);
  } else if (c == '\n' || c == '\r') {
    gap_ = Gap::line;
  } else if (is_quote(c) && c == previous_ && text_.ends_with('=')) {
    keep(empty_value, c);
  } else {
    drop(c > ' ' && c <= '~' ? c : ' ');
  }
  previous_ = c;
}

void Normaliser::take_other(char32_t code, std::string_view written) {
  if (const char same = ascii_for(code); same != '\0') return take_ascii(same);
  const auto folded = written.size() == 2 ? loader::fold_case(written) : std::string();
  for (std::size_t at = 0; at < written.size(); ++at) {
    keep(folded.size() == written.size() ? folded[at] : written[at], written[at]);
    previous_ = written[at];
  }
}

void Normaliser::drop_first(std::size_t count) {
  text_.erase(0, count);
  letters_.erase(letters_.begin(), letters_.begin() + static_cast<std::ptrdiff_t>(count));
}

bool Normaliser::is_part_of_escape(char c) {
  const auto state = std::exchange(escape_, Escape::outside);
  if (c == '\x1b') {
    escape_ = Escape::begun;
  } else if (state == Escape::begun ? c == '['
                                    : state == Escape::parameters && c >= '0' && c <= '?') {
    escape_ = Escape::parameters;
  }
  return escape_ != Escape::outside || (state == Escape::parameters && loader::is_letter(c));
}

void Normaliser::drop(char c) {
  gap_ = std::max(gap_, Gap::space);
  if (gap_ == Gap::line || letters_.empty() || (c == ' ' && previous_ == ' ')) return;
  auto& dropped = letters_.back().dropped;
  const auto free = std::ranges::find(dropped, '\0');
  if (free != dropped.end()) *free = c;
}

inline void Normaliser::append(char folded, char written) {
  text_ += folded;
  letters_.push_back(
      {written, std::exchange(gap_, Gap::none), is_quote(previous_) ? previous_ : '\0'});
}

void Normaliser::keep(char folded, char written) {
  append(folded, written);
  if (!ends_with_date(text_)) return;
  // Left in, its digits would lengthen the version that ends the record before.
  text_.resize(text_.size() - date.size() + 1);
  letters_.resize(text_.size());
  text_.back() = record_start;
  letters_.back() = {' ', Gap::line};
}

std::string without_gaps(std::string_view words) {
  Normaliser normaliser;
  normaliser.feed(words);
  return std::string(normaliser.window().text);
}

}  // namespace gpushim::doctor::logs
