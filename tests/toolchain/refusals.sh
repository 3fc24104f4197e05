#!/usr/bin/env bash
# Misuse that types can show must not compile, and the error must name the fix:
# refusals.sh NVCC SOURCE_DIR
set -euo pipefail
compile() {
  "$nvcc" -std=c++17 -arch=sm_80 -c -o /dev/null -I"$root/include" "$@" \
    "$root/tests/toolchain/refusals.cu" 2>&1
}
refused() {
  if log=$(compile "-DREFUSED_$1"); then
    echo "$1 compiled"
    return 1
  fi
  grep -m 1 -E "$2" <<<"$log"
}
nvcc=$1 root=$2
compile
refused POINTER 'constmem::vector .*constmem::device_ptr'
refused CONTAINER 'constmem::vector .*constmem::device_ptr'
refused COPY 'cannot_be_copied_in_device_code.*const_reference'
refused ELEMENT 'received as cuda::std::span<const T>'
refused PAIR 'constmem::vector .*constmem::device_ptr'
refused DEDUCED 'its_template_arguments'
refused TUNED 'constmem_enable_baking'
refused TEMPORARY 'deleted function'
