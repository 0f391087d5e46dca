// Turns UTF-8, as it arrives, into the text that messages are matched against.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shim/doctor/log/excerpt.hpp"

namespace gpushim::doctor::logs {

/// Keeps the letters of every script and ASCII's punctuation. Takes out white space, quotes,
/// colours, and the symbols that frame a message.
class Normaliser {
 public:
  /// `text` is of whole characters.
  void feed(std::string_view text);
  /// Valid until the next change. Later input may still alter its last ten characters.
  [[nodiscard]] Excerpt window() const { return {text_, letters_}; }
  void drop_first(std::size_t count);

 private:
  enum class Escape : std::uint8_t { outside, begun, parameters };

  bool is_part_of_escape(char c);
  void take_ascii(char c);
  void take_other(char32_t code, std::string_view written);
  void append(char folded, char written);
  /// As `append`, and turns a date that the character ends into `record_start`.
  void keep(char folded, char written);
  void drop(char c);

  std::string text_;
  std::vector<Letter> letters_;
  Gap gap_ = Gap::none;
  Escape escape_ = Escape::outside;
  char previous_ = 0;
};

/// `words` as the text of an `Excerpt` has them.
std::string without_gaps(std::string_view words);

}  // namespace gpushim::doctor::logs
