"""Runs the benchmarks, each beside its peer."""

import argparse
from pathlib import Path

import callers
import convolutions
import cusolver
import doctor
import fft
import gemm
import kernels
import loading
import package
import spmv
import steering
import uniform
from measure import Setup

import stubs

BENCHMARKS = {
    "which": loading.against_peers,
    "released": loading.against_the_release,
    "portable": loading.archive_against_native,
    "open": loading.against_dlopen,
    "scaling": loading.scaling,
    "python": package.against_pathfinder,
    "calls": stubs.calls,
    "start": stubs.start,
    "run": steering.against_the_command_alone,
    "doctor": doctor.against_tensorflow,
    "environment": doctor.against_importing_torch,
    "packages": doctor.many_packages,
    "log": doctor.large_logs,
    "gemm": gemm.against_openblas,
    "cusolver": cusolver.against_lapack,
    "spmv": spmv.against_eigen,
    "fft": fft.against_fftw,
    "uniform": uniform.against_host_generators,
    "convolutions": convolutions.resnet50,
    "callers": callers.against_one_thread,
    "kernels": kernels.against_peers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, help="a build folder of the last release")
    parser.add_argument("--portable", type=Path, help="a build folder of the small archive")
    parser.add_argument("build", type=Path)
    parser.add_argument("material", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    setup = Setup(arguments.build, arguments.material, arguments.released, arguments.portable)
    for name in arguments.names or BENCHMARKS:
        BENCHMARKS[name](setup)


if __name__ == "__main__":
    main()
