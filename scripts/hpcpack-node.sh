#!/bin/bash
# Makes this Linux machine an HPC Pack compute node for as long as the script runs.
#
#   bash hpcpack-node.sh -setupPath SETUP.PY -headnode H1,H2 -sslthumbprint HEX
#       [-certFile PFX] [-certPasswordFile FILE] [-authenticationKeyFile FILE]
#
# Only the holder of task.lock starts or stops the agent. The task holds it for
# life; a watchdog outside the task queues for it, and so learns of any death.
# See docs/node-scripts.md in hpcpool.
set -u -o pipefail

readonly agent_dir=/opt/hpcnodemanager
readonly etc_dir=/etc
readonly run_dir=/run
readonly lock_wait_seconds=300
readonly watchdog_wait_seconds=60
readonly install_retries=5
readonly check_seconds=5
readonly restarts=3

readonly bad_arguments=10 missing_prerequisite=11 is_head_node=12 bad_certificate=13
readonly installer_failed=14 services_down=15 no_watchdog=16 host_busy=17 terminated=18
readonly not_ours=19 too_large=20 open_place=21 wrong_name=22

readonly state_dir=$run_dir/hpcpool-node
readonly init_script=$etc_dir/init.d/hpcagent
readonly unit_file=$etc_dir/systemd/system/hpcagent.service
readonly boot_guard=$unit_file.d/hpcpool.conf
# Holds the heads that hpcpool last installed the agent for.
readonly receipt=$etc_dir/hpcpool-node/installed-for

say() { printf 'hpcpack-node: %s\n' "${*//[[:cntrl:]]/?}"; }

fail() {
	say "ERROR (exit $1): $2" >&2
	exit "$1"
}

has() { command -v "$1" >/dev/null; }
has_systemd() { [[ -d $run_dir/systemd/system ]]; }

# Bash delays a trap until the foreground command ends, but interrupts `wait`.
interruptibly() {
	"$@" &
	wait $!
}

# --- Input

