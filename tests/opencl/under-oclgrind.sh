#!/usr/bin/env bash
# Runs a program on Oclgrind, which reports bad accesses in its log but still exits with 0.
set -euo pipefail
command -v oclgrind >/dev/null || exit 77
log=$(mktemp)
trap 'rm -f "$log"' EXIT
# Not --log, because each new context empties that file.
status=0
oclgrind --data-races --num-threads 1 "$@" 2>"$log" || status=$?
# Its compiler counts the errors of the builds that are meant to fail.
if grep -v -m 60 -E '^([0-9]+ (error|warning)s?( and [0-9]+ errors?)? generated\.)?$' "$log"; then
  exit 1
fi
exit "$status"
