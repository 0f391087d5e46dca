# shellcheck shell=bash
# System packages, by their names in Debian and Ubuntu.

# shellcheck disable=SC2034 # Used by tools/dev.
build_packages=(
  g++ meson ninja-build pkgconf python3 libboost-dev libcli11-dev libfmt-dev libutfcpp-dev nlohmann-json3-dev
)

# shellcheck disable=SC2034
cpu_packages=(libopenblas-dev libdnnl-dev libkissfft-dev libboost-context-dev)

# What gpushim-nvcc is built with, and runs on.
# shellcheck disable=SC2034
kernel_packages=(clang-22 llvm-22-dev libclang-22-dev libclang-cpp22-dev)

# Tools that follow MSVC's conventions.
# shellcheck disable=SC2034
msvc_packages=(clang-22 lld-22 llvm-22)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages NAME...
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "tools/dev: with no apt here, install your system's equivalents of: $*" >&2
    command -v meson >/dev/null || exit 1
    return
  fi
  local name missing=()
  for name in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -qx installed || missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "tools/dev: installing ${missing[*]}" >&2
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "tools/dev: that needs root. Run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# can_install NAME...: for what is optional, and what some releases of Debian and Ubuntu lack.
can_install() {
  command -v apt-cache >/dev/null || return 0
  knows_packages "$@" && return
  as_root apt-get update -qq >&2 || true
  knows_packages "$@" || { echo "tools/dev: going on without $*, which apt does not have" >&2 && false; }
}

knows_packages() {
  local name
  for name in "$@"; do apt-cache show "$name" >/dev/null 2>&1 || return; done
}

# make_venv DIR PIP-ARGS...
make_venv() {
  need_packages python3-venv
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet "${@:2}" >&2
}

# once DIR COMMAND...: runs COMMAND DIR... to fill DIR, unless it has been filled before.
once() {
  local dir=$1 command=$2
  [[ -f $dir/.complete ]] && return
  echo "tools/dev: fetching $dir" >&2
  rm -rf "$dir"
  "$command" "$dir" "${@:3}"
  touch "$dir/.complete"
}
