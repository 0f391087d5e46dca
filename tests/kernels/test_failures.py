"""What cannot run on the CPU is a warning when it is built, and an error when it is reached."""

import collections

import pytest
from compiling import build, line_of, needs_the_tool, warnings, write
from harness import run
from linking import CPU

pytestmark = needs_the_tool

# Every kernel takes (int* out, int reach), and does harm only if `reach` is 1.
# `app KERNEL REACH` prints the launch's error, the synchronisation's, the message, and out[0].
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__global__ void healthy(int* out, int reach) { *out = 7; }
int main(int, char** argv) {
  int* out = nullptr;
  if (cudaMallocManaged(&out, 1024 * sizeof(int))) return 1;
  *out = 0;
#define OFFER(kernel) if (!strcmp(argv[1], #kernel)) kernel<<<2, 64>>>(out, atoi(argv[2]));
  OFFER(healthy) KERNELS
  const cudaError_t launched = cudaGetLastError(), finished = cudaDeviceSynchronize();
  const cudaError_t error = finished ? finished : launched;
  printf("%d\t%d\t%s\t%d", launched, finished, cudaGetErrorString(error), error ? -1 : *out);
}
"""

UNSUPPORTED = """
#include <mma.h>
__global__ void sample_image(int* out, int reach) {
  *out = reach ? tex1Dfetch<int>(cudaTextureObject_t(out[1]), 0) : 7;
}
__global__ void multiply_tiles(int* out, int reach) {
  using namespace nvcuda::wmma;
  if (!reach) { *out = 7; return; }
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, reinterpret_cast<half*>(out), 16);
  load_matrix_sync(b, reinterpret_cast<half*>(out), 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(reinterpret_cast<float*>(out + 512), c, 16, mem_row_major);
}
__global__ void signal_profiler(int* out, int reach) {
  if (reach) asm volatile("pmevent 1;");
  *out = 7;
}
"""

DISAGREEING = """
struct Reach {
  Reach(int value) : value(value) {}
#ifdef __clang__
  long padding;
#endif
  int value;
};
__global__ void misread(int* out, Reach reach) { *out = reach.value; }
#ifndef __clang__
__global__ void hidden(int* out, int reach) { *out = 7; }
#else
__global__ void hidden(int* out, int reach);
#endif
"""

NESTED = """
__global__ void child(int* out) { *out = 8; }
__global__ void launch_child(int* out, int reach) {
  if (reach) child<<<1, 1>>>(out);
  else *out = 7;
}
"""

FAULTY = """
#include <assert.h>
__global__ void insist(int* out, int reach) {
  assert(reach == 0 || threadIdx.x != 37);
  __syncthreads();
  *out = 7;
}
__global__ void give_up(int* out, int reach) {
  if (reach && threadIdx.x == 37) __trap();
  __syncthreads();
  *out = 7;
}
__global__ void wait_for_ever(int* out, int reach) {
  if (reach && threadIdx.x < 16) __syncwarp(0xffffffff);
  __syncthreads();
  *out = 7;
}
"""

CAUSES = {
    "sample_image": "textures",
    "multiply_tiles": "tensor cores",
    "signal_profiler": "pmevent",
    "launch_child": "dynamic parallelism",
}
FAULTS = ["insist", "give_up", "wait_for_ever"]
ASSERT = 710  # cudaErrorAssert
LAUNCH_FAILURE = 719  # cudaErrorLaunchFailure

App = collections.namedtuple("App", "path warnings")
Outcome = collections.namedtuple("Outcome", "launched finished message value stderr")


def make_app(folder, source, kernels, *arguments):
    offers = " ".join(f"OFFER({kernel})" for kernel in kernels)
    write(folder, {"app.cu": source + MAIN.replace("KERNELS", offers)})
    result = build(folder, "-arch=sm_80", "app.cu", *arguments, "-o", "app")
    return App(folder / "app", warnings(result))


def launch(app, kernel, *, reach):
    result = run(app.path, kernel, str(int(reach)), env=CPU)
    launched, finished, message, value = result.stdout.split("\t")
    return Outcome(int(launched), int(finished), message, int(value), result.stderr)


def assert_runs(app, kernel):
    outcome = launch(app, kernel, reach=False)
    assert (outcome.launched, outcome.finished, outcome.value) == (0, 0, 7), outcome


@pytest.fixture(scope="module")
def unsupported(tmp_path_factory):
    kernels = ["sample_image", "multiply_tiles", "signal_profiler"]
    return make_app(tmp_path_factory.mktemp("unsupported"), UNSUPPORTED, kernels)


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested")
    return make_app(folder, NESTED, ["launch_child"], "-rdc=true", "-lcudadevrt")


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return make_app(tmp_path_factory.mktemp("faulty"), FAULTY, FAULTS)


@pytest.fixture
def app(request, kernel):
    return request.getfixturevalue("nested" if kernel == "launch_child" else "unsupported")


@pytest.mark.parametrize("kernel", CAUSES)
def test_the_build_warns_with_the_kernel_and_the_cause(app, kernel):
    assert any(kernel in line and CAUSES[kernel] in line for line in app.warnings), app.warnings
    assert not any("healthy" in line for line in app.warnings)


@pytest.mark.parametrize("kernel", CAUSES)
def test_the_other_kernels_run_and_so_does_this_one_until_it_gets_there(app, kernel):
    assert_runs(app, "healthy")
    assert_runs(app, kernel)


@pytest.mark.parametrize("kernel", CAUSES)
def test_reaching_it_is_an_error_with_the_kernel_and_the_cause(app, kernel):
    outcome = launch(app, kernel, reach=True)
    assert outcome.finished != 0
    assert kernel in outcome.message
    assert CAUSES[kernel] in outcome.message


def test_a_file_that_clang_rejects_loses_only_its_own_kernels(tmp_path):
    rejected = """
