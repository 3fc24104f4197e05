#!/usr/bin/env bash
# Builds and runs a user's project outside the checkout, in each way that it can get the library:
# consumers.sh SOURCE_DIR BUILD_DIR WITH_CUDA
set -euo pipefail
source_dir=$1 build_dir=$2 with_cuda=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CONSTMEM_CACHE_DIR=$work/cache CUDAARCHS=75
cp -r "$source_dir/tests/toolchain/consumer" .

# consume NAME BACK_ENDS [CMAKE_OPTION...]
consume() {
  echo "== $1: $2"
  cmake -S consumer -B "$1" -G Ninja -DBACK_ENDS="$2" "${@:3}" >log || { cat log && false; }
  cmake --build "$1" >log || { cat log && false; }
  for program in "$1"/on_*; do "$program"; done
}

cpack --config "$build_dir/CPackConfig.cmake" -B packages >log || { cat log && false; }
dpkg-deb --contents packages/*.deb >log
grep -q 'usr/include/constmem/table.hpp' log
mkdir 'moved here'
tar -xf packages/*.tar.gz -C 'moved here' --strip-components=1
'moved here/bin/constmem' --version
package=(-DFROM=package "-DCMAKE_PREFIX_PATH=$work/moved here")
consume package_opencl opencl "${package[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON

git init -q -b main repository
cp -r "$source_dir"/{CMakeLists.txt,LICENSE,cmake,include,src} repository
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit -q -m 'Import the library'
consume fetched opencl -DFROM=git -DLOCATION="file://$work/repository" -DCONSTMEM_CUDA=OFF

if [ "$with_cuda" = ON ] || [ "$with_cuda" = TRUE ]; then
  consume package_both 'cuda;opencl' "${package[@]}" -DSEPARABLE=ON
  consume folder cuda -DFROM=folder -DLOCATION="$source_dir" -DCONSTMEM_OPENCL=OFF
fi
