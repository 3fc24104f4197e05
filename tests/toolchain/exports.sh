#!/usr/bin/env bash
# A library may export only names of its own: exports.sh LIBRARY...
set -euo pipefail
for library in "$@"; do
  [ -n "$library" ] || continue
  names=$(nm --dynamic --defined-only --demangle "$library" | cut -d ' ' -f 3-)
  grep -q '^constmem::' <<<"$names"
  if grep -vE '^((typeinfo|typeinfo name|vtable) for )?constmem::' <<<"$names"; then exit 1; fi
  # With static TLS, dlopen fails once the process has used up its reserve.
  if readelf --dynamic "$library" | grep STATIC_TLS; then exit 1; fi
done
