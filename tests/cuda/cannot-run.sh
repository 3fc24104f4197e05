#!/usr/bin/env bash
# Checks the error for each reason that CUDA cannot run: cannot-run.sh PROGRAM no-driver|gpu
set -euo pipefail
message=$("$1")
echo "$message"
if [ "$2" = no-driver ]; then
  if ldconfig -p | grep -q libcuda.so.1 || [ -e /dev/nvidiactl ]; then exit 77; fi
  grep -q 'no NVIDIA driver' <<<"$message"
  exit
fi
# On a Turing GPU the program runs.
if grep -q 'no NVIDIA driver' <<<"$message" || [ -z "$message" ]; then exit 77; fi
grep -q 'another GPU architecture' <<<"$message"
CUDA_VISIBLE_DEVICES='' "$1" | grep 'no CUDA-capable device'
