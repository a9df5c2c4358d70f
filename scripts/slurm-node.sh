#!/bin/bash
# Makes this Linux machine a dynamic Slurm node for as long as the script runs.
#
#   bash slurm-node.sh [-features F1,F2] [-headnode H1[:PORT],H2 | -slurmConf FILE]
#       [-cpus N] [-memoryMB N] [-gpus [MODEL:]N]
#
# A job's processes survive slurmd's death, so slurmd runs in a PID namespace.
# Its first process ends when this script does, however that happens, and the
# kernel then kills the rest. HPCPOOL_CONTAINED=1 says that the script is in such
# a namespace already, as in a pod. See docs/slurm.md in hpcpool.
set -u -o pipefail

readonly state_dir=/run/hpcpool-node
readonly device_dir=/dev
readonly systemd_dir=/run/systemd/system
readonly lock_wait_seconds=300 probe_seconds=60
readonly owner_feature=Mesos

readonly bad_arguments=10 missing_prerequisite=11 is_head_node=12
readonly services_down=15 host_busy=17 terminated=18 not_ours=19 too_large=20 open_place=21 other_name=22

say() { printf 'slurm-node: %s\n' "${*//[[:cntrl:]]/?}"; }

contained() { [[ ${HPCPOOL_CONTAINED-} == 1 ]]; }

fail() {
	say "ERROR (exit $1): $2" >&2
	exit "$1"
}

parse_arguments() {
	features='' heads=''
	slurm_conf=${HPCPOOL_NODE_SLURM_CONF-}
	cpus=${HPCPOOL_NODE_CPUS-} memory=${HPCPOOL_NODE_MEMORY_MB-} gpus=${HPCPOOL_NODE_GPUS-}
	while (($#)); do
		case ${1,,} in
		-features) features=${2-} ;;
		-headnode) heads=${2-} ;;
		-slurmconf) slurm_conf=${2-} ;;
		-cpus) cpus=${2-} ;;
		-memorymb) memory=${2-} ;;
		-gpus) gpus=${2-} ;;
		*) fail $bad_arguments "unknown argument '${1%%[:=]*}': expected -features, -headnode, -slurmConf, -cpus, -memoryMB or -gpus" ;;
		esac
		[[ -n ${2-} ]] || fail $bad_arguments "$1 needs a value"
		shift 2
	done

	# These go into one line of Slurm's configuration, where a space would start another setting.
	local LC_ALL=C word='[A-Za-z0-9_][A-Za-z0-9_.-]*' count='[1-9][0-9]{0,8}'
	local head='[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?'
	[[ $features =~ ^($word(,$word)*)?$ ]] ||
		fail $bad_arguments "-features '$features' must be names of letters, digits, '_', '.' and '-', joined by commas"
	[[ $heads =~ ^($head(,$head)?)?$ ]] ||
		fail $bad_arguments "-headnode '$heads' must be one or two of HOST[:PORT], joined by a comma"
	[[ $cpus =~ ^($count)?$ ]] || fail $bad_arguments "-cpus '$cpus' must be a whole number above 0"
	[[ $memory =~ ^($count)?$ ]] || fail $bad_arguments "-memoryMB '$memory' must be a whole number above 0, with no unit"
	[[ $gpus =~ ^(0|($word:)?$count)?$ ]] || fail $bad_arguments "-gpus '$gpus' must be a whole number, or MODEL:NUMBER"
	given_cpus=${HPCPOOL_GIVEN_CPUS-} given_memory=${HPCPOOL_GIVEN_MEMORY_MB-} given_gpus=${HPCPOOL_GIVEN_GPUS-}
	[[ $given_cpus,$given_memory,$given_gpus =~ ^(0|$count)?,(0|$count)?,(0|$count)?$ ]] ||
		fail $bad_arguments "the HPCPOOL_GIVEN variables must be whole numbers: leave them to hpcpool"
	[[ -z $heads || -z $slurm_conf ]] ||
		fail $bad_arguments "-headnode fetches the configuration and -slurmConf names a local one: give only one"

	# The controller looks for the node under the short name.
	node=$(uname -n)
	node=${node%%.*}
	[[ $node =~ ^$word$ ]] || fail $missing_prerequisite "the host name '$node' cannot be a node's name: change it"
	local offered=${HPCPOOL_HOST:-$node} mend='give its agent --hostname'
	offered=${offered%%.*}
	! contained || mend='take hostNetwork out of the pod template'
	[[ ${offered,,} == "${node,,}" ]] ||
		fail $other_name "this machine was offered as '$HPCPOOL_HOST' but calls itself '$(uname -n)', so hpcpool would never find its node: rename it, or $mend"
}

