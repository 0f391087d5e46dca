// doctor -- COMMAND: what a run loaded and what it printed, diagnosed together with the machine.
#pragma once

#include "shim/doctor/diagnose.hpp"
#include "shim/doctor/log/log.hpp"
#include "shim/doctor/trace/attempts.hpp"

namespace gpushim::doctor {

struct Run {
  /// Notes one step of ld.so's, for the programs and the Python modules that it shows.
  void see(const Event& event);

  std::string program;  ///< The command's own file.
  int status = 0;
  OutputFindings output;
  std::vector<LoadAttempt> attempts;
  std::vector<std::string> started;  ///< Empty where its loads could not be watched.
  std::map<int, std::string> program_of_process;
  /// The first process that mapped a file of a Python package, and the modules of all such files.
  std::string python;
  std::set<std::string, std::less<>> modules;
};

Diagnosis diagnose_run(Target target, const Run& run, const Prober& prober);

}  // namespace gpushim::doctor