parse_arguments() {
	setup='' heads='' thumbprint=''
	pfx=${HPCPOOL_NODE_CERT_FILE-}
	password_file=${HPCPOOL_NODE_CERT_PASSWORD_FILE-}
	key_file=${HPCPOOL_NODE_AUTHENTICATION_KEY_FILE-}
	while (($#)); do
		case ${1,,} in
		-setuppath) setup=${2-} ;;
		-headnode) heads=${2-} ;;
		-sslthumbprint) thumbprint=${2-} ;;
		-certfile) pfx=${2-} ;;
		-certpasswordfile) password_file=${2-} ;;
		-authenticationkeyfile) key_file=${2-} ;;
		# What follows a colon or an equals sign may be a secret.
		*) fail $bad_arguments "unknown argument '${1%%[:=]*}': expected -setupPath, -headnode and -sslthumbprint" ;;
		esac
		[[ -n ${2-} ]] || fail $bad_arguments "$1 needs a value"
		shift 2
	done

	local LC_ALL=C name='[A-Za-z0-9][A-Za-z0-9.-]*'
	[[ -n $setup ]] || fail $bad_arguments "-setupPath is missing: give the path of HPC Pack's setup.py"
	[[ $heads =~ ^$name(,$name)*$ ]] ||
		fail $bad_arguments "-headnode '$heads' must be host names joined by commas, with no ports or spaces"
	[[ $thumbprint =~ ^[0-9A-Fa-f]{40}$ ]] ||
		fail $bad_arguments "-sslthumbprint '$thumbprint' must be 40 hexadecimal digits"
	given_cpus=${HPCPOOL_GIVEN_CPUS-} extra_cpus=${HPCPOOL_NODE_EXTRA_CPUS:-0}
	[[ $given_cpus,$extra_cpus =~ ^[0-9]{0,9},[0-9]{1,9}$ ]] ||
		fail $bad_arguments "HPCPOOL_NODE_EXTRA_CPUS '$extra_cpus' and HPCPOOL_GIVEN_CPUS '$given_cpus' must be whole numbers"
	thumbprint=${thumbprint^^}
	[[ $setup == /* ]] || setup=$PWD/$setup
}

refuse_head_node() {
	local host head
	host=$(uname -n)
	host=${host%%.*}
	for head in ${heads//,/ }; do
		head=${head%%.*}
		[[ ${head,,} != "${host,,}" ]] ||
			fail $is_head_node "this machine is the head node $head: stop offering it to the pool"
	done
}

# hpcpool looks for the node by the first 15 characters of the name that Mesos gave.
refuse_other_name() {
	local offered=${HPCPOOL_HOST-} own
	own=$(uname -n)
	local expected=${offered%%.*} actual=${own%%.*}
	expected=${expected:0:15} actual=${actual:0:15}
	[[ -z $offered || ${expected,,} == "${actual,,}" ]] ||
		fail $wrong_name "Mesos calls this machine $offered, but it would join the head as $own: start its agent with --hostname=$own, or rename it"
}

# HPC Pack uses every CPU that it finds.
refuse_larger_machine() {
	[[ $given_cpus ]] || return 0
	local cpus
	cpus=$(getconf _NPROCESSORS_ONLN) || fail $missing_prerequisite "getconf cannot count the CPUs: install it"
	((cpus <= 10#$given_cpus + 10#$extra_cpus)) ||
		fail $too_large "HPC Pack would use all $cpus CPUs of this machine, but Mesos gave $given_cpus: have the agent offer them all, or keep it out of the pool. If its owner lets jobs use the rest, add HPCPOOL_NODE_EXTRA_CPUS=$((cpus - 10#$given_cpus)) to the pool's env"
}

# Prints the first thing on the way to a path that anyone but root can change.
open_part() {
	local path=$1 below='' owner mode target
	[[ $path == /* ]] || path=$PWD/$path
	while [[ $path ]]; do
		if read -r owner mode < <(stat -c '%u %a' -- "$path" 2>/dev/null); then
			if ((owner != 0 && owner != EUID)); then
				echo "$path" && return
			elif [[ -L $path ]]; then
				target=$(readlink -- "$path")
				[[ $target == /* ]] || target=${path%/*}/$target
				[[ -e $path ]] && open_part "$target" && return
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
	local program file
	[[ $(id -u) == 0 ]] || fail $missing_prerequisite "the task must run as root"
	for program in flock setsid openssl; do
		has $program || fail $missing_prerequisite "$program is not on PATH: install it"
	done
	python=$(command -v python3 || command -v python2 || command -v /usr/libexec/platform-python) ||
		fail $missing_prerequisite "Python is not on PATH: install python3"
	for file in "$pfx" "$password_file" "$key_file"; do
		[[ -z $file || -f $file ]] || fail $missing_prerequisite "there is no file at $file"
	done
	: "${pfx:=${setup%/*}/hpcpack.pfx}"
	: "${password_file:=$pfx.password}"
	: "${key_file:=${setup%/*}/hpcpack.authenticationkey}"
	refuse_open_places "$0" "$setup" "${setup%/*}/hpcnodeagent.tar.gz" "$pfx" "$password_file" "$key_file"
	authentication_key=$(read_secret "$key_file") ||
		fail $missing_prerequisite "cannot read $key_file: save it as UTF-8 text"
}

# Prints a file's first line, however an editor saved it; nothing if there is no file.
read_secret() {
	[[ -e $1 ]] || return 0
	"$python" -c '
import os, sys
data = open(sys.argv[1], "rb").read()
text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
os.write(1, text.split("\n")[0].rstrip("\r").encode("utf-8"))' "$1" 2>/dev/null
}

# --- The agent's service

agent_installed() { [[ -f $init_script || -f $unit_file ]]; }

agent_running() {
	if [[ -f $init_script ]]; then
		# Its status always exits 0, and systemd calls it active after the daemon has died.
		[[ $("$init_script" status) == *'is running'* ]]
	else
		[[ -f $unit_file ]] && systemctl --quiet is-active hpcagent
	fi
}

starts_at_boot() {
	if has_systemd; then
		systemctl --quiet is-enabled hpcagent
	else
		compgen -G "$etc_dir/rc?.d/S*hpcagent" >/dev/null
	fi
}

control_agent() {
	if has_systemd; then systemctl "$1" hpcagent; else service hpcagent "$1"; fi
}

disable_at_boot() {
	if has_systemd; then
		systemctl disable hpcagent
	elif has chkconfig; then
		chkconfig --del hpcagent
	else
		update-rc.d -f hpcagent remove
	fi
}

# setup.py enables the agent at boot, and power may fail before that is undone.
# So systemd is told to start it only while a file exists that no reboot keeps.
grant_lease() {
	: >"$state_dir/lease" || return
	has_systemd || return 0
	mkdir -p "${boot_guard%/*}" &&
		printf '[Unit]\nConditionPathExists=%s\n' "$state_dir/lease" >"$boot_guard" &&
		systemctl daemon-reload
}

stand_down() {
	rm -f "$state_dir/lease" "$state_dir/node.pem"
	agent_installed || return 0
	control_agent stop
	# systemd does not stop a daemon that was started behind its back.
	if [[ -f $init_script ]] && agent_running; then "$init_script" stop; fi
	disable_at_boot && ! agent_running
}

# --- Watchdog

watchdog_alive() { ! flock --nonblock "$state_dir/watchdog.lock" true; }

ensure_watchdog() {
	watchdog_alive && return
	# A copy, because Mesos deletes sandboxes.
	local copy=$state_dir/watchdog.sh deadline=$((SECONDS + watchdog_wait_seconds))
	{ cp -- "$0" "$copy.new" && mv -f "$copy.new" "$copy"; } || fail $no_watchdog "cannot copy $0 to $copy"
	if has_systemd; then
		systemd-run --unit="hpcpool-watchdog-$$-$RANDOM" --property=Restart=on-failure \
			--property=RestartSec=5 "$BASH" "$copy" -watchdog ||
			fail $no_watchdog "systemd-run could not start the watchdog"
	else
		(cd / && exec setsid "$BASH" "$copy" -watchdog </dev/null &>>"$state_dir/watchdog.log" &)
	fi
	until watchdog_alive; do
		((SECONDS < deadline)) || fail $no_watchdog "the watchdog did not start within $watchdog_wait_seconds s"
		sleep 0.1
	done
	say "watchdog armed"
}

clean_up_after_task() {
	say "the task has ended: stopping the agent"
	stand_down
	# An installer that outlived the task may yet enable the agent.
	if ! flock --nonblock "$state_dir/install.lock" true; then
		say "waiting for the installer"
		flock "$state_dir/install.lock" true
	fi
	until stand_down; do sleep $check_seconds; done
	rm -f "$state_dir/node.pfx" "$boot_guard"
	if has_systemd; then systemctl daemon-reload; fi
	say "the agent is stopped and disabled"
}

run_watchdog() {
	exec 8>"$state_dir/watchdog.lock" 9>"$state_dir/task.lock" || exit
	flock --shared 8 && flock 9 8>&- || exit
	clean_up_after_task 8>&- 9>&-
	# This lock goes first, or the next task could count on a watchdog that is leaving.
	exec 8>&-
}

# --- Installation

thumbprint_of() { openssl x509 -noout -fingerprint -sha1 -in "$1" 2>/dev/null | sed 's/.*=//; s/://g'; }

installation_matches() {
	agent_installed && [[ $(thumbprint_of "$agent_dir/certs/nodemanager.pem") == "$thumbprint" ]] &&
		printf %s "$authentication_key" | "$python" -c '
import json, socket, sys
config, key = json.load(open(sys.argv[1])), sys.stdin.read()
heads = set(uri.lower().split("/")[2].split(":")[0] for uri in config["NamingServiceUri"])
host = config["RegisterUri"].lower().split("/")[-2]
sys.exit(heads != set(sys.argv[2].lower().split(","))
    or host != socket.gethostname().lower().split(".")[0]
    or key not in ("", config.get("ClusterAuthenticationKey")))' "$agent_dir/nodemanager.json" "$heads" 2>/dev/null
}

# Whether the agent serves no other heads than hpcpool installed it for. One that was cut short serves none.
has_receipt() {
	[[ -f $receipt ]] && "$python" -c '
import json, os, sys
uris = json.load(open(sys.argv[1]))["NamingServiceUri"] if os.path.exists(sys.argv[1]) else []
heads = set(uri.lower().split("/")[2].split(":")[0] for uri in uris)
sys.exit(not heads <= set(sys.argv[2].lower().split(",")))' "$agent_dir/nodemanager.json" "$(<"$receipt")" 2>/dev/null
}

write_receipt() {
	{ mkdir -p "${receipt%/*}" && echo "$heads" >"$receipt"; } || fail $missing_prerequisite "cannot write $receipt"
}

# A task leaves the agent stopped and disabled, or else leaves its lease or boot guard
# behind. An agent of this cluster in that state needs no receipt: nobody else uses it.
refuse_foreign_installation() {
	agent_installed || return 0
	has_receipt || installation_matches ||
		fail $not_ours "hpcpool did not install the HPC Pack agent here, which is set up for other heads or another certificate, key or host name: keep this machine out of the pool, or drain it and run setup.py -uninstall"
	if [[ ! -e $state_dir/lease && ! -e $boot_guard ]] && { agent_running || starts_at_boot; }; then
		fail $not_ours "hpcagent runs or starts at boot here, and not for hpcpool: keep this machine out of the pool, or drain it and run: systemctl disable --now hpcagent"
	fi
}

check_expiry() {
	openssl x509 -noout -checkend 0 -in "$1" >/dev/null ||
		fail $bad_certificate "certificate $thumbprint has expired: renew it"
}

# Even from its prompt, setup.py pastes the password and the PFX's path into a
# shell command. It gets a copy instead: root's alone, plainly named, and with a
# password that need not be secret.
repack_certificate() {
	local password found pem=$state_dir/node.pem
	[[ -f $pfx ]] || fail $missing_prerequisite "there is no certificate at $pfx: put it there, or pass -certFile"
	password=$(read_secret "$password_file") ||
		fail $missing_prerequisite "cannot read $password_file: save it as UTF-8 text"
	unpack() { printf '%s\n' "$password" | openssl pkcs12 -in "$pfx" -passin stdin -nodes -out "$pem" "$@"; }
	# OpenSSL 3 needs -legacy for the ciphers of older Windows exports.
	unpack -legacy 2>/dev/null || unpack ||
		fail $bad_certificate "cannot open $pfx: it must be a PFX, with its password in $password_file"
	openssl pkcs12 -export -in "$pem" -out "$state_dir/node.pfx" -passout pass:hpcpool ||
		fail $bad_certificate "$pfx has no certificate with a private key: export it with the key"
	openssl pkcs12 -in "$state_dir/node.pfx" -passin pass:hpcpool -nokeys -clcerts -out "$pem"
	found=$(thumbprint_of "$pem")
	[[ $found == "$thumbprint" ]] ||
		fail $bad_certificate "$pfx holds certificate $found, but -sslthumbprint is $thumbprint"
	check_expiry "$pem"
}

# setup.py takes the authentication key only as an argument, so the key joins
# its arguments inside Python, where the process list does not show it.
run_setup() {
	local key=$1
	shift
	flock --close "$state_dir/install.lock" "$python" -u -c '
import os, runpy, sys
os.chdir(sys.argv[1])
key = sys.stdin.read().rstrip("\n")
sys.argv = sys.argv[2:] + (["-authenticationkey:" + key] if key else [])
runpy.run_path(sys.argv[0], run_name="__main__")' "$state_dir" "$setup" "$@" <<<"$key" &
	wait $!
}

install_once() {
	# Over an existing installation, setup.py exits 0 and changes nothing.
	if agent_installed; then
		say "removing an installation that does not match"
		run_setup '' -uninstall || return
	fi
	write_receipt
	run_setup "$authentication_key" -install "-connectionstring:$heads" -certfile:node.pfx -certpasswd:hpcpool
}

install_agent() {
	local file attempt status
	for file in "$setup" "${setup%/*}/hpcnodeagent.tar.gz"; do
		[[ -f $file ]] || fail $missing_prerequisite "there is no file at $file: check -setupPath"
	done
	# An older setup.py would reject the argument and print it.
	[[ -z $authentication_key ]] || grep -q authenticationkey "$setup" ||
		fail $missing_prerequisite "$setup takes no authentication key: use a newer one, or remove $key_file"
	repack_certificate
	for ((attempt = 1; ; attempt++)); do
		ensure_watchdog
		say "installing for $heads (attempt $attempt)"
		install_once && break
		status=$?
		((attempt <= install_retries)) ||
			fail $installer_failed "setup.py failed $attempt times, last with exit code $status: see stdout"
		say "setup.py exited with $status: retrying in $((attempt * 10)) s"
		interruptibly sleep $((attempt * 10))
	done
	rm -f "$state_dir/node.pfx" "$state_dir/node.pem"
	installation_matches ||
		fail $installer_failed "setup.py exited 0, but $agent_dir is not set up for $heads and $thumbprint"
}

# --- The task

supervise() {
	local failures=0 announced=''
	while :; do
		ensure_watchdog
		if agent_running; then
			[[ $announced ]] || say "the node is running"
			failures=0 announced=yes
		else
			((failures++ < restarts)) ||
				fail $services_down "hpcagent stays down after $restarts starts: see $agent_dir/logs"
			say "starting hpcagent"
			announced=''
			control_agent restart
		fi
		interruptibly sleep $check_seconds
	done
}

serve() {
	refuse_foreign_installation
	trap 'stand_down 9>&-' EXIT
	ensure_watchdog
	# The last task's watchdog may have lost the race for the lock, or been killed.
	interruptibly flock --wait $lock_wait_seconds "$state_dir/install.lock" true ||
		fail $host_busy "an earlier task's installer is still running after $lock_wait_seconds s"
	stand_down || fail $services_down "cannot stop and disable the hpcagent that was here before"
	grant_lease || fail $missing_prerequisite "cannot install $boot_guard"
	if installation_matches; then
		check_expiry "$agent_dir/certs/nodemanager.pem"
		write_receipt
		say "reusing the installation for $heads"
	else
		install_agent
	fi
	disable_at_boot || fail $services_down "cannot keep hpcagent from starting at boot"
	supervise
}

run_task() {
	trap 'fail $terminated "told to stop by a signal"' TERM INT HUP
	parse_arguments "$@"
	refuse_head_node
	refuse_other_name
	refuse_larger_machine
	check_prerequisites
	{ mkdir -p "$state_dir" && chmod 700 "$state_dir" && exec 9>"$state_dir/task.lock"; } ||
		fail $missing_prerequisite "cannot write to $state_dir"
	if ! flock --nonblock 9; then
		say "waiting for an earlier task or its watchdog"
		interruptibly flock --wait $lock_wait_seconds 9 ||
			fail $host_busy "an earlier task or its watchdog still holds this machine after $lock_wait_seconds s"
	fi
	# Bash parks the descriptor close-on-exec: this process keeps the lock, and no program inherits it.
	serve 9>&-
}

if [[ ${1-} == -watchdog ]]; then run_watchdog; else run_task "$@"; fi
