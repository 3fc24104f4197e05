#!/usr/bin/env bash
# Runs every benchmark on this machine's GPU, prints the targets, and rewrites the figures of the
# manual. It needs a CUDA toolkit with NPP.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_library_packages
need libbenchmark-dev libcli11-dev libstb-dev

cmake -S . -B build/benchmarks -G Ninja -DBUILD_TESTING=OFF -DCONSTMEM_TOOL=OFF -DCONSTMEM_BENCHMARKS=ON \
  -DCONSTMEM_EXAMPLES=ON -DCONSTMEM_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=native
cmake --build build/benchmarks --target benchmarks convergence tutorial

need_python
need_gpu_python
install_wheel build/benchmarks/wheel
register_nvidia_opencl "$PWD/build/vendors"
CONSTMEM_CACHE_DIR=$PWD/build/benchmarks/cache "$python" bench/run.py --programs build/benchmarks/bin "$@"