refuse_head_node() {
	local head
	for head in ${heads//,/ }; do
		head=${head%%[.:]*}
		[[ ${head,,} != "${node,,}" ]] ||
			fail $is_head_node "this machine is the head node $head: stop offering it to the pool"
	done
}

# Prints the first thing on the way to a path that anyone but root and Slurm's own account can change.
open_part() {
	local path=$1 below='' owner mode target
	[[ $path == /* ]] || path=$PWD/$path
	while [[ $path ]]; do
		if read -r owner mode < <(stat -c '%u %a' -- "$path" 2>/dev/null); then
			if ((owner != 0 && owner != EUID)) && [[ $owner != "$(id -u slurm 2>/dev/null)" ]]; then
				echo "$path" && return
			elif [[ -L $path ]]; then
				target=$(readlink -- "$path")
				[[ $target == /* ]] || target=${path%/*}/$target
				[[ -e $path ]] && open_part "$target" && return
			# A ConfigMap's volume has the mode 777, but is read-only and the pod's alone.
			elif contained && [[ -L $path/..data && ! -w $path ]]; then
				:
			# In a sticky folder such as /tmp, others can add names but not replace them.
			elif ((8#$mode & 8#022)) && ! [[ -k $path && -e $below ]]; then
				echo "$path" && return
			fi
		fi
		below=$path path=${path%/*}
	done
	return 1
}

refuse_open_places() {
	local path part
	for path; do
		if part=$(open_part "$path"); then
			fail $open_place "users other than root can change $part, and so $path: move it to a folder of root's, such as /opt/hpcpool. Or, if they have no need to, check it and run: chown -h root '$part'; chmod go-w '$part'"
		fi
	done
}

check_prerequisites() {
	local program complaint programs=(slurmd timeout)
	contained || programs+=(unshare flock)
	[[ $(id -u) == 0 ]] || fail $missing_prerequisite "the task must run as root"
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || fail $missing_prerequisite "Bash 4.4 or later is needed"
	# A task's PATH often lacks these.
	PATH=$PATH:/usr/local/sbin:/usr/sbin
	for program in "${programs[@]}"; do
		command -v "$program" >/dev/null || fail $missing_prerequisite "$program is not on PATH: install it"
	done
	[[ -z $slurm_conf || -f $slurm_conf ]] || fail $missing_prerequisite "there is no file at $slurm_conf: check -slurmConf"
	refuse_open_places "$0"
	[[ -n $heads ]] || refuse_open_places "${slurm_conf:-${SLURM_CONF:-/etc/slurm/slurm.conf}}"
	contained && return
	# As a slave, the namespace still sees what the machine mounts later, such as home folders.
	contain=(unshare --pid --fork --kill-child --mount-proc --propagation slave)
	complaint=$("${contain[@]}" true 2>&1) ||
		fail $missing_prerequisite "cannot make a PID namespace ($complaint): the task needs CAP_SYS_ADMIN and util-linux 2.32 or later"
}

count_gpus() {
	local devices
	shopt -s nullglob
	devices=("$device_dir"/nvidia[0-9]*)
	echo ${#devices[@]}
}

# Cuts the node's size, whether declared or measured, down to what the lender gave.
confine_node() {
	local measured model
	measured=$(slurmd -C 2>/dev/null)
	[[ $given_cpus != 0 ]] || fail $too_large "a node has at least 1 CPU, but the lender gave less: keep this machine out of the pool"
	if [[ $given_cpus ]]; then
		[[ $measured =~ \ CPUs=([0-9]+) ]]
		((${cpus:-${BASH_REMATCH[1]:-given_cpus + 1}} <= given_cpus)) || cpus=$given_cpus
	fi
	if ((given_memory)); then
		[[ $measured =~ \ RealMemory=([0-9]+) ]]
		((${memory:-${BASH_REMATCH[1]:-given_memory + 1}} <= given_memory)) || memory=$given_memory
	fi
	# Many agents count no GPUs, and then only the operator can say whose they are.
	[[ $gpus && $given_gpus == 0 ]] && return
	[[ -n $gpus ]] || gpus=$(count_gpus)
	model=${gpus%"${gpus##*:}"}
	if [[ $given_gpus ]] && ((${gpus##*:} > given_gpus)); then gpus=$model$given_gpus; fi
}

# slurmd drops the types in gres.conf unless it is told them too. Told of no GPUs, it
# names each line that applies here, wherever the file comes from and however it is written.
type_gpus() {
	local said line left=$gpus type count types=() typed=''
	local -A counts
	# Unlike $(...), `read` lets a signal's trap run at once.
	exec 7< <(exec timeout -s KILL $probe_seconds "${slurmd[@]}" -G 2>&1 9>&-)
	child=$!
	read -r -d '' -u 7 said
	exec 7<&-
	wait "$child" || fail $services_down "slurmd could not read its configuration within $probe_seconds s: $said"
	child=''
	while read -r line; do
		[[ $line =~ gres\.conf\ for\ GRES\ gpu:([^ ,]+)\ has\ ([0-9]+)\ more ]] || continue
		type=${BASH_REMATCH[1]} count=$((BASH_REMATCH[2] < left ? BASH_REMATCH[2] : left))
		((count)) || continue
		[[ ${counts[$type]-} ]] || types+=("$type")
		counts[$type]=$((${counts[$type]-0} + count)) left=$((left - count))
	done <<<"$said"
	for type in "${types[@]}"; do typed+=,gpu:$type:${counts[$type]}; done
	[[ -z $typed ]] || gpus=${typed#,gpu:}
}

# slurmd measures the CPUs and the memory that it is not told. The node joins
# drained, so that no job lands on it before the controller has taken note.
describe_node() {
	[[ ,$features, == *,$owner_feature,* ]] || features=$owner_feature${features:+,$features}
	[[ $gpus != 0 ]] || gpus=''
	echo "${cpus:+CPUs=$cpus }${memory:+RealMemory=$memory }${gpus:+Gres=gpu:$gpus }Feature=$features State=DRAIN"
}

take_machine() {
	{ mkdir -p "$state_dir" && chmod 700 "$state_dir" && exec 9>"$state_dir/task.lock"; } ||
		fail $missing_prerequisite "cannot write to $state_dir"
	flock --nonblock 9 && return
	say "waiting for an earlier task"
	# Bash delays a trap until the foreground command ends, but interrupts `wait`.
	flock --wait $lock_wait_seconds 9 &
	wait $! || fail $host_busy "an earlier task still holds this machine after $lock_wait_seconds s"
}

# A second slurmd would take over the first one's spool folder and jobs. Ours end before
# their lock is free. One with a network of its own is another machine's, as in a container.
refuse_foreign_slurmd() {
	local process name advice="keep this machine out of the pool, or drain it and run: systemctl disable --now slurmd"
	for process in /proc/[0-9]*; do
		if read -r name 2>/dev/null <"$process/comm" && [[ $name == @(slurmd|slurmstepd) && $process/ns/net -ef /proc/self/ns/net ]]; then
			fail $not_ours "$name already runs here (process ${process##*/}), and not for hpcpool: $advice"
		fi
	done
	if [[ -d $systemd_dir ]] && systemctl --quiet is-enabled slurmd 2>/dev/null; then
		fail $not_ours "slurmd starts at boot here, so this is a permanent node: $advice"
	fi
}

# The namespace's first process. Nothing is ever written to its input, which
# ends when the task's main process does.
run_inside() {
	exec 9>&-
	cat <&0 >/dev/null &
	"$@" </dev/null &
	wait -n
}

stop() {
	exec 8>&-
	[[ -z ${child-} ]] || kill "$child" 2>/dev/null
	[[ -z ${namespace-} ]] || wait "$namespace"
	fail $terminated "told to stop by a signal"
}

run_task() {
	local child='' namespace=''
	trap stop TERM INT HUP
	parse_arguments "$@"
	refuse_head_node
	check_prerequisites
	# A pod shares no spool folder with an earlier task or another slurmd, and sees neither.
	if ! contained; then
		take_machine
		refuse_foreign_slurmd
	fi
	confine_node

	local description slurmd
	slurmd=(slurmd -D -Z -N "$node")
	[[ -z $heads ]] || slurmd+=(--conf-server "$heads")
	[[ -z $slurm_conf ]] || slurmd+=(-f "$slurm_conf")
	[[ $gpus == @(0|*:*) ]] || type_gpus
	description=$(describe_node)
	slurmd+=(--conf "$description")
	say "joining as $node with $description"
	if contained; then
		# Not exec: as the first process, Bash reaps the jobs' orphans, which slurmd would not.
		"${slurmd[@]}" &
		child=$!
	else
		# unshare inherits the lock, and so holds it until the namespace is empty.
		exec 8> >(exec "${contain[@]}" "$BASH" "$0" -inside "${slurmd[@]}")
		namespace=$!
	fi
	wait $!
	fail $services_down "slurmd ended with status $?, and its jobs were killed: see its messages above"
}

if [[ ${1-} == -inside && $$ == 1 ]]; then run_inside "${@:2}"; else run_task "$@"; fi
