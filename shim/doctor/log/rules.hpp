// From evidence to findings. Each function gives its root causes only.
#pragma once

#include <optional>
#include <vector>

#include "loader/machine/machine.hpp"
#include "shim/doctor/finding.hpp"
#include "shim/doctor/log/evidence.hpp"

namespace gpushim::doctor::logs {

using Loads = std::vector<const LoggedLoad*>;

std::optional<Finding> judge_build(const Evidence& evidence);
std::optional<Finding> judge_driver(const Evidence& evidence);
std::optional<Finding> judge_presence_of_device(const Evidence& evidence);
std::optional<Finding> judge_capability(const Evidence& evidence);
std::vector<Finding> judge_libraries(const Evidence& evidence);
/// For messages that suggest a cause. The gravest counts.
std::optional<Finding> judge_suggestions(const Evidence& evidence);
/// For packages that are wrong in themselves, where no message names a cause.
std::optional<Finding> judge_packages(const Evidence& evidence);
/// For messages that name no cause, and so count only when nothing else does.
std::optional<Finding> judge_symptoms(const Evidence& evidence);

/// A failure that the log explains, in the log's own words.
Finding describe_failure(const LoggedLoad& load, const Evidence& evidence);
/// Why files were not found: one, or several of one toolkit.
Finding explain_absence(const Loads& missing, const Evidence& evidence);
/// The finding that PyTorch is a build without CUDA.
Finding cpu_torch(const Evidence& evidence);

std::vector<Fact> list_facts(const Evidence& evidence);

/// An error that keeps the program from the GPU, whether or not it goes on.
Finding fault(loader::Reason reason, Report report, std::string message, std::string fix);
/// The same about a file. It is a note or a warning where the program reported no more than that.
Finding fault_of(const LoggedLoad& load, loader::Reason reason, std::string message,
                 std::string fix);
/// For a finding whose message says "probably".
Finding as_guess(Finding finding);

/// What to do where the driver shows a program no GPU.
std::string how_to_get_gpu(const Evidence& evidence);

}  // namespace gpushim::doctor::logs
