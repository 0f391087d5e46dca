// doctor --log: what pasted text proves about the machine that it came from.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "shim/doctor/finding.hpp"

namespace gpushim::doctor {

/// Fills the buffer from the input and returns how much it wrote; 0 at the end.
using ReadMore = std::function<std::size_t(std::span<char>)>;

/// One of NVIDIA's files that a program did not find, then or later.
struct FailedFile {
  std::string name;  ///< As the program asked for it.
  bool is_fatal;     ///< The program reported it as an error, and not as a warning.
};

struct OutputFindings {
  Diagnosis diagnosis;
  std::vector<FailedFile> failed_files;
  /// The top-level import names in the site-packages paths of tracebacks, the last seen last.
  std::vector<std::string> packages;
};

// Both take linear time and bounded memory, and look at nothing on this machine.

/// For the output of a command whose machine the caller can examine.
OutputFindings read_output(const ReadMore& read_more);
/// For text from anywhere. Each fix ends with what to run next on the machine that it came from.
Diagnosis diagnose_log(const ReadMore& read_more);

}  // namespace gpushim::doctor
