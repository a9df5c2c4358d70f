#!/bin/bash
# Starts munged with the cluster's key, and then becomes slurm-node.sh, with the same arguments.
set -u

readonly key=/etc/hpcpool-munge/munge.key private=/run/hpcpool-munge

# The exit codes are those of the node scripts.
fail() {
	echo "entrypoint: ERROR (exit $1): $2" >&2
	exit "$1"
}

# A container's first process ignores a signal that it has no trap for.
trap 'fail 18 "told to stop by a signal"' TERM INT HUP

[[ -s $key ]] || fail 11 "there is no key at $key: have the pod template mount a Secret with munge.key there"
# munged refuses a key that is a link, as a Secret's files are.
{ install -d -o 0 -g 0 -m 755 /run/munge && install -d -m 700 $private && install -m 400 $key $private/key; } ||
	fail 11 "cannot write to /run: the pod must run as root, and /run be writable"
# It returns once it listens.
munged --key-file=$private/key --pid-file=$private/pid --seed-file=$private/seed --log-file=$private/log ||
	fail 15 "munged did not start: see its message above"

exec bash "${0%/*}/slurm-node.sh" "$@"
