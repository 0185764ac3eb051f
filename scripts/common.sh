# What the scripts in this folder share. Their notes go to standard error.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${THINBIT_VENV:-$root/.venv}
jobs=${THINBIT_JOBS:-$(nproc)}

# GCC 16 and CMake 4.4 are newer than Debian 12's, so they must be on the PATH already.
build_packages=(ca-certificates libcli11-dev libcurl4-openssl-dev libedit-dev libfmt-dev libinih-dev
  libonnx-dev libpcre2-dev libprotobuf-dev libssl-dev libstb-dev libutf8proc-dev libxxhash-dev
  libzip-dev ninja-build nlohmann-json3-dev pkgconf)
test_packages=(chromium libgmock-dev libgtest-dev librapidcheck-dev python3-venv)
clang_packages=(clang-22 libclang-rt-22-dev)
arm64_packages=(binutils-aarch64-linux-gnu libstdc++-12-dev-arm64-cross qemu-user)
lint_packages=(clang-format-22 clang-tidy-22 git python3-venv)

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$0: $*"
  exit 1
}

# Prints the comment that opens the calling script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get, so it needs its own equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing${as_root[*]:+ with sudo}: ${missing[*]}"
  # Standard input may hold a prompt for thinbit, so apt-get must not read it.
  "${as_root[@]}" apt-get update -qq </dev/null >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# Brings the virtual environment up to a requirements file. A copy of the file marks it as done.
install_python_packages() {
  local requirements=$root/$1 mark=$venv/installed-${1//\//-}
  cmp -s "$requirements" "$mark" && return
  say "Installing $1 into $venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$requirements" >&2
  cp "$requirements" "$mark"
}

# The folder of a preset in CMakePresets.json.
build_folder() {
  if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build-$1"; fi
}

# configure PRESET [CMAKE OPTION...]
configure() { cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null; }

# compile PRESET [TARGET...]
compile() { ninja -C "$(build_folder "$1")" -j "$jobs" "${@:2}" >&2; }
