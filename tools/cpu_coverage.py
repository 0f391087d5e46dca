#!/usr/bin/env python3
"""Prints docs/cpu/coverage.md from a native build: cpu_coverage.py BUILD"""

import ctypes
import json
import re
import sys
import textwrap
from pathlib import Path

LIBRARIES = [
    "cudart",
    "driver",
    "cublas",
    "cublaslt",
    "cudnn",
    "cusolver",
    "cusparse",
    "cufft",
    "curand",
]


class Module(ctypes.Structure):
    """As in shim/cpu/module.hpp."""

    _fields_ = (
        ("version", ctypes.c_char_p),
        ("start", ctypes.c_void_p),
        ("major_version", ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_char_p)),
        ("find", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)),
    )


def coverage(build: Path) -> dict[str, tuple[str, list[str], list[str]]]:
    """For each library of the module: its headers' version, their functions, and those it has."""
    entry = ctypes.CDLL(str(build.resolve() / "shim/cpu/gpushim-cpu.so")).gpushim_cpu_module
    entry.restype = ctypes.POINTER(Module)
    module = entry().contents
    found = {}
    for library in LIBRARIES:
        if module.major_version(library.encode()):
            stub = json.loads((build / f"stubs/{library}.json").read_text())
            names = [n for n in stub["functions"] if not re.search("^__|_pt(sz|ds)$", n)]
            ours = [name for name in names if module.find(library.encode(), name.encode())]
            found[library] = (stub["version"], names, ours)
    return found


def folded(names: list[str]) -> list[str]:
    """cublasSaxpy_v2, cublasDaxpy_v2 and their _64 forms become cublas[DS]axpy[_64]."""
    plain = {name.replace("_v2", "") for name in names}
    marked = [
        n + "[_64]" * (n + "_64" in plain)
        for n in plain
        if n.removesuffix("_64") == n or n[:-3] not in plain
    ]
    letters: dict[tuple[str, str], list[str]] = {}
    for name in marked:
        match = re.fullmatch(r"(cublas|cusolver[A-Z][a-z]|cusparse)([SDCZ])([a-z].*)", name)
        before, letter, after = match.groups() if match else (name, "", "")
        letters.setdefault((before, after), []).append(letter)
    return sorted(
        before + (f"[{''.join(sorted(some, key='SDCZ'.index))}]" if some[1:] else some[0]) + after
        for (before, after), some in letters.items()
    )


def page(build: Path) -> str:
    libraries = coverage(build)
    lines = [
        "# What the CPU back end implements",
        "",
        "Generated from its tables by `tools/cpu_coverage.py build/native`. Every other function",
        'returns its library\'s "not supported". `[SD]` stands for each of those letters, `[_64]`',
        "for both widths, and `_v2` is left out.",
        "",
        "| Library | Headers | Implemented | Declared |",
        "|---|---|---|---|",
    ]
    for library, (version, names, ours) in libraries.items():
        lines.append(f"| {library} | {version} | {len(ours)} | {len(names)} |")
    for library, (_, _, ours) in libraries.items():
        lines += [
            "",
            f"## {library}",
            "",
            "```",
            *textwrap.wrap(" ".join(folded(ours)), 100),
            "```",
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.stdout.write(page(Path(sys.argv[1])))
