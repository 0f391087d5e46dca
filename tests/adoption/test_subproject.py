"""The wrap and the build file of the docs, with a local git URL."""

import shutil

import pytest
from copies import call, repository
from harness import CUDA_DIRS, run
from linking import renumbered
from manual import ROOT, blocks


def test_a_subproject_builds_only_what_is_used_and_checks_the_headers(tmp_path):
    upstream, app = repository(tmp_path / "upstream"), tmp_path / "app"
    (app / "subprojects").mkdir(parents=True)
    (wrap,) = blocks("docs/installing.md", "ini")
    (app / "subprojects/gpushim.wrap").write_text(
        wrap.replace("/path/to/gpushim", upstream.as_uri())
    )
    (app / "meson.build").write_text(*blocks("docs/installing.md", "meson"))
    shutil.copy(ROOT / "examples/product.cc", app)
    headers = ",".join(map(str, CUDA_DIRS))
    options = [f"--prefix={tmp_path}/first", "--libdir=lib", "--buildtype=plain"]
    call("meson", "setup", "build", *options, f"-Dgpushim:nvidia_dirs={headers}", cwd=app)
    shutil.rmtree(upstream)
    call("meson", "install", "-C", "build", cwd=app)

    made = {file.name for file in app.glob("build/subprojects/**/*") if file.is_file()}
    assert {name for name in made if name.endswith(".a")} == {
        "libloader.a",
        "libgpushim-cudart.a",
        "libgpushim-cublas.a",
    }
    assert not made & {"shimctl", "gpushim-cpu.so", "cudnn_table.cc", "versions"}

    (app / "build/app").rename(tmp_path / "product")
    older = renumbered(app / "older", "CUDART_VERSION", -1000)
    script = (app / "meson.build").read_text()
    (app / "meson.build").write_text(
        script.replace("dependencies:", f"include_directories: '{older.name}', dependencies:")
    )
    with pytest.raises(AssertionError, match="the cudart stub was built for CUDA"):
        call("ninja", "-C", "build", "app.p/product.cc.o", cwd=app)
    shutil.rmtree(app)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    variables = {"LD_LIBRARY_PATH": moved / "lib", "GPUSHIM_POLICY": "override"}
    said = run(tmp_path / "product", env=variables, status=1).stderr
    assert "Could not load dynamic library 'libcudart.so." in said
    assert "cudaMalloc failed with status 100" in said
    found = variables | {"GPUSHIM_PATH": ":".join(map(str, CUDA_DIRS))}
    said = run(tmp_path / "product", env=found, status=None).stderr
    assert "Successfully opened dynamic library libcudart.so." in said
