"""Runs the benchmarks: run.py BUILD MATERIAL [NAME...]"""

import sys
from pathlib import Path

import callers
import convolutions
import cusolver
import doctor
import fft
import gemm
import loading
import package
import spmv
import steering
import uniform
from measure import Setup

import stubs

BENCHMARKS = {
    "which": loading.against_peers,
    "open": loading.against_dlopen,
    "scaling": loading.scaling,
    "python": package.against_pathfinder,
    "calls": stubs.calls,
    "start": stubs.start,
    "run": steering.against_the_command_alone,
    "doctor": doctor.against_tensorflow,
    "log": doctor.large_logs,
    "gemm": gemm.against_openblas,
    "cusolver": cusolver.against_lapack,
    "spmv": spmv.against_eigen,
    "fft": fft.against_fftw,
    "uniform": uniform.against_host_generators,
    "convolutions": convolutions.resnet50,
    "callers": callers.against_one_thread,
}


def main() -> None:
    build, material, *names = sys.argv[1:]
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        BENCHMARKS[name](Setup(Path(build), Path(material)))


if __name__ == "__main__":
    main()
