"""Runs the build's programs as separate processes, natively or under Wine or QEMU."""

import collections
import json
import os
import pathlib
import shlex
import subprocess

import pytest

TESTS = pathlib.Path(__file__).parent
BUILD = pathlib.Path(os.environ["TEST_BUILD"])
CC = shlex.split(os.environ["TEST_CC"])
WRAPPER = shlex.split(os.environ["TEST_WRAPPER"])
WINDOWS = os.environ["TEST_SYSTEM"] == "windows"
SANITIZER = os.environ["TEST_SANITIZER"]
CUDA_DIRS = [pathlib.Path(d) for d in os.environ["TEST_CUDA_DIRS"].split(os.pathsep) if d]

linux_only = pytest.mark.skipif(WINDOWS, reason="about Linux's loader or system calls")
windows_only = pytest.mark.skipif(not WINDOWS, reason="runs in the Windows build")
native_only = pytest.mark.skipif(bool(WRAPPER), reason="needs the build machine's own programs")
unsanitized = pytest.mark.skipif(
    SANITIZER != "none", reason="a sanitizer's runtime gets in the way"
)
with_back_end = pytest.mark.skipif(
    not (BUILD / "shim/cpu" / ("gpushim-cpu.dll" if WINDOWS else "gpushim-cpu.so")).exists(),
    reason="this build has no CPU back end",
)

Library = collections.namedtuple(
    "Library", "name path version source reason message loaded verdicts"
)


def native(path):
    """A path as the program under test spells it."""
    return "Z:" + str(path).replace("/", "\\") if WINDOWS else str(path)


def program(name):
    return BUILD / (name + ".exe" if WINDOWS else name)


def environment(variables):
    """Nothing of the caller's steers the program, except what Wine and the sanitizers need."""
    kept = {
        k: v for k, v in os.environ.items() if k.startswith("WINE") or k.endswith("SAN_OPTIONS")
    }
    kept.update(PATH=os.defpath, LC_ALL="C.UTF-8", HOME="/nonexistent")
    if WINDOWS:
        kept["WINEPATH"] = ";".join([native(BUILD / "shim"), variables.pop("PATH", "")])
    return kept | {k: native(v) if isinstance(v, pathlib.Path) else v for k, v in variables.items()}


def run(executable, *arguments, env=None, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    words = [native(a) if isinstance(a, pathlib.Path) else a for a in arguments]
    result = subprocess.run(
        [*WRAPPER, executable, *words],
        env=environment(dict(env or {})),
        encoding="utf-8",
        timeout=120,
        check=False,
        **options,
    )
    assert status in (None, result.returncode), f"{result.stdout}\n{result.stderr}"
    return result


class Host:
    """What tests/shim/host.cc printed."""

    def __init__(self, *verbs, executable=None, options=None, **variables):
        variables.setdefault("GPUSHIM_POLICY", "override,app,path")
        result = run(executable or program("tests/host"), *verbs, env=variables, **(options or {}))
        rows = [line.split("\t") for line in result.stdout.splitlines()]
        self.libraries = [Library(*row[1:]) for row in rows if row[0] == "library"]
        self.said = [row[0] for row in rows if row[0] != "library"]
        self.stderr = result.stderr or ""
        self.log = [line.split("] ", 1)[1] for line in self.stderr.splitlines() if "] " in line]
        self.started = [
            int(line[15:])
            for line in self.stderr.splitlines()
            if line.startswith("constructor of ")
        ]


def shimctl(*arguments, **options):
    return run(program("tools/shimctl/shimctl"), *arguments, **options)


def which(*arguments, status=None, **options):
    """The libraries of `which --json`, by name."""
    document = json.loads(shimctl("which", "--json", *arguments, status=status, **options).stdout)
    return {library["name"]: library for library in document["libraries"]}


def doctor(*arguments, status=None, **options):
    return json.loads(shimctl("doctor", "--json", *arguments, status=status, **options).stdout)


def fake(folder, name, identity=1, *, links=(), source="library.c", **switches):
    """Compiles a fake library. `name` is (Linux's, Windows')."""
    path = folder / name[WINDOWS]
    folder.mkdir(parents=True, exist_ok=True)
    defines = [f"-D{key}={value}" for key, value in (switches | {"ID": identity}).items()]
    naming = [] if WINDOWS else [f"-Wl,-soname,{path.name}", "-fPIC"]
    subprocess.run(
        [*CC, "-shared", *defines, *naming, TESTS / "fakes" / source, *links, "-o", path],
        check=True,
    )
    return path


DRIVER = ("libcuda.so.1", "nvcuda.dll")
CUDART = ("libcudart.so.10.1", "cudart64_101.dll")
CUBLAS = ("libcublas.so.10", "cublas64_10.dll")
CUBLASLT = ("libcublasLt.so.10", "cublasLt64_10.dll")
CUDNN = ("libcudnn.so.7", "cudnn64_7.dll")
