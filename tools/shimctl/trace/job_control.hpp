// A shell sees only shimctl, which stands between it and the command. These make the two act as one
// job. Call them with every signal blocked.
#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

namespace gpushim::shimctl {

/// Sends the command a signal that we received, unless the command has had it already.
void pass_on(const signalfd_siginfo& signal, pid_t command);

/// Stops this process by the signal that stopped the command. Returns when either of the two has
/// been continued, and then both run.
void stop_with(pid_t command, int signal);

}  // namespace gpushim::shimctl
