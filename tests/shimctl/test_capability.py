"""A GPU's compute capability limits the release. The figures are from NVIDIA's release notes."""

import json
import shutil

import pytest
from harness import DRIVER, doctor, fake, linux_only, shimctl
from sample_machine import versioned

pytestmark = linux_only
RUNTIMES = {"10.2": "10.2", "11.8": "11.0", "12.9": "12", "13.0": "13"}


@pytest.fixture(scope="module")
def toolkits(tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    for release, abi in RUNTIMES.items():
        folder = root / f"usr/local/cuda-{release}/lib64"
        versioned(folder, (f"libcudart.so.{abi}",), f"{release}.1")
    versioned(root / "usr/local/cuda-13.0/lib64", ("libnvJitLink.so.13",), "13.0.1")
    versioned(root / "usr/lib64", DRIVER, "580.95.05")
    return root


@pytest.fixture
def machine(toolkits, tmp_path):
    def with_gpus(*models):
        shutil.copytree(toolkits, tmp_path, symlinks=True, dirs_exist_ok=True)
        for bus, model in enumerate(models):
            folder = tmp_path / f"proc/driver/nvidia/gpus/0000:0{bus}:00.0"
            folder.mkdir(parents=True)
            (folder / "information").write_text(f"Model: \t\t {model}\nIRQ: 16\n")
        return ["--root", tmp_path]

    return with_gpus


def chosen(*arguments, status=0):
    return json.loads(shimctl("which", "--json", *arguments, status=status).stdout)


@pytest.mark.parametrize(
    ("models", "release"),
    [
        (["Tesla V100-SXM2-16GB"], "12.9"),
        (["NVIDIA GeForce GTX 1080 Ti", "Tesla M40"], "12.9"),
        (["Quadro M4000"], "12.9"),
        (["Tesla K80"], "11.8"),
        (["GeForce GTX 760"], "10.2"),
        (["Tesla T4"], "13.0"),
        (["Tesla V100-SXM2-16GB", "NVIDIA A100-SXM4-40GB"], "13.0"),
    ],
)
def test_which_takes_the_newest_release_that_a_gpu_supports(machine, models, release):
    arguments = machine(*models)
    for document in (chosen(*arguments, "cudart"), chosen(*arguments)):
        assert (document["cuda"], document.get("notes")) == (release, None)


def test_a_release_that_has_dropped_the_gpu_is_refused_with_the_figures(machine):
    (runtime,) = chosen(*machine("Tesla V100-SXM2-16GB"), "cudart@13", status=1)["libraries"]
    assert runtime["reason"] == "gpu-unsupported"
    assert "compute capability 7.0, and CUDA 13 starts at 7.5" in runtime["detail"]


def test_a_compiler_may_be_for_another_machines_gpu(machine):
    (linker,) = chosen(*machine("Tesla V100-SXM2-16GB"), "nvjitlink@13")["libraries"]
    assert linker["version"] == "13.0.1"


@pytest.mark.parametrize("models", [[], ["Graphics Device"], ["Tesla K80", "Graphics Device"]])
def test_an_unknown_capability_limits_nothing_and_is_said_to_be_unknown(machine, models):
    arguments = machine(*models)
    document = chosen(*arguments, "cudart")
    (note,) = document["notes"]
    assert (document["cuda"], "compute capability is not known" in note) == ("13.0", True)
    assert note in shimctl("which", *arguments, "cudart").stdout


def test_doctor_takes_the_capability_from_the_driver(tmp_path):
    fake(tmp_path, DRIVER, source="driver.c", VERSION=13000, STATUS=0, CAPABILITY=70)
    fake(tmp_path, ("libcudart.so.13",))
    variables = {"LD_LIBRARY_PATH": tmp_path, "GPUSHIM_POLICY": "path"}
    document = doctor(env=variables, status=1)
    assert [finding["reason"] for finding in document["findings"]] == ["gpu-unsupported"]
    fake(tmp_path, ("libcudart.so.12",))
    assert doctor(env=variables, status=0)["verdict"] == "gpu"
