#!/usr/bin/env bash
# lint.sh [--install]: checks the format of all code and lints it, or only installs the linters.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need clang-format-22 clang-tidy-22 shellcheck
need_python ruff==0.17.9 mypy==2.5.0 pyopencl
[ "${1:-}" != --install ] || exit 0

files() { git ls-files --cached --others --exclude-standard "$@"; }

files '*.hpp' '*.cpp' '*.cuh' '*.cu' | xargs clang-format-22 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck --external-sources

"$python" -m ruff check --no-cache bench examples python
"$python" -m ruff format --no-cache --check bench examples python
"$python" -m mypy --cache-dir build/python/cache bench examples/python python/constmem

# One set of flags serves all files: clang does not understand nvcc's, and CMake lists no headers.
flags=(-Wall -Wextra -Iinclude -Isrc -Itests -Ibench -DWITH_OPENCL -DCONSTMEM_VERSION='"0"'
  -isystem "$("$python" -m nanobind --include_dir)"
  -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')")
sources=('*.cpp' ':!src/cuda' ':!tests/cuda' ':!tests/stand_in' ':!python/src/cuda.cpp' ':!tools/constmem/cuda.cpp')
# tidy GCC FLAG...: with that compiler's standard library.
tidy() {
  xargs -P "$(nproc)" -I{} clang-tidy-22 --quiet {} -- "${flags[@]}" \
    --gcc-install-dir="$(dirname "$("$1" -print-libgcc-file-name)")" "${@:2}"
}
if nvcc=$(command -v nvcc); then
  toolkit=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
  flags+=(-isystem "$toolkit/include" -isystem "$toolkit/include/cccl" -DWITH_CUDA -DPART_NAME=part_in_file
    -DCONSTMEM_TOOLKIT_ROOT='""' -DCONSTMEM_TOOLKIT_TARGET='""' -DPLUGIN_PATH='""'
    -DCONSTMEM_LTO_BEGIN=lto_begin -DCONSTMEM_LTO_END=lto_end)
  sources=('*.cpp')
  # As CUDA, clang cannot read the library of GCC 16, so these get the distribution's.
  files '*.cu' | tidy /usr/bin/g++ -std=c++20 -x cuda --cuda-path="$toolkit" --cuda-host-only \
    -Wno-unknown-cuda-version -DWITH_CONSTMEM
fi
files "${sources[@]}" | tidy g++ -std=c++23
