"""`shimctl bundle`. tests/release moves its bundles to a root with nothing else in it."""

import os
import re
import shutil
import subprocess

import pytest
from guests import guest, rpath, runpath
from harness import (
    BUILD,
    CUBLAS,
    CUBLASLT,
    CUDART,
    CUDNN,
    DRIVER,
    WINDOWS,
    fake,
    linux_only,
    native_only,
    run,
    shimctl,
    unsanitized,
    with_back_end,
)
from linking import CPU, INCLUDES, NOTHING, file_of, link, stubs

pytestmark = unsanitized
OWN = ("libown.so.1", "own.dll")
ALONE = {"WINEPATH": ""}


def bundle(program, folder, *options, status=0, **variables):
    env = {"GPUSHIM_POLICY": "override,app"} | variables
    return shimctl("bundle", program, folder, *options, env=env, status=status)


def names_in(folder):
    return {file.name for file in folder.rglob("*") if not file.is_dir()}


def loaded_by(program):
    """ld.so's own account of the files that it maps."""
    said = run(program, env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    return {name: os.path.realpath(path) for name, path in re.findall(r"(\S+) => (.*) \(0x", said)}


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    if not list(BUILD.glob("shim/cpu/*.p/cublas_*")):
        pytest.skip("this build has no cuBLAS on the CPU")
    return link("product.c", tmp_path_factory.mktemp("app") / "app", *stubs("cudart", "cublas"))


@with_back_end
def test_a_moved_bundle_computes_with_its_own_back_end(product, tmp_path):
    bundle(product, tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved é")
    variables = CPU | ALONE | {"LD_DEBUG": "files"}
    result = run(moved / "bin" / product.name, env=variables)
    assert "76 100 103 136" in result.stdout
    assert str(BUILD) not in result.stderr


@native_only
@pytest.mark.parametrize("kind", [["-pie", "-fPIE"], ["-no-pie"], ["-Wl,-z,now", "-s"]])
@pytest.mark.parametrize("search", [rpath, runpath, None])
def test_every_library_but_glibcs_comes_from_the_bundle(tmp_path, kind, search):
    inner = fake(tmp_path / "inner", ("libinner.so.2",), EXPORTS="inner")
    links = [inner, runpath(inner.parent)]
    own = fake(tmp_path / "own", OWN, IMPORTS="inner", EXPORTS="own", links=links)
    app = guest(
        tmp_path / "app", own, *kind, *([search(own.parent)] if search else []), imports="own"
    )
    before = app.read_bytes()
    bundle(app, tmp_path / "out", **({} if search else {"LD_LIBRARY_PATH": own.parent}))
    assert app.read_bytes() == before
    copy = tmp_path / "out/bin/app"
    loaded = loaded_by(copy)
    assert {n for n, path in loaded.items() if "/out/lib/" in path} == {own.name, inner.name}
    assert names_in(tmp_path / "out") == {"app", own.name, inner.name}
    assert "constructor of" in run(copy).stderr
    headers = subprocess.run(["readelf", "-a", copy], capture_output=True, text=True, check=True)
    assert headers.stderr == ""
    assert "Library rpath: [$ORIGIN/../lib]" in headers.stdout


@native_only
def test_a_program_that_does_not_find_libgpushim_gets_shimctls(tmp_path):
    app = link("product.c", tmp_path / "app", *stubs("cudart", "cublas")[:-1])
    run(app, status=127)
    bundle(app, tmp_path / "out")
    assert run(tmp_path / "out/bin/app", env=NOTHING).stdout == "cudaErrorNoDevice 0\n"


@with_back_end
def test_with_cuda_it_opens_its_own_copies_and_has_no_driver(product, tmp_path):
    cuda = tmp_path / "cuda"
    fake(cuda, file_of("cudart"), 4, source="cudart.c", links=INCLUDES)
    fake(cuda, file_of("cublas"), source="cublas.c", links=INCLUDES)
    fake(cuda, DRIVER, source="driver.c", VERSION=99000, STATUS=0)
    fake(cuda, CUDNN)
    said = bundle(product, tmp_path / "out", "--with-cuda", GPUSHIM_PATH=cuda).stdout
    assert "NVIDIA's licence terms govern passing them on" in said
    assert names_in(tmp_path / "out") & names_in(cuda) == {
        file_of(name)[WINDOWS] for name in ("cudart", "cublas")
    }
    shutil.rmtree(cuda)
    result = run(
        tmp_path / "out/bin" / product.name, env=ALONE | {"GPUSHIM_POLICY": "app"}, status=None
    )
    assert result.stdout.startswith("cudaSuccess 4")
    assert re.search(r"Successfully opened .*out.(lib|bin).\w*cudart", result.stderr)


@native_only
def test_with_cuda_what_is_opened_later_comes_too(tmp_path):
    cuda = tmp_path / "cuda"
    zlib = fake(cuda, ("libzed.so.1",), EXPORTS="zed")
    cudnn = fake(cuda, ("libcudnn.so.9",), EXPORTS="cudnnCreate")
    fake(cuda, ("libcudnn_graph.so.9",), IMPORTS="zed", links=[zlib])
    for name in ("cudnn_ops.so.9", "cublas.so.12", "cublasLt.so.12", "nvrtc.so.12", "cufft.so.11"):
        fake(cuda, (f"lib{name}",))
    app = guest(tmp_path / "app", cudnn, runpath(cuda), imports="cudnnCreate")
    bundle(app, tmp_path / "out", "--with-cuda")
    assert names_in(tmp_path / "out/lib") == names_in(cuda) - {"libcufft.so.11"}


@native_only
def test_a_library_keeps_its_full_name_and_gets_its_short_one(tmp_path):
    cudart = fake(tmp_path / "cuda", CUDART, EXPORTS="cudaFree")
    real = cudart.rename(f"{cudart}.243")
    cudart.symlink_to(real.name)
    app = guest(tmp_path / "app", cudart, runpath(cudart.parent), imports="cudaFree")
    bundle(app, tmp_path / "out", "--with-cuda")
    assert loaded_by(tmp_path / "out/bin/app")[cudart.name] == str(tmp_path / "out/lib" / real.name)
    assert (tmp_path / "out/lib" / real.name).read_bytes() == real.read_bytes()


@native_only
@pytest.mark.parametrize(
    "change", [lambda it: it[:-1], lambda it: it + b"x", lambda it: it[:-1] + b"x"]
)
def test_a_large_library_is_copied_whole_and_compared_to_its_end(tmp_path, change):
    cudart = fake(tmp_path / "cuda", CUDART, EXPORTS="cudaFree")
    app = guest(tmp_path / "app", cudart, runpath(cudart.parent), imports="cudaFree")
    whole = cudart.read_bytes() + bytes(range(251)) * 12_000
    cudart.write_bytes(whole)
    copy = tmp_path / "out/lib" / cudart.name
    for _ in range(2):
        bundle(app, tmp_path / "out", "--with-cuda")
        assert copy.read_bytes() == whole
    copy.write_bytes(change(whole))
    assert "is in the way" in bundle(app, tmp_path / "out", "--with-cuda", status=2).stderr
    assert copy.read_bytes() == change(whole)


def test_nvidias_libraries_stay_out_and_it_says_what_that_costs(tmp_path):
    driver = fake(tmp_path, DRIVER, EXPORTS="cuInit")
    fake(tmp_path, CUBLASLT)
    cublas = fake(tmp_path, CUBLAS, EXPORTS="cublasCreate")
    own = fake(tmp_path, OWN, EXPORTS="own", IMPORTS="cuInit", links=[driver])
    keep = (
        [] if WINDOWS else ["-Wl,--no-as-needed", runpath(tmp_path), f"-Wl,-rpath-link,{tmp_path}"]
    )
    app = guest(
        tmp_path / "app", *keep, own, cublas, imports="own" if not WINDOWS else "cublasCreate"
    )
    said = bundle(app, tmp_path / "out").stdout
    assert not names_in(tmp_path / "out") & {driver.name, cublas.name}
    assert f"{cublas.name} is linked directly" in said
    assert WINDOWS or f"links {driver.name}, which comes with NVIDIA's driver" in said


def test_with_a_library_missing_nothing_is_written(tmp_path):
    own = fake(tmp_path / "gone", OWN, EXPORTS="own")
    app = guest(tmp_path / "app", own, imports="own")
    assert (
        f"needs {own.name}, which was not found" in bundle(app, tmp_path / "out", status=1).stderr
    )
    assert not (tmp_path / "out").exists()


@with_back_end
def test_with_cuda_missing_nothing_is_written(product, tmp_path):
    said = bundle(product, tmp_path / "out", "--with-cuda", status=1).stderr
    assert file_of("cudart")[WINDOWS] in said
    assert not (tmp_path / "out").exists()


@native_only
def test_it_replaces_its_own_program_and_nothing_else(tmp_path):
    own = fake(tmp_path / "own", OWN, EXPORTS="own")
    app = guest(tmp_path / "app", own, runpath(own.parent), imports="own")
    out = tmp_path / "out"
    for _ in range(2):
        bundle(app, out)
    first = (out / "bin/app").read_bytes()
    bundle(out / "bin/app", out)
    assert (out / "bin/app").read_bytes() == first
    bundle(guest(app, own, runpath(own.parent), "-O2", imports="own"), out)
    assert (out / "bin/app").read_bytes() != first


@linux_only
@pytest.mark.parametrize("place", ["bin/app", "lib/libown.so.1", "lib", "."])
@pytest.mark.parametrize("is_link", [False, True])
def test_what_is_in_the_way_stays_and_nothing_is_written(tmp_path, place, is_link):
    own = fake(tmp_path / "own", OWN, EXPORTS="own")
    app = guest(tmp_path / "app", own, runpath(own.parent), imports="own")
    theirs = tmp_path / "top/out" / place
    theirs.parent.mkdir(parents=True)
    if is_link:
        theirs.symlink_to(tmp_path / "nowhere")
    else:
        theirs.write_text("mine")
    assert f"{theirs} is in the way" in bundle(app, tmp_path / "top/out", status=2).stderr
    assert names_in(tmp_path / "top") == {theirs.name}
    assert not (tmp_path / "nowhere").exists()
    assert is_link or theirs.read_text() == "mine"


def test_what_is_no_program_is_named(tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    whole = guest(tmp_path / "app").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:2000])
    for program, words in [
        (tmp_path / "absent", "no such file"),
        (tmp_path, "not a file"),
        (tmp_path / "script", "is no compiled program"),
        (tmp_path / "cut", "is no compiled program"),
        (fake(tmp_path, OWN), "is a shared library"),
    ]:
        assert words in bundle(program, tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()
