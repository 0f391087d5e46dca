"""The self-checking programs of programs/ pass on the CPU, as they must on a GPU."""

import concurrent.futures
import platform
import re
import shutil

import pytest
from compiling import build, needs_the_tool, warnings
from harness import TESTS, run
from linking import CPU

pytestmark = needs_the_tool

PROGRAMS = TESTS / "kernels/programs"
FLAGS = ["-std=c++17", "-arch=sm_80", "--extended-lambda"]
CASES = {
    source.stem: re.findall(r"^[A-Z_]*CASE\((\w+)", source.read_text(), re.MULTILINE)
    for source in sorted(PROGRAMS.glob("*.cu"))
}


@pytest.fixture(scope="module")
def built(request, tmp_path_factory):
    """Gives a program's path and the compiler's result. Only the selected programs are built."""
    folder = tmp_path_factory.mktemp("programs")
    selected = {
        item.callspec.params["name"]
        for item in request.session.items
        if item.module is request.module
    }

    def compile_one(name):
        return folder / name, build(folder, *FLAGS, PROGRAMS / f"{name}.cu", "-o", name)

    slowest_first = sorted(selected, key=lambda name: (name != "thrust", name))
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        builds = {name: pool.submit(compile_one, name) for name in slowest_first}
        yield lambda name: builds[name].result()
        pool.shutdown(cancel_futures=True)


# Each case has a process of its own, so that a crash or a sticky error fails only that case.
@pytest.mark.parametrize(("name", "case"), [(n, case) for n in CASES for case in CASES[n]])
def test_case(built, name, case):
    path, _ = built(name)
    assert run(path, case, env=CPU).stdout == f"ok {case}\n"


@pytest.mark.parametrize("name", CASES)
def test_all_cases_pass_in_one_process(built, name):
    path, _ = built(name)
    assert run(path, env=CPU).stdout.splitlines() == [f"ok {case}" for case in CASES[name]]


@pytest.mark.parametrize("name", CASES)
def test_it_builds_without_warnings(built, name):
    _, result = built(name)
    assert warnings(result) == []


@pytest.mark.parametrize("name", ["loops"])
def test_a_misspelt_case_fails(built, name):
    path, _ = built(name)
    assert run(path, "nestde", env=CPU, status=1).stdout == "FAILED nestde: no such case\n"


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
@pytest.mark.parametrize("processor", ["core2duo", "Haswell"])
@pytest.mark.parametrize("name", ["loops", "warps", "maths"])
def test_older_processors_get_code_that_they_can_run(built, name, processor):
    path, _ = built(name)
    printed = run(shutil.which("qemu-x86_64"), "-cpu", processor, path, env=CPU).stdout
    assert printed.splitlines() == [f"ok {case}" for case in CASES[name]]
