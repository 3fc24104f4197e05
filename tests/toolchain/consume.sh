# shellcheck shell=bash
# Sourced with source_dir set. Moves to a scratch folder that has the users' projects.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export CONSTMEM_CACHE_DIR=$work/cache CUDAARCHS=75
cp -r "${source_dir:?}"/tests/toolchain/{consumer,builds} .

# consume PROJECT NAME [CMAKE_OPTION...]
consume() {
  echo "== $2"
  cmake -S "$1" -B "$2" -G Ninja "${@:3}" >log 2>&1 || { cat log && false; }
  cmake --build "$2" >log || { cat log && false; }
  local programs
  mapfile -t programs < <(find "$2" -name 'on_*' -type f -executable)
  [ ${#programs[@]} != 0 ]
  for program in "${programs[@]}"; do "$program"; done
}
