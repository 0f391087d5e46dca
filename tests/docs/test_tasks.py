"""The task pages about `doctor`, followed as they are written. tests/adoption has the others."""

import os
import re
import shutil

import pytest
import sample_machine
from harness import fake, native_only, program, unsanitized
from manual import blocks, follow
from sample_packages import Environment, compiled, driver_in, opening

pytestmark = [native_only, unsanitized]
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")

CUBLAS = "libcublas.so.12"
TRAIN = f"""#include <dlfcn.h>
int main(void) {{ return !dlopen("libcuda.so.1", RTLD_NOW) || !dlopen("{CUBLAS}", RTLD_NOW); }}"""


def with_ctranslate2(prefix):
    """Like the real package, it opens cuBLAS by name and requires no wheel of NVIDIA's."""
    environment = Environment(prefix)
    compiled(environment.site / "ctranslate2/_ext.so", opening("libcuda.so.1", CUBLAS))
    environment.record("ctranslate2", "4.9.5", "ctranslate2")
    return environment


def add_cublas(environment):
    """As pip would: where ctranslate2 does not look."""
    folder = environment.site / "nvidia/cublas/lib"
    for name in (CUBLAS, "libcublasLt.so.12"):
        fake(folder, (name,))
    environment.record("nvidia_cublas_cu12", "12.4.5.8", "nvidia")
    return folder


@pytest.fixture
def variables(tmp_path):
    path = [tmp_path / "bin", program("tools/shimctl"), os.defpath]
    return {"PATH": ":".join(map(str, path)), "LD_LIBRARY_PATH": driver_in(tmp_path / "driver")}


def stand_in(folder, name, script):
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin" / name).write_text("#!/bin/sh\n" + script)
    (folder / "bin" / name).chmod(0o755)


def test_the_readmes_diagnosis(tmp_path):
    with_ctranslate2(tmp_path / "venv")
    lib = tmp_path / "usr/local/cuda/lib"
    for name in ("libcublas.so.13", "libcublasLt.so.13"):
        sample_machine.versioned(lib, (name,), "13.1.0.3")
    options = ["doctor", "--assume-driver", "580.95.05"]
    said = sample_machine.inspected(tmp_path, *options, variables="VIRTUAL_ENV=/venv")
    (block,) = blocks("README.md", "console")
    assert block.split()[3:] == said.split("\n\n")[0].split()


def test_a_gpu_that_is_not_used(tmp_path, variables):
    ask, keep, watch, pasted, report = blocks("docs/tasks/gpu-not-used.md", "sh")
    environment = with_ctranslate2(tmp_path / ".venv")
    add_cublas(environment)
    compiled(environment.python, TRAIN, shared=False)
    activate = f"export VIRTUAL_ENV={environment.prefix} PATH={environment.prefix}/bin:$PATH\n"
    (environment.prefix / "bin/activate").write_text(activate)
    here = {"cwd": tmp_path, "env": variables}

    said = follow(ask, **here, status=1)
    assert "Verdict: fails" in said
    assert "Verdict: fails" in follow(activate, "shimctl doctor --report", **here, status=1)

    assert "not-searched" in follow(activate, watch, **here, status=1)
    (fix,) = re.findall(r"(?m)^ +(export .*\n)", said)
    assert "Verdict: gpu" in follow(fix, ask, **here)

    follow(fix, keep, **here)
    assert follow(ask, watch, **here).count("Verdict: gpu") == 2

    (tmp_path / "pasted.txt").write_text("RuntimeError: Found no NVIDIA driver on your system.")
    assert "no-driver" in follow("set +e\n", ask, pasted, report, **here)
    assert "ctranslate2 4.9.5" in (tmp_path / "report.md").read_text()


@needs_jq
def test_checks_before_a_job(tmp_path, variables):
    function, alone, unpack, in_image, on_nodes = blocks("docs/tasks/check-before-a-job.md", "sh")
    here = {"cwd": tmp_path, "env": variables}
    folder = add_cublas(with_ctranslate2(tmp_path / ".venv"))
    activate = tmp_path / ".venv/bin/activate"
    activate.write_text("")
    stand_in(tmp_path, "srun", 'shift 3\nexec "$@"\n')
    said = follow("set +e\n", function, alone, **here, status=1)
    assert re.search(
        rf"node-.*\.json: .*\n  ctranslate2 .* {CUBLAS}",
        follow(function, on_nodes, **here, status=1),
    )

    activate.write_text(*re.findall(r"(?m)^ +(export .*\n)", said))
    (tmp_path / "node-retired.json").write_text('{"verdict": "cpu"}')
    assert follow(function, alone, on_nodes, **here) == "true\ntrue\n"

    shutil.copytree(tmp_path / ".venv", tmp_path / "layers/opt/venv")
    inside = f"/opt/venv/{folder.relative_to(tmp_path / '.venv')}"
    docker = f"export) tar -cC layers . ;; inspect) echo LD_LIBRARY_PATH={inside} ;;"
    stand_in(tmp_path, "docker", f"case $1 in {docker} esac\n")
    assert follow(function, unpack, in_image, **here) == "true\n"
    said = follow("set +e\n: >image.env\n", function, in_image, **here, status=1)
    assert f"export LD_LIBRARY_PATH={inside}" in said


@needs_jq
def test_no_check_passes_when_doctor_or_the_scheduler_cannot_run(tmp_path, variables):
    function, alone, _unpack, in_image, on_nodes = blocks("docs/tasks/check-before-a-job.md", "sh")
    here = {"cwd": tmp_path, "env": variables}
    stand_in(tmp_path, "srun", 'shift 3\nexec "$@"\n')
    for check in (alone, in_image, on_nodes):
        assert follow("set +e\n", function, check, **here, status=1) == "false\n"
    stand_in(tmp_path, "srun", """echo '{"verdict": "gpu"}' >node-1.json; exit 1\n""")
    assert follow("set +e\n", function, on_nodes, **here, status=1) == ""
