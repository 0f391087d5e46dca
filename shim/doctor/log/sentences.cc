#include "shim/doctor/log/sentences.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "loader/text/strings.hpp"
#include "shim/doctor/log/normaliser.hpp"

namespace gpushim::doctor::logs {
namespace {

using namespace loader;

constexpr unsigned byte_of(char c) { return static_cast<unsigned char>(c); }
constexpr bool is_ascii(char c) { return byte_of(c) < 0x80; }
/// Chinese, Japanese and Korean take three bytes a character. Their words may start anywhere.
constexpr bool starts_ideograph(char c) { return byte_of(c) >= 0xE0; }
constexpr bool starts_letter(char c) {
  return is_letter(c) || (byte_of(c) >= 0xC0 && !starts_ideograph(c));
}

bool is_joined(Excerpt line, std::size_t at) {
  return at < line.text.size() && line.letters[at].gap == Gap::none;
}

/// The vocabulary by its words' first two bytes, the longest first.
class Dictionary {
 public:
  struct Entry {
    std::string word;
    char ending;
    Terms terms;
  };

  Dictionary() {
    for (const auto& [terms, list] : vocabulary()) {
      for (const auto written : words(list, "|")) {
        auto word = without_gaps(trim(written, "~#"));
        auto& bucket = buckets_[hash(word)];
        const char ending = starts_ideograph(word.front()) ? '~' : written.back();
        bucket.push_back({std::move(word), ending, terms});
      }
    }
    for (auto& bucket : buckets_)
      std::ranges::sort(bucket, std::greater{}, [](const Entry& e) { return e.word.size(); });
  }

