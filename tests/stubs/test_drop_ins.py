"""Programs that were linked to NVIDIA's own libraries, under `shimctl run --fallback`."""

import re
import shutil
import subprocess

import pytest
from guests import audited, guest, launched
from harness import BUILD, CUDA_DIRS, DRIVER, fake, run, unsanitized, which
from linking import ALL, TOOLKIT, file_of, link, listing, nvcc, real

DROP_INS = BUILD / "stubs/drop_ins"
pytestmark = [audited, pytest.mark.skipif(not any(DROP_INS.glob("*.so.*")), reason="no drop-ins")]
NO_DEVICE = ["cudaErrorNoDevice 0"]
# Column by column, of [[1, 3, 5], [2, 4, 6]] and [[7, 10], [8, 11], [9, 12]].
PRODUCT = ["cudaSuccess 1", "76 100 103 136"]


def falling_back(mode, *command, **rest):
    return launched("run", *command, options=["--fallback", mode], **rest)


def files(*names):
    """The real libraries with no RUNPATH to them, as for a program built on another machine."""
    return real(*names)[: len(names)]


def driver(folder, devices, version=99000, **switches):
    switches = {"VERSION": version, "STATUS": 0 if devices else 100} | switches
    return fake(folder, DRIVER, devices, source="driver.c", **switches).parent


def exports(file):
    """Each function, with its version node."""
    table = subprocess.check_output(["readelf", "-W", "--dyn-syms", file], text=True)
    return dict(re.findall(r"(?m)FUNC +\w+ +DEFAULT +\d+ (\w+)(?:@@(\S+))?$", table))


def soname(file):
    dynamic = subprocess.check_output(["readelf", "-d", file], text=True)
    return re.findall(r"soname: \[(.*)\]", dynamic)[0]


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    listing("cudart"), listing("cublas")
    output = tmp_path_factory.mktemp("my app") / "product"
    return link("product.c", output, *files("cudart", "cublas", "cublaslt"))


@pytest.mark.parametrize("name", ALL)
def test_a_drop_in_has_the_real_librarys_name_and_versions(name):
    functions = listing(name)["functions"]
    abi = "0" if name == "cufile" else listing(name)["version"].split(".")[0]
    found = which(f"{name}@{abi}", env=TOOLKIT)[name]
    ours = DROP_INS / (soname(found["path"]) if found["path"] else found["file"])
    assert soname(ours) == ours.name
    nodes = subprocess.check_output(["readelf", "-V", ours], text=True).split()
    ours = exports(ours)
    assert {f for f in ours if not re.match("__cuda(R|Unr)egister", f)} == set(functions)
    theirs = exports(found["path"]) if found["path"] else {}
    # A symbol with no version serves every node that its file defines.
    assert [f for f, node in theirs.items() if node and ours.get(f) not in (None, "", node)] == []
    assert {node for f, node in theirs.items() if node and f in ours} <= set(nodes)


def test_with_no_device_a_program_whose_libraries_are_missing_starts(product):
    result = falling_back("no-device", product)
    assert result.said == NO_DEVICE
    assert "symbol" not in result.stderr
    assert "version information" not in result.stderr
    assert sum("drop-in stands in" in line for line in result.log) >= 2
    assert (
        launched("run", "sh", "-c", '"$0"; true', product, GPUSHIM_FALLBACK="no-device").said
        == NO_DEVICE
    )


@unsanitized
def test_a_drop_in_is_used_only_when_asked_for_and_only_for_a_missing_library(product):
    unasked = launched("run", product, status=None)
    assert "drop-in stands in" not in unasked.stderr
    present = falling_back("no-device", product, **TOOLKIT)
    # Nor does the real runtime get the driver's.
    assert "drop-in" not in present.stderr
    assert any(
        line.startswith("Successfully opened dynamic library libcudart") for line in present.log
    )


def test_a_drop_in_never_gets_itself(product):
    path = {"LD_LIBRARY_PATH": DROP_INS, "GPUSHIM_POLICY": "path"}
    result = run(product, env=path)
    assert result.stdout.splitlines() == NO_DEVICE
    assert "gpushim's drop-in, not NVIDIA's library" in result.stderr
    assert which("cudart", env=path)["cudart"]["reason"] == "link-stub"


