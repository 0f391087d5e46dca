"""gpushim-nvcc stands in for nvcc, in the ways that build systems call it."""

import re

import pytest
from compiling import NVCC, build, needed_libraries, needs_the_tool, warnings, write
from harness import CC, TESTS, run
from linking import CPU, INCLUDES, NOTHING, lines, listing

pytestmark = needs_the_tool


def part(function, value):
    """A source whose C function returns `value` from a static kernel, or else minus the error."""
    return f"""
static __device__ int stored = {value};
static __global__ void fetch(int* out) {{
  __shared__ int passed;
  if (threadIdx.x == 1) passed = stored;
  __syncthreads();
  if (threadIdx.x == 0) *out = passed;
}}
extern "C" int {function}() {{
  int *out = nullptr, result = 0;
  if (cudaError_t error = cudaMalloc(&out, sizeof(int))) return -error;
  fetch<<<1, 2>>>(out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(out);
  cudaError_t error = cudaGetLastError();
  return error ? -error : result;
}}
"""


def main(*functions):
    """Prints each function's result on a line."""
    declarations = "".join(f'extern "C" int {name}();\n' for name in functions)
    calls = "".join(f'  printf("%d\\n", {name}());\n' for name in functions)
    return f"#include <stdio.h>\n{declarations}int main() {{\n{calls}}}\n"


APP = part("answer", 42) + main("answer")
NO_DEVICE = "-100"  # Minus cudaErrorNoDevice.


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """A folder with one.o, two.o, and a main.o that calls a kernel of each."""
    folder = tmp_path_factory.mktemp("objects")
    write(folder, {"one.cu": part("one", 1), "two.cu": part("two", 2)})
    write(folder, {"main.cpp": main("one", "two")})
    build(folder, "-Xcompiler", "-fPIC", "-c", "one.cu", "two.cu")
    build(folder, "-c", "main.cpp", "-o", "main.o")
    return folder


def test_objects_are_linked_in_a_later_step(objects, tmp_path):
    build(objects, "main.o", "one.o", "two.o", "-o", tmp_path / "app")
    assert lines(tmp_path / "app", env=CPU) == ["1", "2"]


def test_without_the_fallback_there_is_no_device(objects, tmp_path):
    build(objects, "main.o", "one.o", "two.o", "-o", tmp_path / "app")
    assert lines(tmp_path / "app", env=NOTHING) == [NO_DEVICE, NO_DEVICE]


def test_sources_of_one_command_keep_their_static_kernels_apart(tmp_path):
    sources = {
        "a/part.cu": part("one", 1),
        "b/part.cu": part("two", 2).replace("= stored", "= 10 * stored"),
        "main.cpp": main("one", "two"),
    }
    write(tmp_path, sources)
    assert warnings(build(tmp_path, *sources)) == []
    assert lines(tmp_path / "a.out", env=CPU) == ["1", "20"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "a.out", "b", "main.cpp"]


