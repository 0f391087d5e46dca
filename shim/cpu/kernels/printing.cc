#include "shim/cpu/kernels/printing.hpp"

#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

namespace gpushim::cpu::kernels {
namespace {

struct Arguments {
  const char* packed;
  std::size_t offset = 0;
  int count = 0;

  template <typename T>
  T next() {
    offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    T value{};
    if (packed != nullptr) std::memcpy(static_cast<void*>(&value), packed + offset, sizeof(T));
    offset += sizeof(T);
    ++count;
    return value;
  }
};

void append(std::string& text, const std::string& conversion, auto value) {
  const int size = std::snprintf(nullptr, 0, conversion.c_str(), value);
  if (size <= 0) return;
  const std::size_t start = text.size();
  text.resize(start + static_cast<std::size_t>(size));
  std::snprintf(&text[start], static_cast<std::size_t>(size) + 1, conversion.c_str(), value);
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Formats the conversion that starts at `percent`, and gives the place after it.
const char* convert(std::string& text, const char* percent, Arguments& arguments) {
  std::string conversion = "%";
  const char* next = percent + 1;
  for (; is_among(*next, "#0- +.123456789*"); ++next)
    conversion += *next == '*' ? std::to_string(arguments.next<int>()) : std::string(1, *next);
  const char* length = next;
  while (is_among(*next, "hlLjzt")) ++next;
  const char type = *next;
  if (is_among(type, "diouxX")) {
    if (next != length && *length != 'h') {
      append(text, conversion + "ll" + type, arguments.next<long long>());
    } else {
      append(text, conversion.append(length, next) + type, arguments.next<int>());
    }
  } else if (is_among(type, "aAeEfFgG")) {
    append(text, conversion + type, arguments.next<double>());
  } else if (type == 'c') {
    append(text, conversion + type, arguments.next<int>());
  } else if (type == 's' || type == 'p') {
    append(text, conversion + type, arguments.next<const char*>());
  } else if (type == '%') {
    text += '%';
  } else {
    text.append(percent, next);
    return next;
  }
  return next + 1;
}

}  // namespace

int print(const char* format, const char* packed_arguments) noexcept try {
  if (format == nullptr) return -1;
  Arguments arguments{packed_arguments};
  std::string text;
  while (*format != '\0') {
    if (*format == '%') {
      format = convert(text, format, arguments);
    } else {
      text += *format++;
    }
  }
  // One write, so that the lines of different blocks do not mix.
  std::fwrite(text.data(), 1, text.size(), stdout);
  return arguments.count;
} catch (const std::exception&) {
  return -2;
}

}  // namespace gpushim::cpu::kernels
