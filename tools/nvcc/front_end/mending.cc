#include "tools/nvcc/front_end/mending.hpp"

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

#include <algorithm>
#include <array>

#include "tools/nvcc/front_end/front_end.hpp"

namespace gpushim::nvcc {
namespace {

using namespace clang;

/// Replaces the last `word` before a diagnostic's place, in the same statement.
struct Remedy {
  unsigned error;
  bool is_at_note;
  StringRef word;
  std::string replacement;
};

const auto remedies = std::to_array<Remedy>({
    // nvcc allows a shared variable whose type has a constructor, and does not run that. A static
    // variable stands in for it, and retargeting makes it shared again.
    {diag::err_shared_var_init, false, "__shared__",
     std::string("static __attribute__((section(\"") + shared_section + "\")))"},
    // clang then wants that constructor to be the host's too.
    {diag::err_ref_bad_target_global_initializer, true, "__device__", "__host__ __device__"},
    // `%laneid` for `%%laneid`.
    {diag::err_asm_invalid_escape, false, "%", "%%"},
    {diag::err_pragma_loop_precedes_nonloop, false, "#pragma unroll", "//"},
});

}  // namespace

void Errors::HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& info) {
  DiagnosticConsumer::HandleDiagnostic(level, info);
  const bool is_error = level >= DiagnosticsEngine::Error;
  const bool has_place = info.hasSourceManager() && info.getLocation().isValid();
  if (level != DiagnosticsEngine::Note) last_error_ = is_error ? info.getID() : 0;
  if (has_place && last_error_ != 0) mend(info);
  if (!is_error || !first_.empty()) return;
  if (has_place) {
    const SourceManager& sources = info.getSourceManager();
    first_ = sources.getExpansionLoc(info.getLocation()).printToString(sources) + ": ";
  }
  SmallString<256> message;
  info.FormatDiagnostic(message);
  first_ += message.str();
}

void Errors::mend(const Diagnostic& info) {
  const SourceManager& sources = info.getSourceManager();
  const auto [id, offset] = sources.getDecomposedSpellingLoc(info.getLocation());
  const StringRef path = sources.getFilename(sources.getSpellingLoc(info.getLocation()));
  if (path.empty()) return;
  const StringRef text = sources.getBufferData(id), before = text.take_front(offset + 1);
  const auto replace = [&](std::size_t place, StringRef word, StringRef replacement) {
    File& file = files_[path.str()];
    if (file.text.empty()) file.text = text;
    file.edits[place] = {word.size(), replacement.str()};
  };

  for (const auto& [error, is_at_note, word, replacement] : remedies) {
    if (error != last_error_ ||
        info.getID() != (is_at_note ? unsigned{diag::note_previous_decl} : error))
      continue;
    const std::size_t place = before.rfind(word);
    if (place != StringRef::npos && !before.drop_front(place).contains(';'))
      replace(place, word, replacement);
  }
  // As some formatters write a launch.
  const StringRef open = "<< <", close = ">> >";
  const std::size_t line = before.rfind('\n') + 1;
  const std::size_t start = text.find(open, line), end = text.find(close, start);
  if (start < text.find('\n', offset) && end < text.find(';', start)) {
    replace(start, open, " <<<");
    replace(end, close, ">>> ");
  }
}

MendedFiles Errors::mended_files() const {
  MendedFiles mended;
  for (const auto& [path, file] : files_) {
    std::string& text = mended[path] = file.text;
    for (const auto& [place, edit] : llvm::reverse(file.edits))
      text.replace(place, edit.first, edit.second);
  }
  return mended;
}

}  // namespace gpushim::nvcc
