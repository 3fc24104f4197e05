#!/usr/bin/env bash
# Runs of one long launch each must come to start from a better choice: across-runs.sh PROGRAM
set -euo pipefail
CONSTMEM_CACHE_DIR=$(mktemp -d)
export CONSTMEM_CACHE_DIR
trap 'rm -rf "$CONSTMEM_CACHE_DIR"' EXIT
for seed in 1 2 3 4 5 6; do
  choice=$("$1" $seed)
  echo "$choice"
done
grep -q 'the members at bytes 0-3 ' <<<"$choice"
