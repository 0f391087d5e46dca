// shimctl doctor: the root cause and its fix.
#pragma once

#include "shim/doctor/diagnose.hpp"
#include "tools/shimctl/command.hpp"
#include "tools/shimctl/machine_options.hpp"

namespace gpushim::shimctl {

struct DoctorOptions {
  std::optional<std::string> target, pid, log, assumed_driver, assumed_gpu;
  std::optional<std::vector<std::string>> command;  ///< What follows `--`.
  bool json = false, report = false, all = false;
  MachineOptions machine;
};

Outcome run_doctor(const DoctorOptions& options, bool colour);

/// Makes `target` the running process, with its own environment and mapped libraries. Returns
/// whether its libraries may be probed: not if it sees other files than we do, as in a container,
/// nor if it is another user's, whose code would then run as ours.
bool enter_process(doctor::Target& target, const std::string& pid);

/// The nearest Python among the processes that started this one, with only shells in between.
std::optional<doctor::ParentPython> find_parent_python(const loader::Machine& machine);

/// The machine and what --for names: a program, a Python or a release.
doctor::Target describe_target(const MachineOptions& options,
                               const std::optional<std::string>& typed);

/// For people. JSON's "cpu" would read as if a program that fails went on without the GPU.
std::string_view verdict_in_words(const doctor::Diagnosis& diagnosis);

std::string diagnosis_as_json(const doctor::Diagnosis& diagnosis);
/// `width` is 0 for lines of any length.
std::string diagnosis_as_text(const doctor::Diagnosis& diagnosis, bool colour, std::size_t width,
                              bool shows_all);
/// For a bug tracker. The user's name and home, on this machine and on `examined`, are left out.
std::string diagnosis_as_markdown(const doctor::Diagnosis& diagnosis,
                                  const loader::Machine& examined);

}  // namespace gpushim::shimctl
