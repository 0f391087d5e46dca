"""Projects that know nothing of gpushim, configured with gpushim-redirect.cmake."""

import re
import shutil

import pytest
from copies import call
from harness import CUDA_DIRS, TESTS, run
from linking import CPU, NOTHING, renumbered

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

START = "cmake_minimum_required(VERSION 3.18)\nset(CMAKE_CUDA_ARCHITECTURES 80)\n"
PRODUCT = TESTS / "stubs/programs/product.c"
KERNELS = """
#include <cstdio>
__global__ void child() {}
__global__ void parent() { NESTED; }
extern "C" int multiply();
int main() {
  const int status = multiply();
  parent<<<1, 1>>>();
  std::puts(cudaGetErrorName(cudaGetLastError()));
  return status;
}
"""
SQUARES = """
#include <cstdio>
__device__ int square(int x);
__managed__ int squares[4];
__global__ void fill() { squares[threadIdx.x] = square(threadIdx.x); }
int main() {
  fill<<<1, 4>>>();
  const int status = cudaDeviceSynchronize();
  std::printf("%d %d %d %d\\n", squares[0], squares[1], squares[2], squares[3]);
  return status;
}
"""


def built(tree, folder, script):
    (folder / "CMakeLists.txt").write_text(START + script)
    (redirect,) = tree.glob("**/gpushim-redirect.cmake")
    call("cmake", "-GNinja", f"-DCMAKE_PROJECT_INCLUDE={redirect}", "-B", "build", cwd=folder)
    call("ninja", "-C", "build", cwd=folder)
    for file in [folder / "build/app", *folder.glob("build/dependency/*.so")]:
        headers = call("readelf", "--dynamic", file)
        assert not re.findall(r"NEEDED.*\[lib(?:cu|nv).*", headers)
        assert "gpushim-redirect" not in headers
    return folder / "build/app"


@pytest.mark.parametrize(
    ("kind", "runtime", "nested"),
    [("STATIC", "Static", ""), ("SHARED", "Shared", ""), ("STATIC", "Static", "child<<<1, 1>>>()")],
    ids=["static", "shared", "dynamic parallelism"],
)
def test_a_kernel_and_a_dependency_that_links_cublas(shared, tmp_path, kind, runtime, nested):
    (tmp_path / "app.cu").write_text(KERNELS.replace("NESTED", nested))
    (tmp_path / "dependency").mkdir()
    (tmp_path / "dependency/CMakeLists.txt").write_text(
        f"""project(dependency C)
        find_package(CUDAToolkit REQUIRED)
        add_library(dependency {kind} {PRODUCT})
        target_compile_definitions(dependency PRIVATE main=multiply)
        target_link_libraries(dependency PRIVATE CUDA::cublas CUDA::cudart)"""
    )
    script = f"""project(app CXX CUDA)
        add_subdirectory(dependency)
        add_executable(app app.cu)
        set_target_properties(app PROPERTIES CUDA_RUNTIME_LIBRARY {runtime}
          CUDA_SEPARABLE_COMPILATION {bool(nested)})
        target_link_libraries(app PRIVATE dependency)"""
    app = built(shared, tmp_path, script)
    # NVIDIA's own runtime would answer cudaErrorInsufficientDriver here.
    assert run(app, env=NOTHING).stdout == "cudaErrorNoDevice 0\ncudaErrorNoDevice\n"
    assert "76 100 103 136" in run(app, env=CPU).stdout
    assert "no work to do" in call("sh", "-c", "cmake build && ninja -C build", cwd=tmp_path)


@pytest.mark.parametrize(
    ("finding", "libraries"),
    [
        ("find_package(CUDA REQUIRED)", "${CUDA_LIBRARIES} ${CUDA_CUBLAS_LIBRARIES}"),
        (f"find_library(blas cublas HINTS {CUDA_DIRS[0]}/lib64)", "${blas} cudart"),
        ("find_package(CUDAToolkit)", "CUDA::cublas_static CUDA::cudart_static"),
        (f"link_directories({CUDA_DIRS[0]}/lib64)", "cublas cudart"),
    ],
    ids=["FindCUDA", "find_library", "static targets", "bare names"],
)
def test_other_ways_to_link(prefix, tmp_path, finding, libraries):
    script = f"""project(app C CXX)
        {finding}
        include_directories({" ".join(f"{root}/include" for root in CUDA_DIRS)})
        add_executable(app {PRODUCT})
        target_link_libraries(app {libraries})"""
    assert run(built(prefix, tmp_path, script), env=NOTHING).stdout == "cudaErrorNoDevice 0\n"


def test_headers_of_another_major_are_refused(shared, tmp_path):
    older = renumbered(tmp_path / "older", "CUDART_VERSION", -1000)
    script = f"project(app C)\ninclude_directories({older})\nadd_executable(app {PRODUCT})"
    with pytest.raises(AssertionError, match="the cudart stub was built for CUDA"):
        built(shared, tmp_path, script)


def test_with_the_launcher_an_unmodified_project_runs_its_kernels(shared, tmp_path):
    launcher = shared / "bin/gpushim-nvcc"
    if not launcher.exists():
        pytest.skip("gpushim-nvcc was not built")
    (tmp_path / "square.cu").write_text("__device__ int square(int x) { return x * x; }\n")
    (tmp_path / "main.cu").write_text(SQUARES)
    script = f"""
        set(CMAKE_CUDA_COMPILER_LAUNCHER "{launcher}")
        project(app CXX CUDA)
        set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
        add_library(square STATIC square.cu)
        add_executable(app main.cu)
        target_link_libraries(app square)
    """
    assert run(built(shared, tmp_path, script), env=CPU).stdout == "0 1 4 9\n"
    # Installed and moved, it finds the stubs for a link of its own too.
    call(launcher, "-rdc=true", "main.cu", "square.cu", "-o", "direct", cwd=tmp_path)
    assert run(tmp_path / "direct", env=CPU).stdout == "0 1 4 9\n"
