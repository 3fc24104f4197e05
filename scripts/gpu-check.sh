#!/usr/bin/env bash
# gpu-check.sh [LAUNCHES]: the long checks that need a GPU. They are the soak, of ten million launches
# by default, and the CUDA tests under compute-sanitizer. Run scripts/test.sh first.
set -euo pipefail
programs=$(dirname "$0")/../build/bin

"$programs/soak" "$@"

# The tests provoke driver errors on purpose.
sanitized() {
  CONSTMEM_TEST_LIGHT=1 compute-sanitizer --error-exitcode 1 --report-api-errors no "$programs/$1" "${@:2}"
}
sanitized soak 40000
sanitized outlives_main
for tests in cuda_tests baking_tests symbol_tests tuned_tests jit_tests module_tests module_tests_rdc; do
  sanitized $tests --gtest_brief=1
done
