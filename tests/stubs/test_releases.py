"""A stub, the host's headers and the library must be of releases that work together."""

import re
import subprocess

import pytest
from harness import BUILD, CC
from linking import CXX, INCLUDES, listing, renumbered

# For each stub: the header that a host includes, and the macro that has its release.
VERSIONS = {
    "cudart": ("cuda_runtime.h", "CUDART_VERSION"),
    "cublas": ("cublas_v2.h", "CUBLAS_VER_MAJOR"),
    "cublaslt": ("cublasLt.h", "CUBLAS_VER_MAJOR"),
    "cudnn": ("cudnn.h", "CUDNN_MAJOR"),
    "cufft": ("cufft.h", "CUFFT_VER_MAJOR"),
    "curand": ("curand.h", "CURAND_VER_MAJOR"),
    "cusolver": ("cusolverDn.h", "CUSOLVER_VER_MAJOR"),
    "cusparse": ("cusparse.h", "CUSPARSE_VER_MAJOR"),
    "nccl": ("nccl.h", "NCCL_MAJOR"),
    "nvrtc": ("cuda.h", "CUDA_VERSION"),
    "cupti": ("cupti.h", "CUDA_VERSION"),
}


def check_of(name):
    listing(name)
    return f"-include{BUILD}/stubs/{name}_check.h"


def compiled(source, *options, compiler=(*CC, "-xc")):
    command = [*compiler, *options, "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", VERSIONS)
def test_headers_of_another_major_stop_the_build(name, tmp_path):
    header, macro = VERSIONS[name]
    source, check = f"#include <{header}>\n", check_of(name)
    other = renumbered(tmp_path / "other", macro, -1 if "MAJOR" in macro else -1000)
    refused = compiled(source, "-E", f"-I{other}", check)
    major = listing(name)["version"].split(".")[0]
    assert refused.returncode != 0
    assert re.search(rf"the {name} stub was built for \w+ {major}, .*{macro} is \d", refused.stderr)
    # With its own headers, the compiler is given just what it would be without the check.
    plain, checked = (compiled(source, "-E", "-P", *INCLUDES, *more) for more in ([], [check]))
    assert (checked.returncode, checked.stdout.split()) == (0, plain.stdout.split())


def test_the_check_can_be_included_last_or_turned_off(tmp_path):
    source = f'#include <cuda_runtime_api.h>\n#include "{check_of("cudart")[8:]}"\n'
    newer = renumbered(tmp_path / "newer", "CUDART_VERSION", 1000)
    assert "another major release" in compiled(source, "-fsyntax-only", f"-I{newer}").stderr
    assert (
        compiled(source, "-fsyntax-only", f"-I{newer}", "-DGPUSHIM_NO_HEADER_CHECK").returncode == 0
    )


@pytest.mark.parametrize("compiler", [[*CC, "-xc"], [*CXX, "-xc++"]], ids=["c", "c++"])
def test_correct_builds_do_not_notice_the_check(compiler, tmp_path):
    later_minor = renumbered(tmp_path / "minor", "CUDART_VERSION", 10)
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wundef", "-pedantic", "-Werror"]
    for source in [
        "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n#include <cuda_runtime_api.h>\n"
        "int f(int* d) { return cudaDeviceGetByPCIBusId(d, 0) + cudaStreamQuery_ptsz(0); }",
        "#ifdef CUDART_VERSION\n#error\n#endif\nint cudaDeviceGetByPCIBusId(int*, const char*);",
    ]:
        result = compiled(
            source, *strict, f"-isystem{later_minor}", check_of("cudart"), compiler=compiler
        )
        assert (result.returncode, result.stderr) == (0, "")


def test_the_driver_serves_the_headers_of_any_release(tmp_path):
    older = renumbered(tmp_path / "older", "CUDA_VERSION", -1000)
    assert (
        compiled("#include <cuda.h>", "-fsyntax-only", f"-I{older}", check_of("driver")).returncode
        == 0
    )
