#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Those that need a GPU are skipped
# where there is none. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_test_packages

cmake -S . -B build -G Ninja -DBUILD_TESTING=ON -DCONSTMEM_BENCHMARKS=ON -DCONSTMEM_WARNINGS_AS_ERRORS=ON "$@"
cmake --build build
register_nvidia_opencl "$PWD/build/vendors"
ctest --test-dir build --output-on-failure --parallel "$(nproc)"
