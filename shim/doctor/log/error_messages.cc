// CUDA's and NVML's errors, by the names and texts that the table of them has.
#include <algorithm>
#include <string>
#include <vector>

#include "loader/text/strings.hpp"
#include "shim/doctor/log/messages.hpp"
#include "shim/doctor/log/normaliser.hpp"

namespace gpushim::doctor::logs {
namespace {

using loader::Reason;

struct Spelling {
  std::string marker;
  const ErrorCode* code;
  bool needs_source;  ///< It is a text such as "out of memory", which anybody may print.
};

const std::vector<Spelling>& spellings() {
  constexpr std::size_t longest_common_text = 24;
  static const auto all = [] {
    std::vector<Spelling> list;
    for (const auto& code : error_codes()) {
      for (const auto name : {code.name, code.other_name}) {
        if (!name.empty()) list.push_back({without_gaps(name), &code, false});
      }
      auto text = without_gaps(loader::trim(code.text, "."));
      const bool is_common =
          text.size() <= longest_common_text &&
          std::ranges::none_of(loader::words("cuda gpu ptx device system"),
                               [&](auto word) { return loader::contains(text, word); });
      list.push_back({std::move(text), &code, is_common});
    }
    return list;
  }();
  return all;
}

bool names_source(Excerpt before, const ErrorCode& code) {
  before = before.last_line().last(60);
  if (before.has("nvml")) return code.source == ErrorSource::nvml;
  // A folder or a source file may be named cuda too.
  before = before.from(before.text.find_last_of("/\\") + 1);
  return code.source != ErrorSource::nvml && (before.has("cuda") || before.has("cuinit"));
}

void read_error(const Match& match, Evidence& evidence) {
  for (const auto& [marker, code, needs_source] : spellings()) {
    if (match.from_marker.text.size() != marker.size() + match.after.text.size() ||
        !match.from_marker.text.starts_with(marker) ||
        (needs_source && !names_source(match.before, *code)))
      continue;
    // cudaErrorInvalidDevice also starts the name cudaErrorInvalidDeviceFunction.
    const bool goes_on = !match.after.text.empty() && match.after.letters[0].gap == Gap::none &&
                         loader::is_letter(match.after.text[0]);
    if (goes_on && marker.ends_with("invaliddevice")) continue;
    // A program that is older than an error calls it unknown, and gives its number.
    const auto number = match.after.text.starts_with('(') && code->number == 999
                            ? match.after.from(1).number()[0]
                            : 0;
    const auto* numbered = runtime_error(static_cast<int>(number));
    add_error(numbered != nullptr ? *numbered : *code, evidence);
  }
}

}  // namespace

void add_error(const ErrorCode& code, Evidence& evidence) {
  // For these, the rules have more to say than the table, from the rest of the text.
  if (!code.is_guess) {
    if (&code == driver_error(100)) return evidence.see(Sign::no_device);
    if (&code == driver_error(804)) return evidence.see(Sign::no_forward_compatibility);
    if (&code == nvml_error(9)) return evidence.see(Sign::no_kernel_module);
    if (code.reason == Reason::link_stub) return evidence.see(Sign::stub_library);
    if (code.reason == Reason::driver_mismatch) return evidence.see(Sign::driver_mismatch);
    if (code.reason == Reason::driver_too_old) return evidence.see(Sign::driver_too_old);
    if (code.reason == Reason::gpu_unsupported) return evidence.see(Sign::gpu_not_in_build);
  }
  if (!code.is_guess || !evidence.stands(Sign::error_code) || evidence.code->is_guess)
    evidence.code = &code;
  evidence.see(Sign::error_code);
}

std::span<const Message> error_messages() {
  static const auto table = [] {
    std::vector<Message> messages;
    for (const auto& spelling : spellings()) {
      if (std::ranges::count(messages, spelling.marker, &Message::marker) == 0)
        messages.push_back({spelling.marker, read_error});
    }
    return messages;
  }();
  return table;
}

}  // namespace gpushim::doctor::logs
