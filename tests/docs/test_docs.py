"""The docs' code compiles, their output is what the programs print, and their links lead somewhere.

The C, CMake and Meson blocks are built and run by tests/adoption.
"""

import json
import re
import shutil
import subprocess
import sys

import pytest
import sample_machine
from harness import BUILD, CUDART, CUDNN, fake, native_only, program, run, unsanitized
from linking import CXX, INCLUDES, NOTHING
from manual import PAGES, ROOT, blocks

pytestmark = [native_only, unsanitized]


def every(language):
    return [
        pytest.param(block, id=str(page.relative_to(ROOT)))
        for page in PAGES
        for block in blocks(page, language)
    ]


@pytest.mark.parametrize("block", every("cpp"))
def test_cpp_compiles(block, tmp_path):
    lines = block.splitlines()
    outer = [line for line in lines if line.startswith(("#include", "__global__"))]
    body = [line for line in lines if line not in outer]
    usual = ["#include <gpushim/gpushim.hpp>", "#include <iostream>"]
    has_kernel = "__global__" in block
    if has_kernel and not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    source = tmp_path / ("block.cu" if has_kernel else "block.cc")
    source.write_text("\n".join([*usual, *outer, "void block() {", *body, "}"]))
    compiler = ["nvcc", "-c"] if has_kernel else [*CXX, "-fsyntax-only"]
    subprocess.run([*compiler, "-std=c++17", *INCLUDES, source], cwd=tmp_path, check=True)


@pytest.mark.parametrize("block", every("python"))
def test_python_runs(block, tmp_path):
    fake(tmp_path, CUDART)
    fake(tmp_path, ("libcudnn.so.8",), EXPORTS="cudnnGetVersion")
    fake(tmp_path, ("libcudnn_ops_infer.so.8",))
    (tmp_path / "tensorflow.py").touch()
    variables = NOTHING | {"GPUSHIM_PATH": tmp_path, "PYTHONPATH": BUILD / "shim/python"}
    result = run(sys.executable, "-Bc", "import gpushim\n" + block, env=variables, cwd=tmp_path)
    assert "Successfully opened" in result.stderr


def steady(text):
    """Without what differs from run to run: times, lines of our source, and processes' numbers."""
    text = re.sub(r"(?m)^[\d-]{10} [\d:.]{15}:", "...", text)
    return re.sub(r"(\.cc:|process |\"process\": )\d+", r"\g<1>0", text)


def shown(page):
    (block,) = blocks(page, "console")
    return steady(re.sub(r"(?m)^\$ .*\n", "", block))


def test_the_table_of_which(tmp_path):
    requests = blocks("docs/shimctl.md", "console")[0].splitlines()[0].split(" which ")[1].split()
    root = sample_machine.with_conda(tmp_path)
    assert shown("docs/shimctl.md") == sample_machine.inspected(root, "which", *requests)


def test_trace_and_then_run(tmp_path):
    folder = sample_machine.train(tmp_path)
    printed = [
        sample_machine.launched(tmp_path, folder, command, GPUSHIM_PATH=tmp_path / "opt/cudnn")
        for command in ("trace", "run")
    ]
    assert shown("docs/run.md") == steady("".join(printed))


def test_the_product_on_the_cpu():
    if not list(BUILD.glob("shim/cpu/*.p/cublas_*")):
        pytest.skip("this build has no cuBLAS on the CPU")
    result = run(program("examples/product"), env=NOTHING | {"GPUSHIM_FALLBACK": "cpu"})
    assert shown("docs/cpu/README.md") == steady(result.stderr + result.stdout)


def test_the_log(tmp_path):
    lib = sample_machine.with_conda(tmp_path) / "opt/env/lib"
    assert (lib / CUDNN[0]).exists()
    variables = {"CONDA_PREFIX": lib.parent, "GPUSHIM_POLICY": "conda"}
    said = run(program("examples/versions"), "cudart", "cudnn@8", env=variables, status=1).stderr
    for line in blocks("docs/embedding.md", "text")[0].splitlines():
        assert steady(line) in steady(said.replace(str(tmp_path), "")).splitlines()


@pytest.mark.parametrize(
    ("page", "place", "command"),
    [("shimctl", 0, "which"), ("doctor", 0, "doctor"), ("run", 0, "trace")],
)
def test_json(page, place, command, tmp_path):
    real = json.dumps(getattr(sample_machine, f"{command}_json")(tmp_path))
    assert json.loads(steady(blocks(f"docs/{page}.md", "json")[place])) == json.loads(steady(real))


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\w`?\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for path in re.findall(r"`((?:loader|shim|stubs|tools|tests|examples|docs)/[\w./-]*)", text):
        assert (ROOT / path).exists()
