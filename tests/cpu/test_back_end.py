"""Choosing the CPU back end, and whole programs on it."""

import re
import shutil
import subprocess
import sys

import pytest
from harness import (
    BUILD,
    DRIVER,
    TESTS,
    WINDOWS,
    fake,
    linux_only,
    native_only,
    program,
    run,
    unsanitized,
)
from linking import CPU, INCLUDES, NOTHING, file_of, lines, link, listing, nvcc, stubs

MODULE = BUILD / "shim/cpu" / ("gpushim-cpu.dll" if WINDOWS else "gpushim-cpu.so")
PROGRAMS = TESTS / "cpu/programs"
PRODUCT = "product 0 300"


def built(name):
    if not MODULE.exists() or not program(name).exists():
        pytest.skip(f"{name} is not in this build")
    return program(name)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    built("tests/cpu/cublas-tests")
    output = tmp_path_factory.mktemp("host") / "host"
    return link(PROGRAMS / "host.c", output, *stubs("driver", "cudart", "cublas"))


def with_driver(folder, devices=1, version=99000):
    fake(folder, DRIVER, devices, source="driver.c", VERSION=version, STATUS=0)
    return CPU | {"GPUSHIM_PATH": folder}


def test_it_is_announced_by_one_warning(host):
    result = run(host, "multiply", "multiply", "where", env=CPU)
    *products, why = result.stdout.splitlines()
    assert products == [PRODUCT] * 2
    assert why.startswith("No NVIDIA driver is installed")
    (warning,) = result.stderr.splitlines()
    assert re.search(r": W .* run on gpushim's CPU back end\. No NVIDIA driver", warning)


def test_the_host_can_choose_it_but_not_late(host):
    assert lines(host, "where", "cpu", "multiply", env=NOTHING) == ["not on the CPU", PRODUCT]
    before, refusal, after = lines(host, "count", "cpu", "create", env=NOTHING)
    assert (before, after) == ("0 devices", "create 1")
    assert "before the first call" in refusal
    assert lines(host, "cpu", "count", env=CPU | {"GPUSHIM_FALLBACK": "no-device"}) == ["0 devices"]


@pytest.mark.parametrize(
    ("driver", "cause"), [({"devices": 0}, "finds no GPU"), ({"version": 9000}, "too old")]
)
def test_a_useless_driver_means_the_cpu_even_if_the_libraries_are_there(
    host, tmp_path, driver, cause
):
    fake(tmp_path, file_of("cudart"), 4, source="cudart.c", links=INCLUDES)
    why, count, initialised = lines(
        host, "where", "count", "driver", env=with_driver(tmp_path, **driver)
    )
    assert cause in why
    assert (count, initialised) == ("1 devices", "driver 0")


def test_with_a_gpu_it_is_never_used_even_if_a_library_is_missing(host, tmp_path):
    fake(tmp_path, file_of("cudart"), 4, source="cudart.c", links=INCLUDES)
    result = run(host, "create", "count", "where", env=with_driver(tmp_path))
    assert result.stdout.splitlines() == ["create 1", "4 devices", "not on the CPU"]
    assert "CPU back end" not in result.stderr


def test_a_function_that_it_lacks_is_logged_once(host):
    result = run(host, "context", "context", env=CPU)
    assert result.stdout.splitlines() == ["context 801"] * 2  # CUDA_ERROR_NOT_SUPPORTED
    assert result.stderr.count("has no function cuCtxSynchronize") == 1


@linux_only
@native_only
def test_it_opens_none_of_nvidias_files_and_other_hosts_never_open_it(host):
    def opened(variables):
        return run(host, "multiply", env=variables | {"LD_DEBUG": "files"}).stderr

    assert not re.search(
        r"file=\S*libcu",
        opened({"GPUSHIM_FALLBACK": "cpu", "CUDA_VISIBLE_DEVICES": ""}).replace("libcuda.so", ""),
    )
    assert "gpushim-cpu" in opened(CPU)
    assert not re.search("gpushim-cpu|openblas", opened(NOTHING))


