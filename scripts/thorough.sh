#!/usr/bin/env bash
# Compiles all that scripts/test.sh leaves out, and runs the slow checks of users' builds. Run that
# script first.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need libbenchmark-dev git dpkg-dev file
# Debian 13 has no Oclgrind, and its test is skipped there.
if is_offered oclgrind; then need oclgrind; fi

cmake -S . -B build -DCONSTMEM_BENCHMARKS=ON >/dev/null
cmake --build build --target all everything
ctest --test-dir build --output-on-failure --parallel "$(nproc)" --label-regex thorough
