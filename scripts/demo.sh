#!/usr/bin/env bash
# demo.sh [IMAGE]: filters a picture on the best device present, and writes PNGs to build/demo.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if [ $# -gt 1 ]; then
  echo "usage: $0 [IMAGE]" >&2
  exit 2
fi
if [ $# = 1 ] && { [ ! -f "$1" ] || [ ! -r "$1" ]; }; then
  echo "cannot read $1: it is not a file that can be opened" >&2
  exit 1
fi
# shellcheck source=scripts/packages.sh
. "$root/scripts/packages.sh"
need_example_packages

build=$root/build/demo/build
options=(-DBUILD_TESTING=OFF -DCONSTMEM_EXAMPLES=ON -DCONSTMEM_TOOL=OFF -DCONSTMEM_OPENCL=ON)
# With a GPU, CUDA is built if a toolkit is found.
has_gpu || options+=(-DCONSTMEM_CUDA=OFF)
mkdir -p "$build"
[ -x "$build/bin/filter" ] || echo "Building the filter example; this takes about a minute"
if ! { cmake -S "$root" -B "$build" -G Ninja "${options[@]}" && cmake --build "$build" --target filter; } >"$build/log" 2>&1; then
  cat "$build/log" >&2
  exit 1
fi
register_nvidia_opencl "$build/vendors"
exec "$build/bin/filter" --output "$root/build/demo" -- "$@"
