#!/bin/bash
# Stands in for a system program: passes the call to the test's machine.
exec 3<>"/dev/tcp/127.0.0.1/$MACHINE_PORT" || exit 99
IFS=$'\t'
call=("${0##*/}" "$@")
printf '%s\n' "${call[*]}" >&3
read -r code text <&3 || exit 99
[[ -z $text ]] || printf '%s\n' "$text"
exit "$code"
