#!/bin/sh
# Runs nvcc without -G, which it refuses for LTO code, wherever the build has put that flag.
for argument; do
  shift
  case $argument in
    -G | --device-debug) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec "$@"
