"""When a host that links the stubs has a usable GPU, and what it is told when it has none."""

import shutil

import pytest
from guests import audited, launched
from harness import (
    BUILD,
    DRIVER,
    TESTS,
    WINDOWS,
    fake,
    linux_only,
    native_only,
    run,
    unsanitized,
    with_back_end,
)
from linking import INCLUDES, NOTHING, file_of, lines, link, listing, stubs

CPU = {"GPUSHIM_FALLBACK": "cpu"}
ON_CPU, ON_GPU, NO_DEVICE = "count 0 1", "count 0 4", "count 100 0"
ADVICE = "Ignore above cudart dlerror"
# From NVIDIA's release notes: the newest GPU that each release has dropped, and its oldest.
CAPABILITIES = {11: (30, 35), 12: (37, 50), 13: (70, 75)}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return link("deciding.c", tmp_path_factory.mktemp("host") / "host", *stubs("cudart", "cublas"))


def major():
    return int(listing("cudart")["version"].split(".")[0])


def capabilities():
    if major() not in CAPABILITIES:
        pytest.skip("the oldest GPU of this CUDA release is not written down here")
    return CAPABILITIES[major()]


def toolkit(folder):
    fake(folder, file_of("cudart"), 4, source="cudart.c", links=INCLUDES)
    fake(folder, file_of("cublas"), source="cublas.c", links=INCLUDES)
    return NOTHING | {"GPUSHIM_PATH": folder}


def driver(folder, devices=1, **switches):
    switches = {"VERSION": 99000, "STATUS": 0} | switches
    fake(folder, DRIVER, devices, source="driver.c", **switches)
    return NOTHING | {"GPUSHIM_PATH": folder}


def test_a_gpu_that_the_release_has_dropped_is_not_usable(host, tmp_path):
    dropped, oldest = capabilities()
    machine = toolkit(tmp_path) | driver(tmp_path, CAPABILITY=dropped)
    (why,) = lines(host, "usable", env=machine)
    assert f"capability {dropped / 10}, and CUDA {major()} starts at {oldest / 10}" in why
    assert why in run(host, "count", env=machine | {"GPUSHIM_FALLBACK": "abort"}, status=1).stderr


@with_back_end
def test_a_gpu_that_the_release_has_dropped_means_the_cpu(host, tmp_path):
    machine = toolkit(tmp_path) | driver(tmp_path, CAPABILITY=capabilities()[0])
    count, why = lines(host, "count", "where", env=machine | CPU)
    assert count == ON_CPU
    assert why.startswith("The GPU is too old")


@pytest.mark.parametrize("gpus", ["the oldest", "a future one", "unknown", "old and new"])
def test_any_gpu_that_is_not_known_to_be_too_old_is_usable(host, tmp_path, gpus):
    dropped, oldest = capabilities()
    capability = {
        "the oldest": oldest,
        "a future one": 200,
        "unknown": 0,
        "old and new": f"(device ? {oldest} : {dropped})",
    }[gpus]
    machine = toolkit(tmp_path) | driver(tmp_path, 2, CAPABILITY=capability)
    assert lines(host, "usable", "count", env=machine | CPU) == ["usable", ON_GPU]


@with_back_end
@pytest.mark.parametrize("runtime", ["absent", "empty"])
def test_a_gpu_with_no_runtime_means_the_cpu(host, tmp_path, runtime):
    if runtime == "empty":
        (tmp_path / file_of("cudart")[WINDOWS]).touch()
    result = run(host, "count", "where", env=driver(tmp_path) | CPU)
    count, why = result.stdout.splitlines()
    assert count == ON_CPU
    assert why.startswith(f"There is a GPU, but {file_of('cudart')[WINDOWS]} cannot be loaded")
    assert ADVICE not in result.stderr


@linux_only
@with_back_end
def test_a_runtime_that_the_system_refuses_means_the_cpu_whichever_call_is_first(host, tmp_path):
    machine = toolkit(tmp_path) | driver(tmp_path) | CPU
    fake(tmp_path, file_of("cudart"), IMPORTS="defined_nowhere")
    assert lines(host, "create", "count", env=machine)[1] == ON_CPU


@pytest.mark.parametrize("use", ["CURRENT", "PRIMARY", "cuBLAS"])
def test_a_process_that_uses_the_gpu_stays_off_the_cpu_with_no_runtime(host, tmp_path, use):
    fake(tmp_path, file_of("cublas"), source="cublas.c", links=INCLUDES)
    machine = driver(tmp_path, 2, **({} if use == "cuBLAS" else {use: 1})) | CPU
    first = ["open=cublas"] if use == "cuBLAS" else []
    result = run(host, *first, "count", "where", env=machine)
    assert result.stdout.splitlines()[-2:] == [NO_DEVICE, "not on the CPU"]
    assert ADVICE not in result.stderr


@audited
@with_back_end
@pytest.mark.parametrize(
    ("status", "count", "cause"),
    [
        ("*(volatile int*)0", ON_CPU, "crashed"),
        ("(sleep(20), 0)", ON_CPU, "did not answer"),
        ("0", ON_GPU, "not on the CPU"),
    ],
)
def test_under_run_the_stubs_never_call_a_driver_that_failed_its_probe(
    host, tmp_path, status, count, cause
):
    machine = toolkit(tmp_path) | driver(tmp_path, STATUS=status) | {"GPUSHIM_PROBE_SECONDS": "2"}
    said = launched("run", host, "count", "where", options=["--fallback", "cpu"], **machine).said
    assert said[0] == count
    assert cause in said[1]


def test_a_missing_runtime_is_said_to_be_harmless_only_with_no_driver(host, tmp_path):
    assert ADVICE in run(host, "count", env=NOTHING).stderr
    assert ADVICE not in run(host, "count", env=driver(tmp_path)).stderr


def test_the_log_says_why_a_toolkit_has_no_driver(host, tmp_path):
    machine = toolkit(tmp_path)
    missed = f"Could not load dynamic library '{DRIVER[WINDOWS]}'"
    log = run(host, "count", "create", env=machine).stderr
    (line,) = [line for line in log.splitlines() if missed in line]
    assert ": W " in line
    assert "no NVIDIA driver is installed" in line
    (tmp_path / DRIVER[WINDOWS]).touch()
    assert missed in run(host, "count", env=machine).stderr
    assert ": W " not in run(host, "count", env=driver(tmp_path)).stderr


@with_back_end
def test_the_warning_counts_the_kernels_that_have_no_cpu_code(host):
    def warning(*verbs):
        (line,) = run(host, *verbs, "count", env=NOTHING | CPU).stderr.splitlines()
        return line

    assert "2 kernels with no CPU code, of 3 in all" in warning(
        "kernel", "kernel", "twin", "kernel"
    )
    assert "1 kernel with no CPU code, of 1 in all" in warning("kernel")
    assert "kernel" not in warning("kernel", "twin")


@linux_only
@native_only
@unsanitized
def test_another_thread_may_fork_while_the_back_end_starts(host, tmp_path):
    shutil.copy(BUILD / "shim/libgpushim.so.0", tmp_path)
    source = TESTS / "fakes/forking_back_end.cc"
    flags = ["-shared", "-fPIC", f"-I{TESTS.parent}", f"-DMAJOR={major()}"]
    link(source, tmp_path / "gpushim-cpu.so", *flags)
    forked, why = lines(host, "where", env=NOTHING | CPU | {"LD_LIBRARY_PATH": tmp_path})
    assert (forked, why[:16]) == ("forked", "No NVIDIA driver")
