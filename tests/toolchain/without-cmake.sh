#!/usr/bin/env bash
# Builds a program with the commands that docs/tuning.md gives, and runs it:
# without-cmake.sh NVCC SOURCE_DIR LIBRARY_DIR
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir prefix
ln -s "$2/include" prefix/include
ln -s "$3" prefix/lib
cp "$2/tests/toolchain/consumer/cuda.cu" app.cu

# shellcheck disable=SC2016
sed -n '/^## Without CMake/,/^## /{/^```sh$/,/^```$/{/^```/!p}}' "$2/docs/tuning.md" >recipe.sh
PATH=$(dirname "$1"):$PATH PREFIX=$work/prefix bash -euo pipefail recipe.sh
LD_LIBRARY_PATH=$3 CONSTMEM_CACHE_DIR=$work/cache ./app
