# shellcheck shell=bash
# shellcheck disable=SC2154 # root and build come from tools/dev.

tracked() { git ls-files --cached --others --exclude-standard -- "$@"; }

job_linters() {
  need_packages clang-format-19 clang-tidy-22 shellcheck git
  once "$build/linters" make_venv ruff==0.14.0 mypy==1.18.2
}

job_lint() {
  job_linters
  configure_for_tests native
  cd "$root" || exit
  tracked '*.cc' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh' | xargs tools/check_includes.py
  tracked '*.cc' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh' | xargs clang-format-19 --dry-run --Werror
  tracked .ci/run tools/dev '*.sh' | xargs shellcheck -x
  "$build/linters/bin/ruff" check --no-cache .
  "$build/linters/bin/ruff" format --no-cache --check .
  tracked '*.py' ':!tests' | xargs "$build/linters/bin/mypy" --strict --cache-dir "$build/mypy"
  # From version 22 it skips the system's headers, which is most of its work.
  run-clang-tidy-22 -p "$build/native" -j "$(nproc)" -quiet "^(?!$build/)"
  # clang compiles the device library by a command of its own, which the build's list lacks.
  tracked 'shim/cpu/kernels/device/*.cc' | xargs -P "$(nproc)" -I {} clang-tidy-22 -quiet {} -- -std=c++20 -I .
}
