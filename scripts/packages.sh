# shellcheck shell=bash
# Sourced by the other scripts. Installs Debian or Ubuntu packages that are missing, and touches the
# network only then.

is_installed() { [ "$(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

is_offered() { LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need PACKAGE...: "a|b" takes whichever is installed, or else the first that is offered.
need() {
  local wanted names name missing=() chosen=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Install the equivalents of: $*" >&2
    return
  fi
  for wanted in "$@"; do
    IFS='|' read -ra names <<<"$wanted"
    for name in "${names[@]}"; do is_installed "$name" && continue 2; done
    missing+=("$wanted")
  done
  [ ${#missing[@]} = 0 ] && return
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  for wanted in "${missing[@]}"; do
    IFS='|' read -ra names <<<"$wanted"
    for name in "${names[@]}"; do is_offered "$name" && break; done
    chosen+=("$name")
  done
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${chosen[@]}" >/dev/null
}

need_library_packages() {
  need g++ ninja-build libfmt-dev libxxhash-dev ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd
}

need_example_packages() { need_library_packages && need libcli11-dev libstb-dev; }

need_test_packages() {
  need_example_packages
  need libgtest-dev libgmock-dev librapidcheck-dev nlohmann-json3-dev \
    'libboost1.81-dev|libboost1.83-dev|libboost-dev'
}

has_gpu() { [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; }

# need_python PACKAGE...: in an environment under build/ that also sees the user's own packages.
python=$PWD/build/python/bin/python
need_python() {
  if [ ! -x "$python" ]; then
    need python3-venv python3-dev
    python3 -m venv build/python
    python3 -c 'import site; print(*site.getsitepackages(), sep="\n")' \
      >"$("$python" -c 'import site; print(site.getsitepackages()[0])')/outer.pth"
  fi
  "$python" -m pip install --quiet --disable-pip-version-check numpy cuda-pathfinder \
    'nanobind>=3.1,<4' 'scikit-build-core>=1.2' "$@"
}

need_gpu_python() {
  "$python" -c 'import cupy' 2>/dev/null || need_python "cupy-cuda$(nvcc --version | grep -oP 'release \K[0-9]+')x"
  need_python torch
}

# install_wheel FOLDER [SETTING...]: builds it in that folder, with these settings of scikit-build-core.
install_wheel() {
  local settings=("build-dir=$1" "${@:2}")
  rm -rf build/dist
  "$python" -m pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir build/dist \
    "${settings[@]/#/--config-settings=}" .
  "$python" -m pip install --quiet --disable-pip-version-check --no-deps --force-reinstall build/dist/*.whl
}

# NVIDIA's OpenCL is often present without being registered, in containers above all.
register_nvidia_opencl() {
  if [ ! -e /dev/nvidiactl ] || grep -qs nvidia /etc/OpenCL/vendors/*; then return; fi
  mkdir -p "$1"
  cp /etc/OpenCL/vendors/*.icd "$1"
  echo libnvidia-opencl.so.1 >"$1/nvidia.icd"
  export OCL_ICD_VENDORS=$1/
}
