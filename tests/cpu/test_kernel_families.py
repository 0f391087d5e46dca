"""The numerical suites again, with each of OpenBLAS's kernels that this processor can execute.

Each run also has its own number of threads, so that the work is divided in several ways, and a
256 KiB stack.
"""

import pathlib
import platform
import resource

import pytest
from harness import linux_only, native_only, program, run, unsanitized
from linking import CPU

pytestmark = [linux_only, native_only, unsanitized]

QUIET = CPU | {"GPUSHIM_LOG": "off"}

# OpenBLAS's name for each family, and the flags in /proc/cpuinfo that its kernels need.
AVX512 = "avx512f avx512dq avx512bw avx512vl"
FAMILIES = {
    "Prescott": "pni",
    "Core2": "ssse3",
    "Atom": "ssse3",
    "Barcelona": "sse4a",
    "Nehalem": "sse4_2",
    "Sandybridge": "avx",
    "Bulldozer": "fma4",
    "Piledriver": "fma4 fma",
    "Haswell": "avx2 fma",
    "Zen": "avx2 fma",
    "SkylakeX": AVX512,
    "Cooperlake": AVX512 + " avx512_bf16",
}


def suite(library):
    if not program(f"tests/cpu/{library}-tests").exists():
        pytest.skip(f"the back end's {library} is not in this build")
    return program(f"tests/cpu/{library}-tests")


def shrink_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("library", ["cublas", "cublaslt", "cudnn", "cusolver"])
def test_a_library_that_uses_blas(library, family):
    flags = pathlib.Path("/proc/cpuinfo").read_text().split()
    if platform.machine() != "x86_64" or not set(FAMILIES[family].split()) <= set(flags):
        pytest.skip(f"this processor cannot execute the kernels for {family}")
    threads = 1 + list(FAMILIES).index(family) % 5
    variables = {"OPENBLAS_CORETYPE": family, "OPENBLAS_VERBOSE": "2"}
    variables["OMP_NUM_THREADS"] = str(threads)
    result = run(suite(library), env=QUIET | variables, preexec_fn=shrink_stack)
    assert f"Core: {family}" in result.stderr
    assert "All tests passed" in result.stdout


@pytest.mark.parametrize("library", ["cudart", "cufft", "curand", "cusparse"])
def test_any_other_library(library):
    result = run(suite(library), env=QUIET, preexec_fn=shrink_stack)
    assert "All tests passed" in result.stdout
