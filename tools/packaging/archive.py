#!/usr/bin/env python3
"""Packs what a finished build installs into a tarball, or a zip for Windows. Prints its path."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True  # The source tree may be read-only.

from built import Build  # noqa: E402


def name_of(build: Build) -> str:
    if build.is_for_windows:
        return f"gpushim-{build.version}-windows-x86_64"
    if major := build.cuda_major():
        return f"gpushim-sdk-{build.version}-cuda{major}-linux-{build.architecture()}"
    return f"gpushim-{build.version}-linux-{build.architecture()}"


def add_libraries_for_msvc(tree: Path, scratch: Path) -> None:
    """The stubs serve as they are. MinGW's import library is not in Microsoft's format."""
    for stub in tree.glob("lib/libgpushim-*.a"):
        shutil.copy(stub, stub.with_name(stub.stem.removeprefix("lib") + ".lib"))
    dll = tree / "bin/libgpushim-0.dll"
    table = subprocess.check_output(["llvm-readobj-22", "--coff-exports", dll], text=True)
    names = [line.split()[1] for line in table.splitlines() if line.split()[:1] == ["Name:"]]
    definitions = scratch / "gpushim.def"
    definitions.write_text("\n".join([f"LIBRARY {dll.name}", "EXPORTS", *names, ""]))
    library = tree / "lib/gpushim.lib"
    subprocess.run(
        ["llvm-dlltool-22", "-m", "i386:x86-64", "-d", definitions, "-l", library], check=True
    )


def add_openblas(build: Build, tree: Path) -> None:
    """On Windows the back end imports it."""
    if "gpushim-cpu.dll" in build.files:
        for folder in build.options["library_dirs"]:
            for dll in Path(folder).glob("*.dll"):
                shutil.copy(dll, tree / "bin")


def pack(build: Build, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        stage, tree = Path(scratch, "stage"), Path(scratch, name_of(build))
        install = ["meson", "install", "--no-rebuild", "--quiet", "--strip", f"--destdir={stage}"]
        subprocess.run(install, cwd=build.folder, check=True)
        (stage / build.options["prefix"].lstrip("/")).rename(tree)
        if build.is_for_windows:
            add_libraries_for_msvc(tree, Path(scratch))
            add_openblas(build, tree)
            for unused in tree.glob("bin/*.dll.a"):  # Nothing links a module.
                unused.unlink()
        return build.make_archive(tree, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path, help="where the archive goes")
    arguments = parser.parse_args()
    print(pack(Build(arguments.build), arguments.folder))


if __name__ == "__main__":
    main()
