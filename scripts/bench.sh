#!/usr/bin/env bash
# Runs every benchmark on this machine's GPU, and rewrites the tables and charts of
# docs/performance.md. It needs a CUDA toolkit with NPP.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_library_packages
need libbenchmark-dev

cmake -S . -B build/benchmarks -G Ninja -DBUILD_TESTING=OFF -DCONSTMEM_TOOL=OFF -DCONSTMEM_BENCHMARKS=ON \
  -DCONSTMEM_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=native
cmake --build build/benchmarks

python=python3
if ! $python -c 'import cupy' 2>/dev/null; then
  need python3-venv
  python3 -m venv build/benchmarks/python
  python=build/benchmarks/python/bin/python
  $python -m pip install --quiet "cupy-cuda$(nvcc --version | grep -oP 'release \K[0-9]+')x"
fi
register_nvidia_opencl "$PWD/build/vendors"
CONSTMEM_CACHE_DIR=$PWD/build/benchmarks/cache $python bench/run.py --programs build/benchmarks/bin "$@"
