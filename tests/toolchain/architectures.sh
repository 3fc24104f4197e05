#!/usr/bin/env bash
# Every place must build for sm_75 and each later GPU of the toolkit: architectures.sh NVCC SOURCE_DIR
set -euo pipefail
targets=()
for code in $("$1" --list-gpu-code); do
  if [ "${code#sm_}" -ge 75 ]; then targets+=("-gencode=arch=compute_${code#sm_},code=$code"); fi
done
echo "${targets[@]}"
"$1" -std=c++20 -O3 "${targets[@]}" -fatbin -o /dev/null -I"$2/include" "$2/tests/toolchain/loads.cu"