  [[nodiscard]] const Entry* at_start_of(Excerpt rest) const {
    if (rest.text.size() < 2) return nullptr;
    for (const auto& entry : buckets_[hash(rest.text)]) {
      if (!rest.text.starts_with(entry.word)) continue;
      const auto end = entry.word.size();
      const char next = end < rest.text.size() ? rest.text[end] : ' ';
      if (entry.ending == '#'
              ? is_digit(next)
              : entry.ending == '~' || !is_joined(rest, end) || !starts_letter(next))
        return &entry;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t size = 1024;

  static std::size_t hash(std::string_view text) {
    return (byte_of(text[0]) * 31 + byte_of(text[1])) % size;
  }

  std::vector<std::vector<Entry>> buckets_{size};
};

/// The end of the run of ASCII with no gap that starts at `at`.
std::size_t end_of_run(Excerpt line, std::size_t at) {
  ++at;
  while (is_joined(line, at) && is_ascii(line.text[at])) ++at;
  return at;
}

/// Where the `.so` or `.dll` of a file's name is in a run.
std::size_t find_ending(std::string_view run) {
  for (auto dot = run.rfind('.'); dot != Excerpt::npos && dot > 0; dot = run.rfind('.', dot - 1)) {
    const auto rest = run.substr(dot);
    const std::size_t size = rest.starts_with(".so") ? 3 : rest.starts_with(".dll") ? 4 : 0;
    if (size > 0 && (size == rest.size() || !is_letter(rest[size]))) return dot;
  }
  return Excerpt::npos;
}

/// Whether a run is a place in a source file, as cuda_driver.cc:351 is. Its words say nothing.
bool is_source_location(std::string_view run) {
  for (auto dot = run.find('.'); dot != Excerpt::npos; dot = run.find('.', dot + 1)) {
    auto end = dot + 1;
    while (end < run.size() && is_letter(run[end])) ++end;
    const auto ending = run.substr(dot + 1, end - dot - 1);
    if (ending == "py" || ending == "cc") return true;
    if (!ending.empty() && ending.size() < 4 && end + 1 < run.size() && run[end] == ':' &&
        is_digit(run[end + 1]))
      return true;
  }
  return false;
}

/// cudaGetDevice, cuInit and nvmlInit_v2, but not cuDNN or cudaErrorUnknown.
bool is_function(Excerpt word) {
  for (const std::string_view prefix : {"cuda", "nvml", "cu"}) {
    const auto size = prefix.size();
    if (word.text.size() < size + 3 || !word.text.starts_with(prefix)) continue;
    const auto is_capital = [&](std::size_t at) {
      return word.letters[at].written != word.text[at];
    };
    return !is_capital(0) && is_capital(size) && !is_capital(size + 1);
  }
  return false;
}

class Splitter {
 public:
  explicit Splitter(Excerpt line) : line_(line) {}

  std::vector<Sentence> split() && {
    while (at_ < line_.text.size()) {
      if (!is_ascii(line_.text[at_])) {
        read_word();
      } else {
        read_run();
      }
    }
    end_sentence();
    return std::move(sentences_);
  }

 private:
  void read_run() {
    const auto end = end_of_run(line_, at_);
    const auto run = line_.text.substr(at_, end - at_);
    const auto last =
        std::find_if(run.rbegin(), run.rend(), [](char c) { return c == '/' || c == '\\'; });
    const auto slash = static_cast<std::size_t>(run.rend() - last) - 1;
    const bool is_path =
        slash != Excerpt::npos && (run.find_first_of("/\\") != slash || run[slash] == '\\');
    const bool has_dot = run.find('.') != Excerpt::npos;
    if (const auto ending = has_dot ? find_ending(run) : Excerpt::npos; ending != Excerpt::npos) {
      read_file(at_ + ending, end);
    } else if (has_dot && is_source_location(run)) {
      at_ = end;
      start_ = current_.tokens.empty() ? end : start_;
    } else if (is_path) {
      read_path(at_ + (run.starts_with("/dev/") ? 0 : slash + 1), end);
    }
    while (at_ < end) read_word();
    // A word that runs on past a gap, as "could not" does, leaves `at_` past `end`.
    if (at_ == end && contains(".!?", run.substr(run.size() - 1)) && !run.ends_with("..."))
      end_sentence();
  }

  void read_file(std::size_t ending, std::size_t end) {
    auto file = file_at(line_.first(ending), line_.from(ending));
    const auto terms = file.component != nullptr            ? term::library
                       : contains(lower(file.name), "cuda") ? term::cuda_file
                                                            : 0;
    add({terms, ending, end, place_++, std::move(file)});
    at_ = end;
  }

  /// Of a path's words only the last can matter, as that of /usr/local/cuda/bin/nvcc does.
  void read_path(std::size_t name, std::size_t end) {
    constexpr auto files = term::toolkit | term::compiler_part | term::driver;
    const auto* entry = dictionary().at_start_of(line_.first(end).from(name));
    if (entry != nullptr && (entry->terms & files) != 0) add({entry->terms, name, end, place_});
    ++place_;
    at_ = end;
  }

  void read_word() {
    const char first = line_.text[at_];
    if (is_digit(first)) return read_number();
    if (!starts_letter(first) && !starts_ideograph(first)) {
      ++at_;
      return;
    }
    const auto* entry = dictionary().at_start_of(line_.from(at_));
    const auto word_end = end_of_word(at_);
    auto token = is_ascii(first) ? name_at(word_end) : std::nullopt;
    if (entry != nullptr && (!token || at_ + entry->word.size() > token->end)) {
      const auto end = at_ + entry->word.size();
      token =
          Token{entry->terms, at_, starts_ideograph(first) ? end : end_of_word(end - 1), place_};
    }
    at_ = token ? token->end : word_end;
    // A word of Chinese has about two characters.
    if (token || !starts_ideograph(first) || at_ % 2 == 0) ++place_;
    if (token && !is_part_of_option(*token)) add(std::move(*token));
  }

  void read_number() {
    const auto rest = line_.from(at_);
    const auto end = at_ + rest.number_size();
    const bool is_alone = !is_joined(line_, end) || !is_letter(line_.text[end]);
    if (is_alone) add({rest.number().size() == 1 ? term::number : term::version, at_, end, place_});
    ++place_;
    at_ = is_alone ? end : end_of_word(end);
  }

  /// The library or function that the word at `at_` names.
  [[nodiscard]] std::optional<Token> name_at(std::size_t word_end) const {
    if (word_end - at_ < 4 || !contains("cnljt", line_.text.substr(at_, 1))) return std::nullopt;
    auto end = word_end;
    while (is_joined(line_, end) && (is_digit(line_.text[end]) || line_.text[end] == '_')) ++end;
    const auto word = line_.first(word_end).from(at_);
    const bool is_linker_flag = at_ > 0 && line_.text[at_ - 1] == '-' && word.text[0] == 'l' &&
                                (at_ == 1 || !is_joined(line_, at_ - 1));
    auto file = end > word_end ? library_in_word(line_.first(end).from(at_).str()) : File{};
    if (file.name.empty()) {
      end = word_end;
      file = library_in_word(is_linker_flag ? "lib" + word.from(1).str() : word.str());
    }
    if (file.name.empty())
      return is_function(word) ? std::optional(Token{term::function, at_, end, place_})
                               : std::nullopt;
    // A name that is handed to the linker, or to the system as it stands, is that of a file.
    const bool is_quoted = word.letters[0].opening_quote == '"' && word.str() == word.text;
    if (is_linker_flag || is_quoted) file.is_bare = false;
    if (is_linker_flag) file.name += ".so";
    return Token{term::library, at_, end, place_, std::move(file)};
  }

  /// As the "no" of --no-cuda and of no_cuda=False is.
  [[nodiscard]] bool is_part_of_option(const Token& token) const {
    return (token.terms & term::none) != 0 && is_joined(line_, token.end) &&
           is_ascii(line_.text[token.end - 1]);
  }

  [[nodiscard]] std::size_t end_of_word(std::size_t at) const {
    if (starts_ideograph(line_.text[at])) return std::min(at + 3, line_.text.size());
    const auto goes_on = [](char c) {
      return is_letter(c) || (!is_ascii(c) && !starts_ideograph(c));
    };
    ++at;
    while (is_joined(line_, at) && goes_on(line_.text[at])) ++at;
    return at;
  }

  void add(Token token) {
    if ((token.terms & term::contrast) != 0 && !is_advice_) return end_sentence();
    is_advice_ = is_advice_ || (token.terms & term::advice) != 0;
    if (!is_advice_ && token.terms != 0) current_.tokens.push_back(std::move(token));
  }

  void end_sentence() {
    if (!current_.tokens.empty()) {
      current_.words = line_.first(at_).from(start_);
      sentences_.push_back(std::exchange(current_, {}));
    }
    start_ = at_;
    is_advice_ = false;
  }

  static const Dictionary& dictionary() {
    static const Dictionary one;
    return one;
  }

  Excerpt line_;
  std::size_t at_ = 0, start_ = 0, place_ = 0;
  bool is_advice_ = false;
  Sentence current_;
  std::vector<Sentence> sentences_;
};

}  // namespace

std::vector<Sentence> sentences_of(Excerpt line) {
  auto sentences = Splitter(line).split();
  for (auto& sentence : sentences) apply_negations(sentence, line);
  return sentences;
}

}  // namespace gpushim::doctor::logs
