#!/usr/bin/env bash
# Tries the oldest CUDA that the library claims with clang as its host compiler, the newest with
# GCC 16, and Intel's OpenCL driver. Run scripts/test.sh first. What Debian lacks comes from
# conda-forge and PyPI.
set -euo pipefail
cd "$(dirname "$0")/.."
source_dir=$PWD
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need clang-16
if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba: see https://mamba.readthedocs.io" >&2
  exit 1
fi

old_cuda=$PWD/build/cuda-12.4 new_cuda=$PWD/build/cuda-13.5 intel=$PWD/build/intel-opencl
from_conda() { [ -d "$1" ] || micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}" >/dev/null; }
from_conda "$old_cuda" cuda-version=12.4 cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-nvrtc-dev \
  cuda-nvtx-dev libnvjitlink-dev
from_conda "$intel" intel-opencl-rt
[ -d "$new_cuda" ] || "$python" -m pip install --quiet --disable-pip-version-check --target "$new_cuda" \
  'cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.5.*'

# The driver needs a newer C++ library than Debian 12 has.
LD_PRELOAD=$intel/lib/libstdc++.so.6 OCL_ICD_VENDORS=$intel/etc/OpenCL/vendors/ \
  CONSTMEM_TEST_PLATFORM=Intel CONSTMEM_TEST_LIGHT=1 build/bin/opencl_tests --gtest_brief=1 &
on_intel=$!

# shellcheck source=tests/toolchain/consume.sh
. tests/toolchain/consume.sh
consume consumer old_cuda_and_clang -DBACK_ENDS=cuda -DFROM=folder -DLOCATION="$source_dir" -DCONSTMEM_OPENCL=OFF \
  -DCUDAToolkit_ROOT="$old_cuda" -DCMAKE_CUDA_COMPILER="$old_cuda/bin/nvcc" \
  -DCMAKE_CUDA_HOST_COMPILER=clang++-16
cmake --install "$source_dir/build" --prefix installed >log
consume consumer new_cuda -DBACK_ENDS=cuda -DFROM=package -DCMAKE_PREFIX_PATH="$work/installed" \
  -DCUDAToolkit_ROOT="$new_cuda/nvidia/cu13" -DCMAKE_CUDA_COMPILER="$new_cuda/nvidia/cu13/bin/nvcc" \
  -DCMAKE_CUDA_HOST_COMPILER=g++
wait $on_intel
