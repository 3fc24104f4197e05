#!/bin/sh
# Runs a step of linking. nvlink keeps an arena that no kernel reads as soon as it is given any host
# object. If constant memory then overflows, naming every kernel makes it drop what none of them reads.
case " $* " in *" -dlink "*) ;; *) exec "$@" ;; esac
log=$("$@" 2>&1)
status=$?
case $log in *"too much global constant data"*) exec "$@" '-Xnvlink=-kernels-used=*' ;; esac
[ -z "$log" ] || printf '%s\n' "$log" >&2
exit $status
