// nvcc accepts some things that clang refuses. Where an error of clang's shows one of them, the
// file's text is mended, in memory, for another reading.
#pragma once

#include <clang/Basic/Diagnostic.h>

#include <map>
#include <string>

namespace gpushim::nvcc {

/// Texts by their files' paths.
using MendedFiles = std::map<std::string, std::string>;

class Errors : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& info) override;

  /// With its place.
  [[nodiscard]] const std::string& first() const { return first_; }

  /// Empty if no error can be mended.
  [[nodiscard]] MendedFiles mended_files() const;

 private:
  struct File {
    std::string text;
    /// At each offset, how much to replace and with what.
    std::map<std::size_t, std::pair<std::size_t, std::string>> edits;
  };

  void mend(const clang::Diagnostic& info);

  std::string first_;
  unsigned last_error_ = 0;
  std::map<std::string, File> files_;
};

}  // namespace gpushim::nvcc
