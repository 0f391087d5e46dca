"""The README's build line and the task pages about building, followed as they are written."""

import os
import shutil

import pytest
from manual import ROOT, blocks, follow

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

RIGHT = "0 wrong bins, on CPU (gpushim): "


@pytest.fixture
def home(shared, tmp_path):
    """A home folder with gpushim installed in it, and no visible GPU."""
    if not (shared / "bin/gpushim-nvcc").exists():
        pytest.skip("gpushim-nvcc was not built")
    (tmp_path / ".local").symlink_to(shared)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return {"cwd": tmp_path, "env": os.environ | {"HOME": tmp_path, "CUDA_VISIBLE_DEVICES": ""}}


def steps(page, tree):
    """The manual installs with `--libdir lib`, and this tree has the system's default."""
    (folder,) = tree.glob("**/pkgconfig")
    libdir = f".local/{folder.parent.relative_to(tree)}/"
    return [block.replace(".local/lib/", libdir) for block in blocks(page, "sh")]


def test_the_readmes_build_line(home):
    _set_up, build = blocks("README.md", "sh")
    assert follow("PATH=~/.local/bin:$PATH\n", build, **home).startswith(RIGHT)


def test_shipping_one_binary(shared, home):
    *first, last = steps("docs/tasks/ship-one-binary.md", shared)
    histogram, product = follow(*first, "rm .local\n", last, **home).splitlines()[-2:]
    assert histogram.startswith(RIGHT)
    assert product == "22 28 49 64"


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_testing_without_a_gpu(shared, home):
    page = "docs/tasks/test-without-a-gpu.md"
    (home["cwd"] / "CMakeLists.txt").write_text(*blocks(page, "cmake"))
    said = follow(*steps(page, shared), **home)
    assert said.count(RIGHT) == 2
    assert "100% tests passed" in said
    assert said.endswith("$1 = 0\n")
