#include "tools/shimctl/trace/job_control.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

#include "loader/text/format.hpp"

namespace gpushim::shimctl {
namespace {

constexpr int milliseconds_between_looks = 100;
/// A terminal sends these to a whole process group.
constexpr std::array terminal_signals{SIGINT, SIGQUIT, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU};

sigset_t set_of(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  return only;
}

/// For kill(): the command's process group if it has made its own, as `timeout` and shells do.
pid_t whole_of(pid_t command) { return getpgid(command) == command ? -command : command; }

/// False also where /proc cannot say.
bool is_running_or_ended(const std::string& stat_file) {
  std::array<char, 128> buffer{};
  const int file = open(stat_file.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const auto size = std::max<ssize_t>(read(file, buffer.data(), buffer.size()), 0);
  close(file);
  const std::string_view line(buffer.data(), static_cast<std::size_t>(size));
  const auto name_end = line.rfind(") ");
  if (name_end == std::string_view::npos) return false;
  const auto state = line.substr(name_end + 2, 1);
  return state != "T" && state != "t";
}

/// A stopped process learns nothing of its child, which someone may continue or kill by its own
/// number. This starts a process that continues us then. Negative if none can be started.
pid_t start_waker(pid_t command) {
  const auto stat_file = loader::text("/proc/{}/stat", command);
  const pid_t tracer = getpid();
  const pid_t waker = fork();
  if (waker != 0) return waker;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (getppid() == tracer) {
    poll(nullptr, 0, milliseconds_between_looks);
    if (is_running_or_ended(stat_file)) kill(tracer, SIGCONT);
  }
  _exit(0);
}

/// Who sent the SIGCONT that is pending, if one is.
std::optional<pid_t> take_continuation() {
  const auto wanted = set_of(SIGCONT);
  const timespec at_once{};
  siginfo_t signal{};
  if (sigtimedwait(&wanted, &signal, &at_once) < 0) return std::nullopt;
  return signal.si_pid;
}

/// Returns at once where the system stops nobody: in an orphaned process group, or as process 1.
void stop_by(int signal) {
  const auto only = set_of(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

/// Whether the command was continued, stopped again or ended, since its stop was waited for.
bool has_changed(pid_t command) {
  siginfo_t change{};
  waitid(P_PID, static_cast<id_t>(command), &change,
         WCONTINUED | WSTOPPED | WEXITED | WNOHANG | WNOWAIT);
  return change.si_pid != 0;
}

}  // namespace

void pass_on(const signalfd_siginfo& signal, pid_t command) {
  const auto number = static_cast<int>(signal.ssi_signo);
  // Such as the SIGPIPE of our own output.
  const bool is_our_own = static_cast<pid_t>(signal.ssi_pid) == getpid();
  if (number == SIGCHLD || is_our_own) return;
  if (signal.ssi_code != SI_KERNEL || std::ranges::count(terminal_signals, number) == 0) {
    kill(command, number);
  } else if (getpgid(command) != getpgrp()) {
    kill(whole_of(command), number);
  }
}

void stop_with(pid_t command, int signal) {
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const bool had_terminal = tcgetpgrp(terminal) == command;
  const pid_t waker = start_waker(command);
  // Stopping would discard a SIGCONT that has come already.
  auto continued_by = take_continuation();
  if (!continued_by && !has_changed(command)) {
    stop_by(signal);
    continued_by = take_continuation();
  }
  if (waker > 0) {
    kill(waker, SIGKILL);
    waitpid(waker, nullptr, 0);
  }
  // `fg` gives the terminal to our process group, and the command may have one of its own.
  if (had_terminal && tcgetpgrp(terminal) == getpgrp()) tcsetpgrp(terminal, command);
  if (terminal >= 0) close(terminal);
  // A second SIGCONT, after the one that `fg` sends to both of us, could undo the next stop.
  if (continued_by && continued_by != waker && !has_changed(command))
    kill(whole_of(command), SIGCONT);
}

}  // namespace gpushim::shimctl
