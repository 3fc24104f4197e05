#!/usr/bin/env bash
# Runs the filter example as a user would: filter.sh PROGRAM
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CONSTMEM_CACHE_DIR=$work/cache

"$1" --device opencl --output first | tee report
[ "$(grep -c 'matches the CPU' report)" = 3 ]
[ "$(grep -c -e 'plain [0-9]* us, tuned [0-9]* us' -e 'tuning chose' report)" = 6 ]
"$1" --device opencl --output second --size 4 --no-tuning first/sharpen.png | grep 'blur, 5 x 5'
[ "$(CONSTMEM_PLACE=shared "$1" --device opencl | grep -c 'matches the CPU')" = 3 ]

refused() {
  local status=0
  "$1" --device opencl "$2" 2>message || status=$?
  cat message
  [ "$status" = 1 ] && [ "$(wc -l <message)" = 1 ] && grep -q "$3" message
}
head -c 2000 first/blur.png >cut.png
refused "$1" missing.png 'No such file'
refused "$1" report 'not a PNG or JPEG'
refused "$1" cut.png 'cannot read cut.png'