@unsanitized
def test_a_program_that_links_the_driver_starts_without_one(tmp_path):
    listing("driver")
    placeholder = fake(tmp_path / "gone", DRIVER, EXPORTS="cuInit")
    linked = guest(tmp_path / "app", placeholder, imports="cuInit")
    assert falling_back("no-device", linked, "linked").said == ["100"]


@unsanitized
@pytest.mark.skipif(not (BUILD / "shim/cpu/driver").exists(), reason="no driver on the CPU")
def test_with_cpu_the_drivers_drop_in_answers_queries(tmp_path):
    major, minor = map(int, listing("driver")["version"].split(".")[:2])
    placeholder = driver(tmp_path / "gone", 0) / DRIVER[0]
    linked = link("driver_answers.c", tmp_path / "app", placeholder)
    assert falling_back("cpu", linked).said == [f"0 {1000 * major + 10 * minor} 0 no error"]


@pytest.mark.skipif(not (BUILD / "shim/cpu/cublas").exists(), reason="no cuBLAS on the CPU")
@pytest.mark.parametrize("machine", ["bare", "toolkit", "driver with no GPU", "old driver"])
def test_with_cpu_it_computes_a_right_product(product, tmp_path, machine):
    variables = {} if machine == "bare" else dict(TOOLKIT)
    if "driver" in machine:
        arguments = [1, 9000] if machine == "old driver" else [0]
        variables["GPUSHIM_DRIVER_PATH"] = driver(tmp_path, *arguments)
    assert falling_back("cpu", product, **variables).said == PRODUCT


@pytest.mark.skipif(not (BUILD / "shim/cpu/cublas").exists(), reason="no cuBLAS on the CPU")
@pytest.mark.parametrize(
    ("switches", "toolkit", "cause"),
    [
        ({"STATUS": "*(volatile int*)0"}, TOOLKIT, "crashed"),
        ({"STATUS": "(exit(3), 0)"}, TOOLKIT, "crashed"),
        ({"STATUS": "(sleep(20), 0)"}, TOOLKIT | {"GPUSHIM_PROBE_SECONDS": "1"}, "did not answer"),
        ({"CAPABILITY": 30}, TOOLKIT, "compute capability 3.0"),
        ({}, {}, "There is a GPU, but libcudart"),
    ],
)
def test_with_cpu_the_drop_ins_follow_runs_decision(product, tmp_path, switches, toolkit, cause):
    folder = driver(tmp_path, 1, **switches)
    result = falling_back("cpu", product, GPUSHIM_DRIVER_PATH=folder, **toolkit)
    assert result.said == PRODUCT
    (warning,) = [line for line in result.log if "run on gpushim's CPU back end" in line]
    assert cause in warning
    assert "libcuda.so.1 (" not in result.stderr


@unsanitized
def test_with_cpu_a_drop_in_stays_off_the_cpu_where_run_has_chosen_the_gpu(tmp_path):
    source = tmp_path / "late.c"
    source.write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\nint main(int n, char** name) {"
        "  dlopen(name[1], RTLD_NOW);"
        '  int (*count)(int*) = dlsym(dlopen(name[2], RTLD_NOW), "cudaGetDeviceCount");'
        '  printf("%d", count(&n)); }'
    )
    command = [link(source, tmp_path / "late", "-ldl"), DRIVER[0], file_of("cudart")[0]]
    assert falling_back("cpu", *command, GPUSHIM_PATH=driver(tmp_path, 1)).said == ["100"]


@pytest.mark.skipif(not (BUILD / "shim/cpu/cudnn").exists(), reason="no cuDNN on the CPU")
def test_with_cpu_cudnn_computes_too(tmp_path):
    listing("cudnn")
    rectifier = link("rectifier.c", tmp_path / "rectifier", *files("cudart", "cudnn"))
    assert falling_back("cpu", rectifier).said == ["0 2 0 4"]


def test_with_cpu_and_a_gpu_the_real_libraries_are_used(tmp_path):
    runtime = fake(tmp_path, file_of("cudart"), 4)
    command = [guest(tmp_path / "bin/app"), "open", runtime.name]
    assert falling_back("cpu", *command, GPUSHIM_PATH=driver(tmp_path, 1)).said == ["4"]


