#!/usr/bin/env bash
# Runs the constmem program as a user would: constmem.sh PROGRAM
set -euo pipefail
constmem=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CONSTMEM_CACHE_DIR=$work/cache

# holds EXPRESSION: the JSON on standard input, as `report`, makes it true.
holds() { python3 -c "import json, sys; report = json.load(sys.stdin); assert $1, report"; }
exits_with() {
  local status=0
  "$constmem" "${@:2}" 2>message || status=$?
  [ "$status" = "$1" ] && [ -s message ]
}

for command in info probe cache; do "$constmem" $command --help | grep -e --json; done
exits_with 2
exits_with 2 info --verbose
exits_with 1 probe --device 99
CONSTMEM_CACHE_BYTES=lots exits_with 1 cache

"$constmem" info
"$constmem" info --json | holds 'report["devices"]' || exit 77
"$constmem" info --json | holds 'report["devices"][0]["constant_bytes"] >= 65536'
"$constmem" probe --json --output chart.svg | holds 'len(report["results"]) == 30'
python3 -c "import xml.dom.minidom as x; assert x.parse('chart.svg').getElementsByTagName('polyline')"

touch cache/notes.txt
"$constmem" cache --json | holds 'report["entries"] > 0 and report["bytes"] > 0'
"$constmem" cache clear --json | holds 'report["removed"] > 0 and report["entries"] == 0'
[ "$(ls cache)" = notes.txt ]
