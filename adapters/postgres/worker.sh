#!/bin/bash
# Runs jobs from the table of schema.sql for as long as the script runs.
#
#   bash worker.sh [-groups QUEUE1,QUEUE2] [-headnode DATABASE_HOST]
#
# A job's output goes to job-ID.log in the working directory. See docs/command-head.md in hpcpool.
set -u -o pipefail

readonly bad_arguments=10 missing_prerequisite=11 services_down=15 terminated=18
export PGSERVICE=${PGSERVICE:-hpcpool} PGCONNECT_TIMEOUT=${PGCONNECT_TIMEOUT:-10}

fail() {
	echo "worker: $2" >&2
	exit "$1"
}

queues=default server=()
while (($#)); do
	[[ -n ${2-} ]] || fail $bad_arguments "$1 needs a value"
	case $1 in
	-groups) queues=${2,,} ;;
	-headnode) server=(--host "$2") ;;
	*) fail $bad_arguments "unknown argument '$1': expected -groups or -headnode" ;;
	esac
	shift 2
done
name=${HPCPOOL_HOST:-$(uname -n)}
name=${name%%.*}
readonly name=${name,,} cores=${HPCPOOL_GIVEN_CPUS:-$(nproc)}

# sql STATEMENTS [VARIABLE=VALUE...] leaves all quoting to psql.
sql() {
	local variables=("me=$name" "${@:2}")
	psql "${server[@]}" --no-psqlrc --no-password --quiet --no-align --tuples-only --field-separator ' ' \
		--set ON_ERROR_STOP=1 "${variables[@]/#/--set=}" <<<"$1"
}

# By job id: the process group of each job that runs, and the exit code of each that the table has yet to hear of.
declare -A running=() ended=()

start_job() {
	local id=$1 job_cores=$2 encoded=$3
	# Bash would run an empty or cut script, and succeed. The job waits for room while others run here.
	if ! base64 --decode <<<"$encoded" >"job-$id.sh"; then
		((${#running[@]})) || fail $missing_prerequisite "job $id cannot be written to $PWD: make room there"
		return
	fi
	JOB_ID=$id JOB_CORES=$job_cores setsid bash "job-$id.sh" </dev/null &>"job-$id.log" &
	running[$id]=$!
}

# end_job also ends what the job left running, and returns the job's exit code.
end_job() {
	local pid=${running[$1]}
	unset "running[$1]"
	# The process itself too, which may not yet have made its group.
	kill -KILL -- "-$pid" "$pid" 2>/dev/null
	rm -f "job-$1.sh"
	wait "$pid" 2>/dev/null
}

report_ended() {
	local id
	for id in "${!running[@]}"; do
		if ! kill -0 "${running[$id]}" 2>/dev/null; then
			end_job "$id"
			ended[$id]=$?
		fi
	done
	for id in "${!ended[@]}"; do
		sql "SELECT hpcpool.finish(:'me', :'id', :'code')" "id=$id" "code=${ended[$id]}" >/dev/null || return
		unset "ended[$id]"
	done
}

# follow_table runs exactly the jobs that the table gives this worker, so a lost reply loses none.
follow_table() {
	local reply id job_cores encoded
	local -A given=()
	# SQL_ASCII holds any bytes, and one command that cannot be converted would fail the whole list.
	reply=$(sql "SELECT hpcpool.claim(:'me');
		SELECT id, cores, translate(encode(convert_to(command,
			CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END), 'base64'), E'\n', '')
		FROM hpcpool.jobs WHERE state = 'running' AND worker = :'me'") || return
	[[ $reply == t* ]] || fail $services_down "$name was removed from hpcpool.workers"
	# No here-string: a long one needs room on disk, and without it every job would seem taken away.
	while read -r id job_cores encoded; do
		given[$id]=1
		[[ ${running[$id]-} ]] || start_job "$id" "$job_cores" "$encoded"
	done < <(printf '%s\n' "$reply" | tail -n +2)
	for id in "${!running[@]}"; do
		[[ ${given[$id]-} ]] || end_job "$id"
	done
}

# leave reports nothing more, since a job that was signalled along with the worker has not failed.
leave() {
	local id
	trap '' TERM INT
	for id in "${!running[@]}"; do end_job "$id"; done
	sql "SELECT hpcpool.forget(ARRAY[:'me'])" >/dev/null
}

for program in psql setsid base64; do
	command -v $program >/dev/null || fail $missing_prerequisite "$program is missing: install it"
done
[[ -w . ]] || fail $missing_prerequisite "the jobs' logs cannot be written to $PWD: start this in another folder"
sql "SELECT hpcpool.register(:'me', string_to_array(:'queues', ','), :'cores')" "queues=$queues" "cores=$cores" >/dev/null ||
	fail $services_down "$name could not be added to hpcpool.workers"
trap leave EXIT
trap 'exit $terminated' TERM INT

# While the database cannot be reached, the jobs run on.
while :; do
	report_ended && follow_table
	sleep 1 &
	wait $!
done
