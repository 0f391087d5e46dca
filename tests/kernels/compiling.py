"""Builds CUDA sources with gpushim-nvcc, as a user would."""

import re
import shutil
import subprocess

import pytest
from harness import native_only, program, unsanitized, with_back_end

TOOL = program("tools/nvcc/gpushim-nvcc")
NVCC = shutil.which("nvcc")
WARNING = "gpushim-nvcc: warning:"

needs_the_tool = [
    pytest.mark.skipif(not TOOL.exists(), reason="this build has no gpushim-nvcc"),
    pytest.mark.skipif(not NVCC, reason="needs nvcc, which CUDA 12's wheels lack"),
    native_only,
    unsanitized,
    with_back_end,
]


def write(folder, files):
    """`files` maps each name to its text."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def build(folder, *arguments, tool=TOOL, status=0):
    """Runs the tool in `folder`. A `status` of None accepts any."""
    result = subprocess.run(
        [tool, *arguments],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert status in (None, result.returncode), f"{result.stdout}\n{result.stderr}"
    return result


def warnings(result):
    return [line for line in result.stderr.splitlines() if line.startswith(WARNING)]


def line_of(source, text):
    """The number of the one line that contains `text`."""
    (number,) = (i for i, line in enumerate(source.splitlines(), 1) if text in line)
    return number


def needed_libraries(path):
    dynamic_section = subprocess.check_output(["readelf", "-d", path], text=True)
    return re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic_section)
