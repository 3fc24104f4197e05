#!/usr/bin/env bash
# Runs the core, the simulation, the stand-in driver and a short OpenCL run under ThreadSanitizer, and under
# AddressSanitizer with UndefinedBehaviorSanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_test_packages

export CONSTMEM_TEST_LIGHT=1 CONSTMEM_TEST_OPERATIONS=100000
export TSAN_OPTIONS="halt_on_error=1 suppressions=$PWD/tests/stand_in/loader.supp"

# Older sanitizers cannot start under the address randomisation of newer kernels.
run_tests() { setarch --addr-no-randomize ctest --output-on-failure --parallel "$(nproc)" --test-dir "$@"; }

for sanitizer in thread address,undefined; do
  build=build/${sanitizer%,*}
  opencl=OFF cuda=OFF
  [ $sanitizer = thread ] && opencl=ON
  [ $sanitizer = thread ] && command -v nvcc >/dev/null && cuda=ON
  cmake -S . -B "$build" -G Ninja -DCONSTMEM_SANITIZE=$sanitizer -DCONSTMEM_CUDA=$cuda -DCONSTMEM_OPENCL=$opencl \
    -DCONSTMEM_TOOL=OFF -DCONSTMEM_EXAMPLES=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1 >/dev/null
  cmake --build "$build"
  run_tests "$build" --label-exclude opencl
done

# PoCL and its compiler are not instrumented: their locks can be seen, but not their atomics.
TSAN_OPTIONS+=" ignore_interceptors_accesses=1 suppressions=$PWD/tests/opencl/pocl.supp"
run_tests build/thread --label-regex opencl