@pytest.mark.parametrize("archiver", ["-lib", "ar"])
def test_a_static_library(objects, tmp_path, archiver):
    archive = tmp_path / "libparts.a"
    if archiver == "ar":
        build(objects, "rcs", archive, "one.o", "two.o", tool="ar")
    else:
        build(objects, "-lib", "one.o", "two.o", "-o", archive)
    build(tmp_path, objects / "main.o", "-L.", "-lparts", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["1", "2"]


@pytest.fixture(scope="module")
def shared_libraries(objects):
    for name in ["one", "two"]:
        build(objects, "-shared", f"{name}.o", "-o", f"lib{name}.so")
    return objects / "libone.so", objects / "libtwo.so"


def test_shared_libraries(objects, shared_libraries, tmp_path):
    build(tmp_path, objects / "main.o", *shared_libraries, "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["1", "2"]


PLUGIN_HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    void* library = dlopen(argv[i], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    printf("%d\n", ((int (*)(void))dlsym(library, argv[i + 1]))());
    dlclose(library);
  }
}
"""


def test_libraries_are_opened_and_closed_in_turn(shared_libraries, tmp_path):
    """The second library may be mapped where the first was, with its kernel at the same address."""
    write(tmp_path, {"host.c": PLUGIN_HOST})
    build(tmp_path, *CC[1:], "host.c", "-ldl", "-o", "host", tool=CC[0])
    one, two = shared_libraries
    assert lines(tmp_path / "host", one, "one", two, "two", one, "one", env=CPU) == ["1", "2", "1"]


RELOCATABLE = {
    "helper.cu": """
__device__ int offset = 100;
__device__ int from_mirror(int value) {
  __shared__ int values[40];
  values[threadIdx.x] = value;
  __syncthreads();
  return values[39 - threadIdx.x];
}
""",
    "app.cu": r"""
#include <stdio.h>
extern __device__ int offset;
__device__ int from_mirror(int value);
__global__ void reverse(int* out) { out[threadIdx.x] = from_mirror(threadIdx.x) + offset; }
int main() {
  int* out = nullptr;
  if (cudaMallocManaged(&out, 40 * sizeof(int))) return 1;
  for (int later = 200; later <= 300; later += 100) {
    reverse<<<1, 40>>>(out);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;
    printf("%d %d\n", out[0], out[39]);
    cudaMemcpyToSymbol(offset, &later, sizeof later);
  }
}
""",
}


@pytest.mark.parametrize(
    "commands",
    [
        ["-rdc=true app.cu helper.cu -o app"],
        ["-dc app.cu", "-dc helper.cu", "app.o helper.o -o app"],
        [
            "-dc app.cu helper.cu",
            "-dlink app.o helper.o -o device.o",
            "--no-device-link app.o helper.o device.o -o app",
        ],
    ],
    ids=["one command", "objects", "explicit device link"],
)
def test_device_code_is_linked_across_files(tmp_path, commands):
    write(tmp_path, RELOCATABLE)
    for command in commands:
        assert warnings(build(tmp_path, *command.split())) == []
    assert lines(tmp_path / "app", env=CPU) == ["139 100", "239 200"]


def test_several_architectures(tmp_path):
    """Thrust and CUB put the list of architectures into their kernels' names, as this does."""
    source = r"""
#include <stdio.h>
template <int... architectures>
__global__ void count() { printf("%d\n", (int)sizeof...(architectures)); }
int main() {
  count<__CUDA_ARCH_LIST__><<<1, 1>>>();
  return cudaGetLastError() || cudaDeviceSynchronize();
}
"""
    write(tmp_path, {"app.cu": source})
    first = ["-gencode", "arch=compute_80,code=sm_80"]
    second = "--generate-code=arch=compute_90,code=[sm_90,compute_90]"
    build(tmp_path, *first, second, "app.cu", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["2"]


@pytest.mark.parametrize(
    "options",
    [
        "-MD -MF app.d -c -o app.o",
        "-MMD -o app",
        "-MMD",
        "-MMD -MP -MT=target -MF app.d -o other",
    ],
)
def test_the_dependency_file_is_nvccs(tmp_path, options):
    write(tmp_path, {"app.cu": '#include "value.h"\n' + APP})
    write(tmp_path, {"include/value.h": "#define VALUE 42\n"})
    arguments = ["-Iinclude", "app.cu", *options.split()]
    build(tmp_path, *arguments)
    ours = (tmp_path / "app.d").read_text()
    build(tmp_path, *arguments, tool=NVCC)
    assert "value.h" in ours
    assert ours == (tmp_path / "app.d").read_text()


def test_as_a_launcher_it_runs_the_nvcc_that_it_is_given(tmp_path):
    write(tmp_path, {"app.cu": APP})
    build(tmp_path, NVCC, "-forward-unknown-to-host-compiler", "-c", "app.cu", "-o", "app.o")
    build(tmp_path, NVCC, "app.o", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["42"]


@pytest.mark.parametrize("arguments", [["--version"], ["-E", "app.cu"]], ids=" ".join)
def test_what_makes_no_code_passes_through(tmp_path, arguments):
    write(tmp_path, {"app.cu": APP})
    assert build(tmp_path, *arguments).stdout == build(tmp_path, *arguments, tool=NVCC).stdout


def test_a_compile_error_is_nvccs(tmp_path):
    write(tmp_path, {"app.cu": "__global__ void broken() { undeclared = 1; }\n"})
    theirs = build(tmp_path, "-c", "app.cu", tool=NVCC, status=None)
    assert "undeclared" in theirs.stderr
    assert build(tmp_path, "-c", "app.cu", status=theirs.returncode).stderr == theirs.stderr
    assert not (tmp_path / "app.o").exists()


def test_paths_with_spaces(tmp_path):
    source = '#include "value.h"\n' + part("answer", "VALUE + EXTRA") + main("answer")
    write(tmp_path, {"my code/my app.cu": source, "my headers/value.h": "#define VALUE 40\n"})
    build(tmp_path, "-I", "my headers", "-DEXTRA=2", "my code/my app.cu", "-o", "my code/my app")
    assert lines(tmp_path / "my code/my app", env=CPU) == ["42"]


def test_a_cpp_file_is_cuda_with_x_cu(tmp_path):
    write(tmp_path, {"app.cpp": APP})
    build(tmp_path, "-x", "cu", "app.cpp", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["42"]


def test_cublas_works_on_a_kernels_results_and_no_nvidia_library_is_linked(tmp_path):
    listing("cublas")
    source = r"""
#include <cublas_v2.h>
#include <stdio.h>
__global__ void count(float* values) { values[threadIdx.x] = threadIdx.x + 1; }
int main() {
  float *values = nullptr, sum_of_squares = 0;
  cublasHandle_t handle = nullptr;
  if (cudaMalloc(&values, 4 * sizeof(float)) || cublasCreate(&handle)) return 1;
  count<<<1, 4>>>(values);
  cublasSdot(handle, 4, values, 1, values, 1, &sum_of_squares);
  printf("%g\n", sum_of_squares);
}
"""
    write(tmp_path, {"app.cu": source})
    build(tmp_path, *INCLUDES, "app.cu", "-lcublas", "-lcudart", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["30"]
    assert [
        name for name in needed_libraries(tmp_path / "app") if re.match("lib(cu|nv)", name)
    ] == []


def test_a_fallback_can_be_built_in_and_the_environment_outranks_it(objects, tmp_path):
    build(objects, "--gpushim-fallback=cpu", "main.o", "one.o", "two.o", "-o", tmp_path / "app")
    assert lines(tmp_path / "app", env=NOTHING) == ["1", "2"]
    overruled = NOTHING | {"GPUSHIM_FALLBACK": "no-device"}
    assert lines(tmp_path / "app", env=overruled) == [NO_DEVICE, NO_DEVICE]


def test_an_unknown_fallback_is_an_error_that_names_it(objects, tmp_path):
    arguments = ["--gpushim-fallback=abacus", "main.o", "one.o", "two.o", "-o", tmp_path / "app"]
    result = build(objects, *arguments, status=None)
    assert result.returncode > 0
    assert "abacus" in result.stderr
    assert not (tmp_path / "app").exists()


def test_a_twin_that_the_host_registers_wins(tmp_path):
    source = r"""
#include <stdio.h>
#include <gpushim/twin.hpp>
__global__ void early() { printf("kernel\n"); }
__global__ void late() { printf("kernel\n"); }
void twin(const gpushim::Thread&) { printf("twin\n"); }
const auto before_main = gpushim::register_twin(early, twin);
int main() {
  early<<<1, 1>>>();
  cudaDeviceSynchronize();
  late<<<1, 1>>>();
  cudaDeviceSynchronize();
  gpushim::register_twin(late, twin);
  late<<<1, 1>>>();
  return cudaDeviceSynchronize();
}
"""
    write(tmp_path, {"app.cu": source})
    build(tmp_path, "-std=c++17", "-I", TESTS.parent / "shim/include", "app.cu", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["twin", "kernel", "twin"]


FORMATS = [
    ('"plain, 100%%"', "plain, 100%"),
    ('"%d %i %u", -1, 2, 4000000000u', "-1 2 4000000000"),
    ('"%x %X %#o", 255, 255, 8', "ff FF 010"),
    ('"%hd %ld %llu", (short)-3, -5000000000L, ~0ULL', "-3 -5000000000 18446744073709551615"),
    ('"[%5d|%-5d|%05d|%+d]", 1, 2, 3, 4', "[    1|2    |00003|+4]"),
    ('"%f %.2e %g %a", 1.5f, 1234.5, 0.25f, 1.0', "1.500000 1.23e+03 0.25 0x1p+0"),
    ("\"%c %f %d %lld\", 'x', 2.0, true, 1LL << 40", "x 2.000000 1 1099511627776"),
    ('"%s|%6s|%.2s", "one", "two", "three"', "one|   two|th"),
    ('"[%*d]", 4, 7', "[   7]"),
    ('"%p", (void*)0x1234', "0x1234"),
]


def test_printf_has_its_formats_and_keeps_each_call_whole(tmp_path):
    calls = "".join(f'  printf({arguments}); printf("\\n");\n' for arguments, _ in FORMATS)
    source = rf"""
#include <stdio.h>
__global__ void formats() {{
{calls}}}
__global__ void everyone() {{ printf("block %d, thread %d\n", blockIdx.x, threadIdx.x); }}
int main() {{
  formats<<<1, 1>>>();
  cudaDeviceSynchronize();
  everyone<<<20, 35>>>();
  return cudaDeviceSynchronize();
}}
"""
    write(tmp_path, {"app.cu": source})
    build(tmp_path, "app.cu", "-o", "app")
    printed = run(tmp_path / "app", env=CPU).stdout.splitlines()
    assert printed[: len(FORMATS)] == [expected for _, expected in FORMATS]
    everyone = [f"block {block}, thread {thread}" for block in range(20) for thread in range(35)]
    assert sorted(printed[len(FORMATS) :]) == sorted(everyone)


def test_relocatable_code_has_its_static_variables_and_the_host_compilers_headers(tmp_path):
    source = """
        #include <omp.h>
        #include <stdio.h>
        static __constant__ int given;
        static __device__ int doubled;
        __global__ void twice() { doubled = 2 * given; }
        int main() {
          int value = 21 + omp_get_thread_num();
          cudaMemcpyToSymbol(given, &value, sizeof value);
          twice<<<1, 1>>>();
          cudaMemcpyFromSymbol(&value, doubled, sizeof value);
          printf("%d\\n", value);
        }
    """
    write(tmp_path, {"app.cu": source})
    build(tmp_path, "-rdc=true", "-Xcompiler", "-fopenmp", "app.cu", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["42"]


def test_its_objects_link_with_nvidias_own_runtime(objects, tmp_path):
    build(objects, "main.o", "one.o", "two.o", "-o", tmp_path / "app", tool="nvcc")
    assert not any("gpushim" in name for name in needed_libraries(tmp_path / "app"))
    assert len(lines(tmp_path / "app", env=CPU)) == 2


def test_a_library_is_made_straight_from_a_source(tmp_path):
    write(tmp_path, {"one.cu": part("one", 1), "main.txt": main("one")})
    build(tmp_path, "-lib", "one.cu", "-o", "libone.a")
    build(tmp_path, "-x", "c++", "main.txt", "-L.", "-lone", "-Xlinker", "-x", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["1"]


def test_what_only_nvcc_accepts_means_the_same(tmp_path):
    source = r"""
        #include <stdio.h>
        #ifndef THREAD_NUM
        #define THREAD_NUM 64
        #endif
        #if defined(__SSE4_2__) || defined(_OPENMP)
        #define WIDE 1000
        #else
        #define WIDE 0
        #endif
        __managed__ int sum;
        __device__ const uint3& own_index() { return threadIdx; }
        __global__ void add() {
          auto copy = blockDim;
          int lane;
          asm("mov.u32 %0, %laneid;" : "=r"(lane));
          #pragma unroll
          int part = own_index().x == copy.x - 1 ? THREAD_NUM + N + WIDE + lane : 0;
          atomicAdd(&sum, part);
        }
        int main() {
          add << <1, 6 >> > ();
          cudaDeviceSynchronize();
          printf("%d\n", sum);
        }
    """
    write(tmp_path, {"app.cu": source})
    result = build(tmp_path, "-DN=100", "-Xcompiler", "-fopenmp", "app.cu", "-o", "app")
    assert warnings(result) == []
    assert lines(tmp_path / "app", env=CPU) == ["1169"]


def test_a_fiber_has_room_for_large_local_variables(tmp_path):
    source = r"""
        #include <stdio.h>
        __managed__ int last;
        __global__ void fill(int count) {
          volatile int large[100000];
          for (int i = 0; i < count; ++i) large[i] = i;
          __syncthreads();
          last = large[count - 1];
        }
        int main() {
          fill<<<1, 2>>>(100000);
          cudaDeviceSynchronize();
          printf("%d\n", last);
        }
    """
    write(tmp_path, {"app.cu": source})
    build(tmp_path, "-G", "app.cu", "-o", "app")
    assert lines(tmp_path / "app", env=CPU) == ["99999"]
