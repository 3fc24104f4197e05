#!/usr/bin/env bash
# Each place must use its own loads, and no local memory: loads.sh NVCC SOURCE_DIR
set -euo pipefail
for pair in constant:const parameter:param shared:shared global:global; do
  ptx=$("$1" -std=c++20 -O3 -arch=sm_80 -ptx -o /dev/stdout -I"$2/include" -DPLACE="${pair%:*}" \
    "$2/tests/toolchain/loads.cu")
  spaces=$(grep -oE 'ld[.a-z]*\.f64' <<<"$ptx" | cut -d. -f2 | sort -u)
  echo "${pair%:*}: ld.$spaces"
  [ "$spaces" = "${pair#*:}" ]
  # A loop over a record's array must still see its alignment.
  grep -qE "ld\.${pair#*:}[.a-z]*\.v4\.f32" <<<"$ptx"
  if grep -E '\.local|trap' <<<"$ptx"; then exit 1; fi
  # Only a file that reads the arena may give up constant memory to it.
  if grep -q 'arena' <<<"$ptx"; then [ "${pair%:*}" = constant ]; fi
done
