#!/usr/bin/env bash
# Builds and runs a user's project outside the checkout, in each way that it can get the library:
# consumers.sh SOURCE_DIR BUILD_DIR WITH_CUDA
set -euo pipefail
source_dir=$1 build_dir=$2 with_cuda=$3
# shellcheck source=tests/toolchain/consume.sh
. "$source_dir/tests/toolchain/consume.sh"

cpack --config "$build_dir/CPackConfig.cmake" -B packages >log || { cat log && false; }
dpkg-deb --contents packages/*.deb >log
grep -q 'usr/include/constmem/table.hpp' log
mkdir 'moved here'
tar -xf packages/*.tar.gz -C 'moved here' --strip-components=1
'moved here/bin/constmem' --version
package=(-DFROM=package "-DCMAKE_PREFIX_PATH=$work/moved here")
consume consumer package_opencl -DBACK_ENDS=opencl "${package[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON

git init -q -b main repository
cp -r "$source_dir"/{CMakeLists.txt,LICENSE,cmake,include,src} repository
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit -q -m 'Import the library'
consume consumer fetched -DBACK_ENDS=opencl -DFROM=git -DLOCATION="file://$work/repository" -DCONSTMEM_CUDA=OFF

if [ "$with_cuda" = ON ] || [ "$with_cuda" = TRUE ]; then
  consume consumer package_both '-DBACK_ENDS=cuda;opencl' "${package[@]}" -DSEPARABLE=ON
  consume builds users_builds "${package[@]}"
  # The tutorial shows its project in full.
  tutorial=$source_dir/examples/tutorial
  [[ $(<"$source_dir/docs/tutorial.md") == *"$(<"$tutorial/CMakeLists.txt")"* ]]
  cmake -S "$tutorial" -B tutorial "${package[1]}" >log
fi
