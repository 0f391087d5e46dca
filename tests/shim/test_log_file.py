"""A log file that takes no more lines."""

import os
import resource

import pytest
from guests import audited, guest, launched
from harness import CUDART, Host, fake, linux_only, unsanitized

pytestmark = linux_only
# Large enough for the files that coverage and the sanitizers write.
LIMIT = 64 << 20


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT, LIMIT))


@pytest.fixture(params=["at the limit", "just short of the limit", "on a full disk"])
def log(request, tmp_path):
    if request.param == "on a full disk":
        return "/dev/full"
    file = tmp_path / "log"
    file.touch()
    os.truncate(file, LIMIT if request.param == "at the limit" else LIMIT - 10)
    return file


def test_a_hosts_lines_go_to_standard_error(log):
    options = {"preexec_fn": limit_files}
    host = Host("open=cudnn@3", "open=cudnn@4", GPUSHIM_LOG_FILE=log, options=options)
    assert host.log[0] == f"GPUSHIM_LOG_FILE: cannot append to {log}"
    assert [line[:14] for line in host.log[1:]] == ["Could not load"] * 2


@audited
@unsanitized
def test_a_steered_programs_lines_go_to_standard_error(log, tmp_path):
    command = [guest(tmp_path / "app"), "open", fake(tmp_path, CUDART, 4).name]
    process = {"preexec_fn": limit_files}
    result = launched("run", *command, process=process, GPUSHIM_LOG_FILE=log)
    assert result.said == ["4"]
    assert result.log[0].startswith("Successfully opened")


def test_standard_error_at_the_limit_does_not_kill_the_host(tmp_path):
    with (tmp_path / "errors").open("ab") as errors:
        errors.truncate(LIMIT)
        host = Host("open=cudnn@3", options={"preexec_fn": limit_files, "stderr": errors})
    assert host.libraries[0].reason == "not-installed"
