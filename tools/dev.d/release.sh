# shellcheck shell=bash
# The packages that run on other people's machines.
# shellcheck disable=SC2154,SC2034 # Variables come from tools/dev, and fetch_headers reads its lists by name.

release=$build/release
every_package=(x86_64 wheel-x86_64 aarch64 wheel-aarch64 sdk-12 sdk-13 zip wheel-windows)

# The stubs are generated from the headers in these wheels.
header_wheels_12=(
  nvidia-{cuda-runtime,cuda-cupti,nvml-dev,cuda-profiler-api}-cu12==12.9.79
  nvidia-{cuda-nvrtc,nvjitlink,cuda-nvcc}-cu12==12.9.86 nvidia-cuda-cccl-cu12==12.9.27
  nvidia-cublas-cu12==12.9.2.10 nvidia-cufft-cu12==11.4.1.4 nvidia-curand-cu12==10.3.10.19
  nvidia-cusolver-cu12==11.7.5.82 nvidia-cusparse-cu12==12.5.10.65 nvidia-npp-cu12==12.4.1.87
  nvidia-nvjpeg-cu12==12.4.0.76 nvidia-cudnn-cu12==9.10.2.21 nvidia-cusparselt-cu12==0.8.1 cutensor-cu12==2.9.0
)
header_wheels_13=(
  nvidia-{cuda-runtime,cuda-cupti,nvml-dev,cuda-profiler-api,cuda-nvrtc,nvjitlink,cuda-crt,cuda-cccl}'==13.0.*'
  nvidia-{cublas,npp,nvjpeg}'==13.0.*' nvidia-{cufft,cusolver}'==12.0.*' 'nvidia-curand==10.4.0.*'
  'nvidia-cusparse==12.6.*' 'nvidia-cudnn-cu13==9.13.*' nvidia-cusparselt-cu13==0.8.1 cutensor-cu13==2.9.0
)
linux_header_wheels_12=(nvidia-nccl-cu12==2.32.7 nvidia-cufile-cu12==1.14.1.1)
linux_header_wheels_13=(nvidia-nccl-cu13==2.32.7 'nvidia-cufile==1.15.*')

