"""Kernels that gpushim-nvcc compiled for the CPU, beside plain loops, PoCL and nvcc alone."""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import Command, Setup, report

SOURCES = Path(__file__).resolve().parent
# The kernels and their peers are built for the same instruction set.
CUDA_FLAGS = ["-O3", "-Xcompiler", "-march=native"]
PEER_FLAGS = ["-std=c++20", "-O3", "-march=native", "-fopenmp"]
TURNS = 3


@dataclass(frozen=True)
class Row:
    argument: str
    title: str
    # The most time that the kernel may take, as a multiple of the loop's.
    most: float
    has_pocl: bool = False


ROWS = [
    Row("add", "add / loop", 1.5),
    Row("grid-stride", "grid-stride add / loop", 5),
    Row("product", "tiled product / ikj loop", 3, has_pocl=True),
    Row("tree", "tree reduction / scalar loop", 8, has_pocl=True),
    Row("shuffle", "shuffle reduction / scalar loop", 8),
]


def best_seconds(command: Command, threads: int) -> dict[str, float]:
    """Each contender's time. The program checks their results, and says what is wrong."""
    limits = ["OMP_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"]
    on_cpu = {"GPUSHIM_FALLBACK": "cpu", "GPUSHIM_POLICY": "override", "GPUSHIM_LOG": "off"}
    variables = os.environ | on_cpu | dict.fromkeys(limits, str(threads))
    said = subprocess.check_output(command, env=variables, text=True)
    return {name: float(seconds) for name, seconds in map(str.split, said.splitlines())}


def in_milliseconds(first: float, second: float) -> str:
    return f"{1000 * first:.3f} and {1000 * second:.3f} ms"


def against_loops_and_pocl(program: Path, threads: int) -> None:
    on = "1 thread" if threads == 1 else f"{threads} threads"
    for row in ROWS:
        times = best_seconds([program, row.argument], threads)
        ours, loop, pocl = times["kernel"], times["loop"], times.get("pocl")
        report(f"{row.title}, {on}", ours / loop, "x", in_milliseconds(ours, loop), most=row.most)
        title = f"PoCL / {row.title.split(' / ')[0]}, {on}"
        if pocl is not None:
            report(title, pocl / ours, "x", in_milliseconds(pocl, ours), least=2)
        elif row.has_pocl:
            print(f"{title}: skipped; it needs PoCL")


def two_cores_against_one(program: Path) -> None:
    command: Command = [program, "product", "kernel"]
    turns = [[best_seconds(command, threads)["kernel"] for threads in (1, 2)] for _ in range(TURNS)]
    one, two = map(min, zip(*turns, strict=True))
    report(
        "tiled product, 1 thread / 2 threads", one / two, "x", in_milliseconds(one, two), least=1.7
    )


def wall_and_cpu_seconds(command: Command) -> tuple[float, float]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.perf_counter(), used()
    subprocess.run(command, check=True)
    return time.perf_counter() - wall, used() - cpu


def building_against_nvcc(compiler: Path, nvcc: str, title: str, source: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments: Command = [*CUDA_FLAGS, "-c", source, "-o", Path(folder) / "timed.o"]
        turns = [
            (wall_and_cpu_seconds([compiler, *arguments]), wall_and_cpu_seconds([nvcc, *arguments]))
            for _ in range(TURNS)
        ]
    for index, clock in enumerate(["wall", "CPU"]):
        ours = min(turn[0][index] for turn in turns)
        alone = min(turn[1][index] for turn in turns)
        detail = f"{ours:.2f} and {alone:.2f} s"
        report(f"building {title} / nvcc, {clock} time", ours / alone, "x", detail, most=2.2)


def against_peers(setup: Setup) -> None:
    """Leaves bench-kernels and bench-kernels-sort in the build, to be run by hand."""
    compiler = setup.build / "tools/nvcc/gpushim-nvcc"
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not compiler.exists() or nvcc is None or not Path("/usr/include/CL/cl.h").exists():
        print("kernels: skipped; it needs gpushim-nvcc, nvcc and OpenCL's headers")
        return
    small, thrust = SOURCES / "kernels.cu", SOURCES / "kernels_sort.cu"
    program = setup.build / "tools/bench/bench-kernels"
    peers, sort = program.with_suffix(".o"), program.with_name("bench-kernels-sort")
    cores = len(os.sched_getaffinity(0))

    subprocess.run(["g++", *PEER_FLAGS, "-c", SOURCES / "kernels.cc", "-o", peers], check=True)
    libraries = ["-lgomp", "-lOpenCL"]
    subprocess.run([compiler, *CUDA_FLAGS, small, peers, *libraries, "-o", program], check=True)
    for threads in sorted({1, cores}):
        against_loops_and_pocl(program, threads)
    if cores > 1:
        two_cores_against_one(program)
    launch = best_seconds([program, "launch"], cores)["kernel"]
    report("launching one empty block, and waiting for it", 1e6 * launch, "us", "", most=2)

    subprocess.run([compiler, *CUDA_FLAGS, thrust, "-o", sort], check=True)
    times = best_seconds([sort], 1)
    ours, peer = times["kernel"], times["loop"]
    detail = in_milliseconds(ours, peer)
    report("Thrust's sort / std::sort, 1 thread", ours / peer, "x", detail, most=2.5)

    building_against_nvcc(compiler, nvcc, "a small file", small)
    building_against_nvcc(compiler, nvcc, "Thrust's sort", thrust)
