#!/bin/bash
# Makes this machine an HTCondor execution point for as long as the script runs.
#
#   bash worker.sh [-groups GROUP1,GROUP2] [-headnode CENTRAL_MANAGER]
#
# All else, such as security, comes from the machine's own HTCondor configuration.
# See docs/command-head.md in hpcpool.
set -u

readonly bad_arguments=10 missing_prerequisite=11 services_down=15 terminated=18

fail() {
	echo "worker: $2" >&2
	exit "$1"
}

# configure KNOB VALUE overrides the machine's configuration.
configure() { export "_CONDOR_$1=$2"; }

groups=default
while (($#)); do
	# The values go into HTCondor's configuration, and into a ClassAd string.
	[[ ${2-} =~ ^[A-Za-z0-9_.,:-]+$ ]] || fail $bad_arguments "$1 needs names of letters, digits, '_', '.' and '-', joined by commas"
	case $1 in
	-groups) groups=$2 ;;
	-headnode) configure CONDOR_HOST "$2" ;;
	*) fail $bad_arguments "unknown argument '$1': expected -groups or -headnode" ;;
	esac
	shift 2
done
PATH=$PATH:/usr/sbin
command -v condor_master >/dev/null || fail $missing_prerequisite "condor_master is missing: install HTCondor"
name=${HPCPOOL_HOST:-$(uname -n)}
[[ $name =~ ^[A-Za-z0-9_.-]+$ ]] || fail $bad_arguments "'$name' is no host name"

configure DAEMON_LIST 'MASTER STARTD'
# One partitionable slot, of no more than the lender gave.
configure NUM_SLOTS_TYPE_1 1
configure SLOT_TYPE_1 '100%'
configure SLOT_TYPE_1_PARTITIONABLE true
[[ -z ${HPCPOOL_GIVEN_CPUS-} ]] || configure NUM_CPUS "$HPCPOOL_GIVEN_CPUS"
[[ -z ${HPCPOOL_GIVEN_MEMORY_MB-} ]] || configure MEMORY "$HPCPOOL_GIVEN_MEMORY_MB"

# The head command knows the node by HpcpoolNode, since a pod's host name is not the lender's.
configure HpcpoolNode "\"${name%%.*}\""
configure HpcpoolGroups "\"$groups\""
configure STARTD_ATTRS "$(condor_config_val STARTD_ATTRS 2>/dev/null) HpcpoolNode HpcpoolGroups"
start=$(condor_config_val START) || fail $missing_prerequisite "HTCondor's configuration cannot be read"
configure START "($start) && stringListIMember(TARGET.HpcpoolGroup ?: \"default\", MY.HpcpoolGroups)"
# A drain evicts a job once it has run this long, which is ten years.
configure MAXJOBRETIREMENTTIME 315360000
# The head command calls a node failed after four updates are missed.
configure UPDATE_INTERVAL 30

condor_master -f &
master=$!
# A graceful shutdown would wait for the jobs, beyond the lender's patience.
trap 'kill -QUIT $master; wait $master; exit $terminated' TERM INT
wait $master
fail $services_down "condor_master ended with $?: see $(condor_config_val MASTER_LOG)"