def test_first_calls_may_race(host):
    result = run(host, "race", env=CPU)
    assert result.stdout.splitlines() == [PRODUCT] * 8
    assert len(result.stderr.splitlines()) == 1


def test_it_works_from_an_exit_handler(host):
    assert lines(host, "at-exit", "multiply", env=CPU) == [PRODUCT] * 2


@linux_only
@unsanitized
def test_a_forked_child_gets_errors_as_with_a_gpu(host):
    assert lines(host, "multiply", "fork", "multiply", env=CPU) == [PRODUCT, "product 3 0", PRODUCT]


def test_a_failed_launch_stops_the_other_libraries_too(host):
    assert lines(host, "orphan", env=CPU) == ["norm 13"]  # CUBLAS_STATUS_EXECUTION_FAILED


@linux_only
def test_it_is_found_beside_a_moved_library_or_missed_with_the_cause(host, tmp_path):
    shutil.copy(BUILD / "shim/libgpushim.so.0", tmp_path)
    moved = CPU | {"LD_LIBRARY_PATH": tmp_path}
    result = run(host, "cpu", "count", env=moved)
    assert "not built or not installed" in result.stdout
    assert result.stdout.endswith("0 devices\n")
    assert "no CPU back end to fall back on" in result.stderr

    module = tmp_path / "gpushim" / MODULE.name
    module.parent.mkdir()
    module.write_bytes(MODULE.read_bytes()[:20000])
    assert "is damaged" in run(host, "count", env=moved).stderr
    shutil.copy(MODULE, module)
    assert lines(host, "multiply", env=moved) == [PRODUCT]


@pytest.mark.parametrize("flags", [[], ["--default-stream=per-thread"]])
def test_launches_that_nvcc_compiled(tmp_path, flags):
    built("tests/cpu/cudart-tests")
    host = nvcc([PROGRAMS / "launches.cu"], tmp_path / "host", *flags, *stubs("cudart"))
    initial, twin, orphan = lines(host, env=CPU)
    assert (initial, twin) == ("cudaErrorNotSupported", "cudaSuccess 61")
    assert "the kernel orphan(float*) has no CPU twin" in orphan


def test_the_examples():
    assert lines(built("examples/device_query"), env=CPU)[0].startswith("Device 0: CPU (gpushim)")
    built("tests/cpu/cublas-tests")
    assert lines(built("examples/product"), env=CPU) == ["22 28 49 64"]


def test_the_preconditioner_of_the_conjugate_gradient_example_saves_steps():
    built("tests/cpu/cublas-tests")
    built("tests/cpu/cusparse-tests")
    said = "\n".join(lines(built("examples/conjugate_gradient"), env=CPU))
    plain, preconditioned = re.findall(r"(\d+) steps, error (\S+)", said)
    assert 2 * int(preconditioned[0]) < int(plain[0]) < 1000
    assert max(float(plain[1]), float(preconditioned[1])) < 1e-6


def test_the_example_with_a_twin():
    assert lines(built("examples/twin"), env=NOTHING) == [
        "On the CPU, the squares add up to 333833500."
    ]


@pytest.fixture
def tool():
    built("tests/cpu/cudart-tests")
    sys.path.insert(0, str(TESTS.parent / "tools"))
    import cpu_coverage

    return cpu_coverage


@native_only
@unsanitized
def test_each_implemented_function_is_called_by_its_tests(tool):
    untested = []
    for library, (_, _, implemented) in tool.coverage(BUILD).items():
        objects = (BUILD / "tests/cpu").glob(f"**/*{library}-*.p/*.o")
        used = subprocess.check_output(["nm", "--undefined-only", *objects], text=True).split()
        untested += sorted(set(implemented) - set(used))
    assert untested == []


@native_only
@unsanitized
def test_the_coverage_page_is_current(tool):
    page = (TESTS.parent / "docs/cpu/coverage.md").read_text()
    versions = dict(re.findall(r"^\| (\w+) \| ([\d.]+) \|", page, re.MULTILINE))
    if versions != {name: listing(name)["version"] for name in tool.coverage(BUILD)}:
        pytest.skip("the page was generated from other headers than this build's")
    assert page == tool.page(BUILD)
