"""The host's debugging tools see a kernel's source."""

import re
import shutil

import pytest
from compiling import build, line_of, needs_the_tool, write
from harness import run
from linking import CPU

pytestmark = needs_the_tool

GDB = shutil.which("gdb")
with_gdb = pytest.mark.skipif(not GDB, reason="needs gdb")

# `app N` writes N elements of an array of 100.
SOURCE = """
#include <stdlib.h>
__global__ void fill(int* values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  int tripled = 3 * index;
  if (index < count)
    values[index] = tripled;
}
int main(int, char** argv) {
  int* values = nullptr;
  if (cudaMalloc(&values, 100 * sizeof(int))) return 1;
  fill<<<4, 32>>>(values, atoi(argv[1]));
  return cudaGetLastError() || cudaDeviceSynchronize() || cudaFree(values);
}
"""
STORE = f"app.cu:{line_of(SOURCE, 'values[index] =')}"
STOPPED_AT_THE_STORE = re.compile(rf"Breakpoint [\d.]+, .*fill.* at .*{STORE}$", re.MULTILINE)


def make_app(folder, *flags):
    write(folder, {"app.cu": SOURCE})
    build(folder, *flags, "app.cu", "-o", "app")
    return folder / "app"


def debug(app, *commands):
    options = [f"--eval-command={command}" for command in commands]
    result = run(GDB, "-nx", "-batch", *options, "--args", app, "100", env=CPU, status=None)
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("this machine does not let gdb trace a process")
    return result.stdout + result.stderr


@with_gdb
def test_gdb_stops_at_a_kernels_line(tmp_path):
    said = debug(make_app(tmp_path, "-g"), f"break {STORE}", "run")
    assert STOPPED_AT_THE_STORE.search(said), said


@with_gdb
def test_gdb_prints_a_threads_locals_with_device_debugging(tmp_path):
    app = make_app(tmp_path, "-G")
    said = debug(app, f"break {STORE} if index == 37", "run", "print tripled", "print count")
    assert STOPPED_AT_THE_STORE.search(said), said
    assert re.findall(r"^\$\d = (.*)", said, re.MULTILINE) == ["111", "100"], said


def test_address_sanitizer_reports_a_write_one_element_too_far(tmp_path):
    app = make_app(tmp_path, "-g", "-Xcompiler", "-fsanitize=address")
    assert "AddressSanitizer" not in run(app, "100", env=CPU).stderr
    report = run(app, "101", env=CPU, status=1).stderr
    assert "ERROR: AddressSanitizer" in report
    assert "WRITE of size 4" in report
    assert re.search(rf"#0 .*{STORE}\b", report), report
