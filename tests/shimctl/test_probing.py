"""`run` and `doctor` with a driver that is slow, or hangs."""

import concurrent.futures
import contextlib
import signal
import time

import pytest
from guests import audited, guest, launched, started
from harness import CUDART, DRIVER, doctor, fake

pytestmark = audited


def driver(folder, statements):
    """Its cuInit runs `statements`, and then succeeds."""
    status = f"({{ {statements}; 0; }})"
    return fake(folder, DRIVER, source="driver.c", VERSION=99000, STATUS=status).parent


def test_a_slow_driver_is_not_a_broken_one(tmp_path):
    slow = {"LD_LIBRARY_PATH": driver(tmp_path, "sleep(12)"), "GPUSHIM_POLICY": "path"}
    command = [guest(tmp_path / "app"), "open", fake(tmp_path, CUDART, 4).name]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        diagnosis = pool.submit(doctor, env=slow)
        runs = [
            pool.submit(launched, "run", *command, options=["--fallback", mode], **slow)
            for mode in ("abort", "cpu")
        ]
    assert (diagnosis.result()["verdict"], diagnosis.result()["findings"]) == ("gpu", [])
    for run in runs:
        assert run.result().said == ["4"]
        assert "is slow to start" in run.result().log[0]
        assert "usable GPU" not in run.result().stderr
        assert "cannot be moved" not in run.result().stderr


def wait_until(condition):
    deadline = time.monotonic() + 5
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process):
    try:
        with open(f"/proc/{process}/stat") as report:
            return report.read().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def hang(tmp_path):
    """Starts a command, and returns it and its probe once that hangs in cuInit."""
    marker = tmp_path / "probe"
    note = f'FILE* f = fopen("{marker}", "w"); fprintf(f, "%d", getpid()); fclose(f)'
    folder = driver(tmp_path, f"{note}; sleep(30)")
    with contextlib.ExitStack() as stack:

        def start(mode, *verbs):
            command = [guest(tmp_path / "app"), *verbs, "open", CUDART[0]]
            process = started("run", "--fallback", mode, "--", *command, GPUSHIM_PATH=folder)
            stack.enter_context(process)
            stack.callback(process.kill)
            wait_until(lambda: marker.exists() and marker.read_text())
            return process, int(marker.read_text())

        yield start


@pytest.mark.parametrize("mode", ["cpu", "abort"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_command_and_its_probe_at_once(hang, mode, number):
    process, probe = hang(mode)
    process.send_signal(number)
    process.communicate(timeout=5)
    assert process.returncode == -number
    wait_until(lambda: not is_running(probe))


def test_the_commands_own_handler_runs_at_once(hang):
    process, _ = hang("cpu", "handle")
    process.terminate()
    assert process.wait(timeout=5) == 7
