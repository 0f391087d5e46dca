"""Under `shimctl trace`, a shell's job stops and goes on as the command alone would."""

import contextlib
import os
import pathlib
import pty
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from guests import POLICY, SHIMCTL, audited
from harness import environment

pytestmark = audited
PATIENCE = 20
STOPS = [signal.SIGTSTP, signal.SIGSTOP, signal.SIGTTIN, signal.SIGTTOU]


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return seen


def usual_signals():
    """Whatever runs the tests may ignore these."""
    for number in (signal.SIGINT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    """An interactive bash."""

    def __init__(self, bash):
        variables = environment(POLICY | {"PS1": "ready> ", "TERM": "dumb"})
        self.shell, self.screen = pty.fork()
        if self.shell == 0:
            usual_signals()
            os.execve(bash, [bash, "--norc", "--noediting", "+o", "history", "-i"], variables)
        self.unread = ""
        self.expect("ready> ")
        self.type("stty -echo\n", "ready> ")

    def expect(self, pattern):
        while not (found := re.search(pattern, self.unread, re.DOTALL)):
            assert select.select([self.screen], [], [], PATIENCE)[0], (pattern, self.unread)
            self.unread += os.read(self.screen, 4096).decode()
        self.unread = self.unread[found.end() :]

    def type(self, keys, expected):
        os.write(self.screen, keys.encode())
        self.expect(expected)

    def trace(self, *command, expected):
        self.type(shlex.join([str(SHIMCTL), "trace", "--", *command]) + "\n", expected)

    def close(self):
        for process in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(int(process)) == self.shell:
                    os.kill(int(process), signal.SIGKILL)
        os.close(self.screen)
        os.waitpid(self.shell, 0)


@pytest.fixture
def terminal():
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    with contextlib.closing(Terminal(shutil.which("bash"))) as opened:
        yield opened


@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.name)
def test_a_command_that_stops_itself_stops_the_job_each_time(terminal, stop):
    script = f"for n in 1 2 3; do kill -{stop.name[3:]} $$; echo after$n; done; exit 7"
    terminal.trace("sh", "-c", script, expected="Stopped.*ready> ")
    terminal.type("echo status $?\n", f"status {128 + stop}.*ready> ")
    terminal.type("fg\n", "after1.*Stopped.*ready> ")
    terminal.type("fg\n", "after2.*Stopped.*ready> ")
    terminal.type("fg; echo status $?\n", "after3.*shimctl trace: .*status 7")


def test_ctrl_z_and_a_read_in_the_background(terminal):
    terminal.trace("sh", "-c", "echo asking; read word; echo got $word", expected="asking\r")
    terminal.type("\x1a", "Stopped.*ready> ")
    terminal.type("bg; wait %1; echo status $?\n", f"status {128 + signal.SIGTTIN}.*ready> ")
    terminal.type("fg\nthis\n", "got this.*ready> ")


def test_a_command_that_will_not_stop_keeps_the_terminal(terminal):
    script = "trap '' TSTP; echo asking; read word; echo got $word; exit 7"
    terminal.trace("sh", "-c", script, expected="asking\r")
    terminal.type("\x1athis\n", "got this.*ready> ")
    terminal.type("echo status $?\n", "status 7")


def test_a_command_in_a_process_group_of_its_own(terminal):
    script = """if 1:
        import os, signal, time
        os.setpgid(0, 0)
        signal.signal(signal.SIGCONT, lambda *_: os.write(1, b"back\\n"))
        os.write(1, b"apart\\n")
        while True: time.sleep(0.01)"""
    terminal.trace(sys.executable, "-c", script, expected="apart\r")
    terminal.type("\x1a", "Stopped.*ready> ")
    terminal.type("fg\n", "back\r")
    terminal.type("\x03", "KeyboardInterrupt.*ready> ")


def test_a_suspended_shell_gets_the_terminal_back(terminal):
    terminal.trace("env", "PS1=inner$ ", "bash", "--norc", "--noediting", expected=r"inner\$ ")
    terminal.type("suspend\n", "Stopped.*ready> ")
    terminal.type("fg\necho still $PS1\n", "still inner")


@pytest.mark.parametrize(
    ("target", "number", "status"),
    [("command", signal.SIGCONT, 7), ("command", signal.SIGKILL, -9), ("us", signal.SIGCONT, 7)],
)
def test_a_signal_to_either_process_alone_ends_the_stop(target, number, status):
    command = [SHIMCTL, "trace", "--", "sh", "-c", "echo $$; kill -STOP $$; exit 7"]
    with subprocess.Popen(command, env=environment(POLICY), stdout=subprocess.PIPE) as process:
        try:
            child = int(process.stdout.readline())
            eventually(lambda: ") T " in pathlib.Path(f"/proc/{process.pid}/stat").read_text())
            os.kill(child if target == "command" else process.pid, number)
            assert process.wait(PATIENCE) == status
        finally:
            process.kill()
