"""A tarball from `meson dist` is built and installed; only the tree is kept, and it is moved."""

import shutil

import pytest
from copies import call, repository, settings_file


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    source = repository(folder / "source")
    call("meson", "setup", "build", "-Dstubs=[]", "-Dtests=disabled", cwd=source)
    call("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=source)
    (made,) = source.glob("build/meson-dist/gpushim-*.tar.gz")
    kept = made.rename(folder / made.name)
    shutil.rmtree(source)
    return kept


def installed(tarball, folder, *options):
    shutil.unpack_archive(tarball, folder)
    (source,) = folder.glob("gpushim-*")
    options = [f"--prefix={folder}/first", f"--native-file={settings_file(folder)}", *options]
    call("meson", "setup", "build/install", "-Dtests=disabled", *options, cwd=source)
    call("meson", "install", "-C", "build/install", cwd=source)
    shutil.rmtree(source)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def shared(tarball, tmp_path_factory):
    return installed(tarball, tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def static(tarball, tmp_path_factory):
    options = ["--libdir=lib", "-Ddefault_library=static", "-Dshimctl=disabled", "-Dnvcc=disabled"]
    return installed(tarball, tmp_path_factory.mktemp("static"), *options)


@pytest.fixture(params=["shared", "static"])
def prefix(request, tmp_path):
    tree = request.getfixturevalue(request.param)
    if request.param == "static":  # Such a host ships the back end beside itself.
        shutil.copy(tree / "lib/gpushim/gpushim-cpu.so", tmp_path)
    return tree