def test_with_cpu_an_older_runtime_that_has_the_gpu_meets_no_drop_in(tmp_path):
    fake(tmp_path, ("libcudart.so.10.1", ""), 4)
    random = fake(tmp_path, file_of("curand"), 5)
    app = guest(tmp_path / "bin/app")
    verbs = ["open", random.name, "open", "libcudart.so.10.1", "probe", file_of("cudnn")[0]]
    result = falling_back("cpu", app, *verbs, GPUSHIM_PATH=driver(tmp_path, 1, 10010))
    assert result.said[:2] == ["5", "4"]
    assert "the fallback cannot help, as this program may be using the GPU" in result.log[-1]


@unsanitized
def test_a_program_built_by_nvcc_starts(tmp_path):
    source = tmp_path / "kernel.cu"
    source.write_text(
        "#include <cstdio>\n__global__ void k() {}\n"
        "int main() { k<<<1, 1>>>(); puts(cudaGetErrorName(cudaGetLastError())); }"
    )
    object_file = nvcc([source], tmp_path / "kernel.o", "-c")
    shared = link(object_file, tmp_path / "shared", *files("cudart"), "-lstdc++")
    assert falling_back("no-device", shared).said == ["cudaErrorNoDevice"]


@unsanitized
@pytest.mark.parametrize("mode", ["no-device", "cpu"])
def test_a_static_runtime_is_named_as_the_cause(tmp_path, mode):
    archives = [file for root in CUDA_DIRS for file in root.glob("lib*/libcudart_static.a")]
    if not archives:
        pytest.skip("there is no libcudart_static.a")
    libraries = [archives[0], *files("cublas", "cublaslt"), "-lstdc++", "-ldl", "-lrt"]
    static = link("product.c", tmp_path / "static", *libraries)
    result = falling_back(mode, static)
    assert result.said[0].startswith("cudaError")
    assert f"{static} has the CUDA runtime linked statically" in result.stderr
    subprocess.run(["strip", static], check=True)
    assert "a CUDA runtime that is linked statically" in falling_back("cpu", static).stderr


@pytest.mark.parametrize("mode", ["no-device", "cpu"])
def test_another_major_is_named_as_the_cause(tmp_path, mode):
    runtime = fake(tmp_path / "gone", ("libcudart.so.9.0", ""), EXPORTS="runtime")
    result = falling_back(mode, guest(tmp_path / "app", runtime, imports="runtime"), status=127)
    assert f"gpushim's drop-in is {file_of('cudart')[0]}, another major version" in result.log[-1]


def test_with_abort_it_is_not_started_without_a_gpu(tmp_path):
    def cause(*command, **variables):
        result = falling_back("abort", *command, status=1, **variables)
        assert result.stdout == ""
        return result.stderr

    gpu = driver(tmp_path / "one", 1)
    assert "libcuda.so.1: not found" in cause("echo", "started")
    assert "finds no GPU" in cause("echo", "started", GPUSHIM_PATH=driver(tmp_path / "none", 0))
    assert falling_back("abort", "echo", "started", GPUSHIM_PATH=gpu).said == ["started"]
    runtime = fake(tmp_path / "lib", ("libcudart.so.12", ""), 4, EXPORTS="runtime")
    command = [guest(tmp_path / "app", runtime, imports="runtime"), "linked"]
    assert "libcudart.so.12 cannot be loaded" in cause(*command, GPUSHIM_PATH=gpu)
    old = driver(tmp_path / "old", 1, 11080)
    assert "CUDA 11.8 at most" in cause(*command, GPUSHIM_PATH=f"{old}:{runtime.parent}")
    kepler = driver(tmp_path / "kepler", 1, CAPABILITY=37)
    assert "CUDA 12 starts at 5.0" in cause(*command, GPUSHIM_PATH=f"{kepler}:{runtime.parent}")
    assert falling_back("abort", *command, GPUSHIM_PATH=f"{gpu}:{runtime.parent}").said == ["4"]


def test_an_installed_tree_can_be_moved(product, tmp_path):
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--tags", "runtime"]
    subprocess.run([*install, "--destdir", tmp_path / "staged"], check=True)
    (shimctl,) = (tmp_path / "staged").rglob("bin/shimctl")
    prefix = shutil.move(shimctl.parents[1], tmp_path / "my tools")
    command = [prefix / "bin/shimctl", "run", "--fallback", "no-device", "--", product]
    result = run(*command, env={"GPUSHIM_POLICY": "override"})
    assert result.stdout.splitlines() == NO_DEVICE
    assert str(BUILD) not in result.stderr
    assert {file.parent.name for file in prefix.rglob("libcudart.so*")} == {"drop-ins"}
