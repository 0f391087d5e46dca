#!/bin/sh
# Tests gpushim on this machine's GPU, and prints one report in Markdown.
#
#   report.sh [--rehearse] [FOLDER]
#
# FOLDER is a build directory or an unpacked GPU kit; by default, the one that holds this script.
# NVIDIA's libraries come from this machine: set GPUSHIM_PATH if gpushim does not find them.
# --rehearse puts the CPU back end in the GPU's place. That tests the kit, and says nothing of a GPU.
#
# Exit status: 0 no check failed, 1 one did, 77 there is no GPU or nothing could be checked on it.
set -u

fallback=abort
if [ "${1:-}" = --rehearse ]; then
  fallback=cpu
  export CUDA_VISIBLE_DEVICES=
  shift
fi
top=${1:-$(dirname "$0")}
shimctl=$top/tools/shimctl/shimctl
passed=0 failed=0 skipped=0 details=
export GPUSHIM_LOG=warn

skip() {
  skipped=$((skipped + 1))
  echo "| $1 | skipped: $2 |"
}

# check TITLE COMMAND...
check() {
  title=$1
  shift
  if said=$("$@" 2>&1); then
    passed=$((passed + 1))
    echo "| $title | passed: $(printf '%s\n' "$said" | grep . | tail -n 1) |"
  else
    failed=$((failed + 1))
    echo "| $title | **FAILED** |"
    details="$details
### $title

$(printf '%s\n' "$said" | tail -n 40 | sed 's/^/    /')
"
  fi
}

# check_with TITLE PROGRAM 'LIBRARY...' COMMAND...: a check that needs that program and those libraries.
check_with() {
  if [ ! -x "$top/$2" ]; then
    skip "$1" "$2 was not built"
    return
  fi
  for library in $3; do
    if [ $fallback = abort ] && ! "$shimctl" which --for "$top/$2" "$library" >/dev/null 2>&1; then
      skip "$1" "this machine has no usable $library of the right release"
      return
    fi
  done
  title=$1
  shift 3
  check "$title" "$@"
}

on_gpu() {
  program=$top/$1
  shift
  GPUSHIM_FALLBACK=$fallback timeout 900 "$program" "$@"
}

# prints EXPECTED PROGRAM ARGS...: the lines of its output are joined by "; ".
prints() {
  expected=$1
  shift
  got=$(on_gpu "$@") || return
  got=$(printf '%s' "$got" | tr '\n' ';' | sed 's/;/; /g')
  echo "$got"
  [ "$got" = "$expected" ] || { echo "expected: $expected" && false; }
}

passes_every_case() {
  cases=$(on_gpu "$1")
  status=$?
  printf '%s\n' "$cases" | grep -v '^ok '
  echo "$(printf '%s\n' "$cases" | grep -c '^ok ') cases"
  return $status
}

agrees_with_cpu() {
  on_gpu tests/gpu-results "$1" |
    CUDA_VISIBLE_DEVICES='' GPUSHIM_FALLBACK=cpu GPUSHIM_LOG=off "$top/tests/gpu-results" "$1" compare
}

finds_the_driver() {
  table=$("$shimctl" which driver nvml)
  status=$?
  echo "$table"
  [ $status = 0 ] && echo "$table" | grep -q "^nvml  *$driver " &&
    echo "$table" | grep -Eq "^driver +($driver |.*compat)" && echo "$driver"
}

check_kernels_and_driver() {
  check "which names the running driver" finds_the_driver
  check_with "a kernel" tests/gpu-checks cudart prints "3 6 9 12; 42; cudaSuccess" tests/gpu-checks kernel
  check_with "the example saxpy" examples/saxpy cudart prints "The kernel ran.; sum = 2098176" examples/saxpy
  check_with "the example nearest" examples/nearest "cudart cublas" \
    prints "Using the GPU.; 256 of 256 queries found their own point" examples/nearest
  for name in atomics blocks groups halves integers lambdas language loops maths random thrust warps; do
    check_with "the kernels' tests: $name" "tests/kernels/$name" cudart passes_every_case "tests/kernels/$name"
  done
}

check_libraries() {
  check_with "a product" tests/gpu-checks "cudart cublas" prints "22 28 49 64; cudaSuccess" tests/gpu-checks gemm
  check_with "a convolution" tests/gpu-checks "cudart cudnn" \
    prints "37 47 67 77; cudaSuccess" tests/gpu-checks convolution
  for name in cudart cublas cublaslt cudnn cusolver cusparse cufft curand; do
    check_with "the back end's tests, on $name" "tests/cpu/$name-tests" "cudart $name" \
      on_gpu "tests/cpu/$name-tests" '~[cpu]~[.]'
  done
  for pair in cublas:sgemm cublas:dgemm cusolver:solve cusolver:eigenvalues cusparse:spmv cufft:fft \
    curand:uniform cudnn:convolution; do
    check_with "GPU beside CPU: ${pair#*:}" tests/gpu-results "cudart ${pair%:*}" agrees_with_cpu "${pair#*:}"
  done
}

version=$("$shimctl" --version) || exit 1
printf '# GPU report of %s\n\n' "$version"
# nvidia-smi decides whether there is a GPU, so that a fault of ours cannot cause a skip.
driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -E '^[0-9.]+$' | head -n 1)
if [ $fallback = cpu ]; then
  printf "**A rehearsal: the CPU back end took the GPU's place.**\n\n"
elif [ -n "$driver" ]; then
  printf '%s\n\n' "$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader)"
else
  printf 'This machine has no NVIDIA GPU: nvidia-smi is absent or lists none.\n\n'
fi
"$shimctl" doctor --report --for "$top/tests/gpu-results"
[ $fallback = cpu ] || [ -n "$driver" ] || exit 77

printf '\n## Checks\n\n| Check | Result |\n|---|---|\n'
if [ $fallback = abort ]; then check_kernels_and_driver; fi
check_libraries
printf '%s\n%d passed, %d failed, %d skipped\n' "$details" $passed $failed $skipped
[ $failed = 0 ] || exit 1
[ $passed -gt 1 ] || exit 77