# unpack_headers DIR PIP-ARGS...: merges the wheels' headers into DIR/include, and keeps nothing else.
unpack_headers() {
  "$build/packagers/bin/pip" download --quiet --no-deps --only-binary :all: --dest "$1/wheels" "${@:2}" >&2
  mkdir "$1/include"
  local wheel
  for wheel in "$1"/wheels/*.whl; do unzip -qo "$wheel" '*/include/*' -d "$1/wheels"; done
  find "$1/wheels" -type d -name include -prune -exec cp -r {} "$1" ';'
  rm -r "$1/wheels"
}

# fetch_headers linux|windows MAJOR: fills $material/headers-SYSTEM-MAJOR.
fetch_headers() {
  local -n everywhere=header_wheels_$2 on_linux=linux_header_wheels_$2
  local more=("${on_linux[@]}")
  [[ $1 == linux ]] || more=(--platform win_amd64)
  once "$material/headers-$1-$2" unpack_headers "${everywhere[@]}" "${more[@]}"
}

# install_toolchain DIR ARCH
install_toolchain() {
  if ! command -v micromamba >/dev/null; then
    echo "tools/dev: the Linux packages are built with conda-forge's GCC. Install micromamba first" >&2
    exit 1
  fi
  local platform=linux-${2/x86_64/64}
  conda_environment "$1" "gxx_$platform=14" "sysroot_$platform=2.17"
  # Otherwise each program would search the compiler's own folder for its libraries.
  find "$1/lib/gcc" -name specs -exec sed -i 's/%{!static:-rpath [^}]*}//' {} +
  sed "s|@TOOLCHAIN@|$1|; s|@ARCH@|$2|" "$root/tools/cross/glibc-2.17.ini.in" >"$1/meson.ini"
}

# portable_options x86_64|aarch64|windows: sets `portable` to Meson's options for that target.
portable_options() {
  local machine=$root/tools/cross/windows.ini
  if [[ $1 == windows ]]; then
    need_packages g++-mingw-w64-x86-64-posix
  else
    once "$material/gcc-$1" install_toolchain "$1"
    machine=$material/gcc-$1/meson.ini
  fi
  portable=("--cross-file=$machine" "$(cross_headers)" -Dportable=true -Dshimctl=enabled -Ddoctor=enabled)
}

# sdk_options MAJOR: the same, with the stubs and the CPU back end.
sdk_options() {
  need_packages "${cpu_packages[@]}"
  portable_options x86_64
  fetch_headers linux "$1"
  # A folder with the static OpenBLAS alone, so that nothing else of this system is linked.
  mkdir -p "$build/static-openblas"
  ln -sf "$(readlink -f "$(pkg-config --variable=libdir openblas)/libopenblas.a")" "$build/static-openblas/libopenblas.a"
  openblas_headers "$build/cross-include"
  portable+=("-Dnvidia_dirs=$material/headers-linux-$1" "-Dlibrary_dirs=$build/static-openblas" -Dcpu=all -Donednn=disabled)
}

# pack NAME: builds build/NAME with the options in `portable`, and packs it.
pack() {
  configure "$1" "${portable[@]}" --prefix=/ --libdir=lib -Dtests=disabled
  meson compile -C "$build/$1" >&2
  "$root/tools/packaging/archive.py" "$build/$1" "$release"
}

pack_zip() {
  need_packages llvm-22
  portable_options windows
  fetch_headers windows "${CUDA:-13}"
  windows_openblas "$build/cross-include" "$build/openblas"
  portable+=("-Dnvidia_dirs=$material/headers-windows-${CUDA:-13}" "-Dlibrary_dirs=$build/openblas" -Dcpu=all)
  pack release-windows
}

# pack_wheel x86_64|aarch64|windows
pack_wheel() {
  portable_options "$1"
  local scratch=$build/release-wheel-$1 platform=linux-$1
  [[ $1 != windows ]] || platform=win-amd64
  rm -rf "$scratch"
  local -x MESON PATH=$PATH
  MESON=$(command -v meson)
  PATH=$build/packagers/bin:$PATH
  _PYTHON_HOST_PLATFORM=$platform python -m build --wheel --no-isolation --outdir "$scratch/dist" "-Cbuild-dir=$scratch" \
    "${portable[@]/#/-Csetup-args=}" "-Csetup-args=-Dstubs=[]" ${CI:+-Csetup-args=-Dwerror=true} "$root" >&2
  python -B "$root/tools/packaging/wheel_for_release.py" "$scratch" "$scratch"/dist/*.whl "$release"
}

need_packagers() {
  need_packages "${build_packages[@]}" ccache unzip
  once "$build/packagers" make_venv meson-python==0.18.0 build auditwheel patchelf wheel
  mkdir -p "$release"
}

job_release() {
  (($# > 0)) || set -- "${every_package[@]}"
  need_packagers
  local package
  for package in "$@"; do
    case $package in
      x86_64 | aarch64)
        portable_options "$package"
        portable+=('-Dstubs=[]')
        pack "release-$package"
        ;;
      sdk-12 | sdk-13)
        sdk_options "${package#sdk-}"
        pack "release-$package"
        ;;
      zip) pack_zip ;;
      wheel-x86_64 | wheel-aarch64 | wheel-windows) pack_wheel "${package#wheel-}" ;;
      *)
        echo "tools/dev: no package '$package'; there are: ${every_package[*]}" >&2
        exit 2
        ;;
    esac
  done
  (cd "$release" && sha256sum -- gpushim-* >SHA256SUMS)
}

job_zip() { job_release zip; }

# The kit keeps the build directory's layout, in which the programs find gpushim.
job_gpu_kit() {
  need_packagers
  need_packages catch2 python3-pytest
  sdk_options 13
  once "$material/nvcc-13" make_venv --no-deps nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm}'==13.0.*'
  local nvcc=("$material"/nvcc-13/lib/python*/site-packages/nvidia/cu13/bin)
  PATH=${nvcc[0]}:$PATH configure gpu-kit "${portable[@]}" -Dtests=enabled
  local programs=(
    tools/shimctl/shimctl shim/cpu/gpushim-cpu.so tests/gpu-{checks,results} examples/{nearest,saxpy}
    tests/cpu/{cudart,cublas,cublaslt,cudnn,cusolver,cusparse,cufft,curand}-tests
  )
  local source
  for source in "$root"/tests/kernels/programs/*.cu; do programs+=("tests/kernels/$(basename "$source" .cu)"); done
  ninja -C "$build/gpu-kit" "${programs[@]}" >&2
  python3 -B "$root/tools/packaging/gpu_kit.py" "$build/gpu-kit" "$build" "${programs[@]}" \
    shim/libgpushim.so.0 tools/audit/libgpushim-audit.so
}

wheels_for() {
  "$build/packagers/bin/pip" install --quiet --no-deps --only-binary :all: --target "$1" \
    "--platform=manylinux2014_$2" "${@:3}" >&2
}

job_release_test() {
  (($# > 0)) || set -- "${every_package[@]}" gpu-kit
  need_packages bubblewrap python3-pytest cmake
  local package arch
  for package in "$@"; do
    if [[ $package == gpu-kit ]]; then job_gpu_kit; else job_release "$package"; fi
    arch=x86_64
    [[ $package != *aarch64 ]] || { arch=aarch64 && need_packages qemu-user-static; }
    once "$material/cudart-12-$arch" wheels_for "$arch" nvidia-cuda-runtime-cu12==12.9.79
    case $package in
      wheel-x86_64 | wheel-aarch64)
        # The oldest that the wheel allows.
        CONDA_OVERRIDE_GLIBC=2.17 once "$material/python-$arch" conda_environment \
          --platform "linux-${arch/x86_64/64}" python=3.9 pip
        ;;
      sdk-*) once "$material/cudart-13-$arch" wheels_for "$arch" 'nvidia-cuda-runtime==13.0.*' ;;
      zip | wheel-windows)
        need_packages "${msvc_packages[@]}"
        fetch_windows_libraries
        once "$material/python-windows" conda_environment --platform win-64 python=3.11
        ;;
    esac
  done
  export TEST_RELEASE=$release TEST_PACKAGES=$* TEST_MATERIAL=$material PYTHONDONTWRITEBYTECODE=1
  cd "$root/tests" || exit
  [[ $* != *x86_64* && $* != *aarch64* && $* != *sdk* && $* != *kit* ]] || pytest-3 release
  [[ $* == *zip* || $* == *windows* ]] || return 0
  start_wine
  local tests=(release/windows_tests.py)
  [[ $* != *zip* ]] || tests+=(shimctl/test_zip.py)
  TEST_BUILD=$build/release-windows TEST_SYSTEM=windows TEST_WRAPPER=wine TEST_SANITIZER=none TEST_LIBS='' \
    TEST_CC=x86_64-w64-mingw32-gcc-posix TEST_CXX=x86_64-w64-mingw32-g++-posix \
    TEST_CUDA_DIRS=$material/headers-windows-${CUDA:-13} pytest-3 "${tests[@]}"
}