#ifdef __clang__
#error for nvcc alone
#endif
__global__ void stranded(int* out, int reach) { *out = 7; }
"""
    write(tmp_path, {"picky.cu": rejected})
    app = make_app(tmp_path, "__global__ void stranded(int*, int);\n", ["stranded"], "picky.cu")
    assert any("picky.cu" in line for line in app.warnings), app.warnings
    assert_runs(app, "healthy")
    outcome = launch(app, "stranded", reach=True)
    assert outcome.launched or outcome.finished
    assert "stranded" in outcome.message


@pytest.mark.parametrize("kernel", FAULTS)
def test_a_fault_that_is_not_reached_does_no_harm(faulty, kernel):
    assert faulty.warnings == []
    assert_runs(faulty, kernel)


def test_a_failed_assertion_gives_its_file_and_line(faulty):
    outcome = launch(faulty, "insist", reach=True)
    assert outcome.finished == ASSERT
    assert f"app.cu:{line_of(FAULTY, 'assert(')}" in outcome.stderr
    assert "reach == 0 || threadIdx.x != 37" in outcome.stderr


def test_a_trap_fails_the_launch_and_spares_the_process(faulty):
    assert launch(faulty, "give_up", reach=True).finished == LAUNCH_FAILURE


def test_threads_that_wait_for_each_other_give_an_error_instead_of_a_hang(faulty):
    outcome = launch(faulty, "wait_for_ever", reach=True)
    assert outcome.finished != 0
    assert "wait_for_ever" in outcome.message


@pytest.fixture(scope="module")
def disagreeing(tmp_path_factory):
    return make_app(tmp_path_factory.mktemp("disagreeing"), DISAGREEING, ["misread", "hidden"])


@pytest.mark.parametrize(
    ("kernel", "cause"), [("misread", "lay out its arguments"), ("hidden", "clang did not find it")]
)
def test_a_kernel_that_the_compilers_disagree_on_is_refused(disagreeing, kernel, cause):
    (warning,) = (line for line in disagreeing.warnings if kernel in line)
    assert cause in warning
    outcome = launch(disagreeing, kernel, reach=True)
    assert outcome.finished != 0
    assert kernel in outcome.message
    assert cause in outcome.message
    assert_runs(disagreeing, "healthy")


def test_a_function_from_a_file_with_no_cpu_code_is_named(tmp_path):
    write(tmp_path, {"other.cu": "__device__ int eight() { return 8; }"})
    build(tmp_path, "-arch=sm_80", "-dc", "other.cu", tool="nvcc")
    source = """
        __device__ int eight();
        __global__ void call_out(int* out, int reach) { *out = reach ? eight() : 7; }
    """
    app = make_app(tmp_path, source, ["call_out"], "-rdc=true", "other.o")
    assert_runs(app, "call_out")
    assert "it calls eight(), which has no CPU code" in launch(app, "call_out", reach=True).message
