"""Packs a build's GPU tests with the script that runs them, and prints the archive's path."""

import argparse
import shutil
import tempfile
from pathlib import Path

from built import ROOT, Build


def pack(build: Build, folder: Path, programs: list[str]) -> str:
    name = f"gpushim-gpu-kit-{build.version}-cuda{build.cuda_major()}-linux-{build.architecture()}"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, name)
        for program in programs:
            (tree / program).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(build.folder / program, tree / program)
        shutil.copy(ROOT / "tests/gpu/report.sh", tree)
        return build.make_archive(tree, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path, help="where the archive goes")
    parser.add_argument("programs", nargs="+", help="paths in the build directory")
    arguments = parser.parse_args()
    print(pack(Build(arguments.build), arguments.folder, arguments.programs))


if __name__ == "__main__":
    main()
