#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gpushim::loader {

/// A dotted number of up to five fields. An empty one is unknown, and orders before all others.
class Version {
 public:
  constexpr Version() = default;
  constexpr Version(std::initializer_list<std::uint32_t> fields) {
    for (const auto field : fields) fields_[size_++] = field;
  }

  /// The version that `text` starts with: 7.3.0.29 for "7.3.0.29-1+cuda9.0".
  static constexpr Version leading(std::string_view text) {
    Version version;
    for (std::size_t at = 0; version.size_ < capacity; ++at) {
      std::uint32_t value = 0;
      std::uint8_t digits = 0;
      for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at) {
        if (++digits > 9) return {};
        value = value * 10 + static_cast<std::uint32_t>(text[at] - '0');
      }
      if (digits == 0) break;
      version.digits_[version.size_] = digits;
      version.fields_[version.size_++] = value;
      if (at == text.size() || text[at] != '.') break;
    }
    return version;
  }
  /// Nothing unless all of `text` is a version.
  static std::optional<Version> parse(std::string_view text);
  /// For a number that is written without its dot: 12.4 for the 124 of cu124, 8.6 for sm_86.
  static constexpr Version undotted(std::uint32_t digits) { return {digits / 10, digits % 10}; }
  /// The first version anywhere in `text`.
  static Version first_in(std::string_view text);

  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  /// A field that is not there reads as 0.
  constexpr std::uint32_t operator[](std::size_t index) const { return fields_[index]; }
  [[nodiscard]] Version first(std::size_t count) const;
  /// As it was written: a driver's 450.80.02 keeps its zero.
  [[nodiscard]] std::string str() const;

  /// These two compare only the fields that both sides have: 8 is not known to be older than 8.2.
  [[nodiscard]] bool older_than(const Version& other) const;
  [[nodiscard]] bool agrees_with(const Version& other) const;

  constexpr std::strong_ordering operator<=>(const Version& other) const {
    const auto order = fields_ <=> other.fields_;
    return std::is_neq(order) ? order : size_ <=> other.size_;
  }
  constexpr bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  static constexpr std::size_t capacity = 5;
  std::array<std::uint32_t, capacity> fields_{};
  std::array<std::uint8_t, capacity> digits_{};
  std::uint8_t size_ = 0;
};

}  // namespace gpushim::loader
