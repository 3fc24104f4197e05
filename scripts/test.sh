#!/usr/bin/env bash
# Installs what is missing, builds the library and its Python package, and runs their tests. Those
# that need a GPU are skipped where there is none. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_test_packages

cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCONSTMEM_WARNINGS_AS_ERRORS=ON \
  -DCONSTMEM_HAS_GPU="$(has_gpu && echo ON || echo OFF)" "$@"
cmake --build build
register_nvidia_opencl "$PWD/build/vendors"
ctest --test-dir build --output-on-failure --parallel "$(nproc)" --label-exclude thorough

need_python pytest pyopencl
if has_gpu; then need_gpu_python; fi
# The tests spend their time in the compilers, so the wheel is not worth optimising.
install_wheel build/wheel cmake.build-type=None cmake.define.CONSTMEM_WARNINGS_AS_ERRORS=ON
"$python" -m pytest --quiet -p no:cacheprovider
