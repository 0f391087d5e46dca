#!/usr/bin/env python3
"""Checks that the #includes of the files named, relative to the repository, point one way."""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Part:
    folder: str
    # What it may include of other parts.
    sees: tuple[str, ...] = ()
    # Lowest first: a file may include its own layer and those before it. A name is that of a
    # file, or of the start of a path; the longest match counts, and "" is all the rest.
    layers: tuple[str, ...] = ("",)
    # What it may not include, although `sees` covers it.
    hidden: tuple[str, ...] = ()
    knows_cuda: bool = False


API = "shim/include/"
# The chooser is reached through resolve.hpp, and the judge's rules through judge.hpp.
LOADERS_INSIDES = (
    "loader/choose/",
    "loader/judge/dependencies.",
    "loader/judge/foreign.",
    "loader/judge/parts.",
)
PARTS = [
    Part(
        "loader/",
        layers=(
            "text/ platform.hpp reason.hpp problem.",
            "catalog/",
            "formats/",
            "machine/",
            "os/",
            "request. settings.",
            "search/",
            "inspect/",
            "resolution.hpp resolve.hpp",
            "inventory/",
            "judge/",
            "choose/",
            "resolve.cc",
            "open/",
        ),
    ),
    Part(API),
    Part(
        "shim/cpu/",
        sees=(API,),
        layers=(
            " kernels/abi.hpp",
            "kernels/",
            "cudart/",
            "cublas/ driver/",
            "cublaslt/",
            "cudnn/ cufft/ curand/ cusolver/ cusparse/",
        ),
        knows_cuda=True,
    ),
    Part(
        "shim/doctor/",
        sees=("loader/", API),
        layers=(
            "",
            "needs/ fixes/",
            "rules/ log/ trace/",
            "causes. facts. judging. shared_copies.",
            "trial.",
            "diagnose.",
            "loading/ watched.",
            "module.cc",
        ),
        hidden=LOADERS_INSIDES,
    ),
    Part("shim/bundle/", sees=("loader/", "shim/module_folders.hpp"), hidden=LOADERS_INSIDES),
    Part("shim/run/", sees=("loader/", "shim/doctor/probe.hpp"), hidden=LOADERS_INSIDES),
    Part(
        "shim/",
        sees=(
            "loader/",
            API,
            "shim/cpu/module.hpp",
            "shim/cpu/kernels/abi.hpp",
            "shim/doctor/module.hpp",
        ),
        hidden=LOADERS_INSIDES,
    ),
    Part("stubs/", sees=("shim/stub_interface.h",), knows_cuda=True),
    Part("tools/audit/"),
    Part(
        "tools/nvcc/",
        sees=("shim/cpu/kernels/abi.hpp", "shim/cpu/kernels/device/instructions.hpp"),
        layers=(
            "",
            "front_end/",
            "retarget/",
            "optimise. split/",
            "object/",
            "compile.",
            "driver/",
        ),
        knows_cuda=True,
    ),
    Part(
        "tools/shimctl/",
        sees=("loader/", "shim/bundle/", "shim/doctor/", "shim/run/", "tools/audit/protocol.h"),
        hidden=(*LOADERS_INSIDES, "loader/judge/", "loader/inventory/", "loader/inspect/"),
        layers=(
            "command.hpp console env_file. machine_options. run.hpp trace.hpp",
            "run/ usage/",
            "trace/",
            "",
        ),
    ),
    Part("tools/bench/", sees=(API, "tests/cpu/programs/workloads.hpp"), knows_cuda=True),
    Part("examples/", sees=(API,), knows_cuda=True),
]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)
NVIDIA_HEADER = re.compile(r"cu(da|blas|dnn|fft|rand|solver|sparse|pti)|nv(ml|rtc|JitLink)|nccl")


def part_of(file: str) -> Part | None:
    return next((part for part in PARTS if file.startswith(part.folder)), None)


def layer_of(file: str, part: Part) -> int:
    matches = [
        (len(name), rank)
        for rank, names in enumerate(part.layers)
        for name in names.split(" ")
        if file.startswith(part.folder + name)
    ]
    if not matches:
        sys.exit(f"{file} is in no layer; add it to {__file__}")
    return max(matches)[1]


def includes(file: str) -> Iterator[str]:
    """Our own headers by their paths, and others' in angle brackets."""
    for bracket, name in INCLUDE.findall(Path(file).read_text(encoding="utf-8")):
        if name.startswith("gpushim/"):
            yield API + name
        elif bracket == "<":
            yield f"<{name}>"
        else:
            beside = Path(file).parent / name
            yield str(beside.resolve().relative_to(Path.cwd())) if beside.exists() else name


def objection(file: str, header: str, part: Part) -> str | None:
    if header.startswith("<"):
        is_forbidden = NVIDIA_HEADER.match(header[1:]) and not part.knows_cuda
        return f"{part.folder} must build without NVIDIA's headers" if is_forbidden else None
    if part_of(header) != part:
        is_allowed = header.startswith(part.sees) and not header.startswith(part.hidden)
        return None if is_allowed else f"{part.folder} must not know it"
    return "it is in a higher layer" if layer_of(header, part) > layer_of(file, part) else None


def main() -> None:
    graph = {file: list(includes(file)) for file in sys.argv[1:]}
    faults = [
        f"{file} includes {header}, but {why}"
        for file, headers in graph.items()
        if (part := part_of(file))
        for header in headers
        if (why := objection(file, header, part))
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        faults.append("these include each other: " + ", ".join(error.args[1][1:]))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
