package command

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const treeVariable = "HPCPOOL_CONDOR_TREE"

// condorConfig is for every machine. They share a loopback address, and differ by MACHINE.
const condorConfig = `RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = /run/$ENV(MACHINE:head)
LOCK = $(LOG)
NETWORK_HOSTNAME = $ENV(MACHINE:head)
NETWORK_INTERFACE = 127.0.0.1
CONDOR_HOST = head
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD
USE_SHARED_PORT = false

use security:recommended_v9_0
SEC_PASSWORD_DIRECTORY = /run/keys
# Daemons at one address would take each other for one master's.
SEC_USE_FAMILY_SESSION = false
# The schedd must then log in to call the negotiator. If that is calling it too, each waits 20 s for the other.
SCHEDD_SEND_RESCHEDULE = false
# The machine's cgroups are not the test's to change.
BASE_CGROUP =
# The jobs leave their traces in the site's folder, which a private /tmp would hide.
MOUNT_UNDER_SCRATCH =

RUNBENCHMARKS = false
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 2
`

// centralManager is the first process of new namespaces. It writes nothing to the tree.
const centralManager = `set -e; tree=$1 site=$2
mount --make-rprivate /
ip link set lo up
echo head >/proc/sys/kernel/hostname
# A starter needs the root to be a mount point.
mount --bind "$tree" "$tree"
mount --rbind /dev "$tree/dev"
mount -t proc proc "$tree/proc"
for folder in tmp var/tmp run; do mount -t tmpfs tmpfs "$tree/$folder"; done
mount -o remount,bind,ro "$tree"
mkdir -p "$tree$site"
mount --bind "$site" "$tree$site"
mount --bind "$site/hosts" "$tree/etc/hosts"
exec chroot "$tree" env -i PATH=/usr/sbin:/usr/bin CONDOR_CONFIG="$site/condor_config" sh -ec '
	for machine in head cn1 cn2; do install -d -o condor /run/$machine /run/$machine/log /run/$machine/spool /run/$machine/execute; done
	mkdir -m 700 /run/keys
	condor_master -f & echo started; wait'`

// pool is HTCondor in a Debian 13 tree, with its recommended security.
type pool struct {
	*site
	manager *testbin.Process
}

func startCondor(s *site) queue { return startPool(s).queue() }

func startPool(s *site) pool {
	const install = "as root, run .ci/debian-tree FOLDER condor, and set " + treeVariable + " to that folder"
	tree := os.Getenv(treeVariable)
	if _, err := os.Stat(tree + "/usr/sbin/condor_master"); tree == "" || err != nil {
		testneed.Missing(s.t, "HTCondor", install)
	}
	testneed.Program(s.t, "on Debian: apt-get install iproute2", "ip")
	isolated := []string{"unshare", "--net", "--mount", "--pid", "--uts", "--fork", "--kill-child"}
	if _, err := s.try("", append(isolated, "true")...); err != nil {
		testneed.Missing(s.t, "the right to make namespaces", install)
	}

	s.write("condor_config", condorConfig)
	s.write("hosts", "127.0.0.1 localhost head cn1 cn2\n")
	p := pool{s, testbin.StartCommand(s.t, s.command(append(isolated, "sh", "-c", centralManager, "sh", tree, s.dir)...))}
	p.manager.WaitLine("started")
	s.t.Cleanup(func() {
		if s.t.Failed() {
			logs, _ := s.try("", p.inside("sh", "-c", "tail -n 25 /run/*/log/StartLog /run/*/log/StarterLog.* /run/head/log/SchedLog; true")...)
			s.t.Log(logs)
		}
	})
	testbin.Await(s.t, "the schedd to be listed", func() bool {
		listed, _ := s.try("", p.inside("condor_status", "-schedd", "-af", "Name")...)
		return listed != ""
	})
	return p
}

// inside returns the arguments that run a command in the pool's namespaces, for no longer than their own first process.
func (p pool) inside(command ...string) []string {
	p.t.Helper()
	first := p.output("", "cat", fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", p.manager.PID()))
	return slices.Concat([]string{
		"nsenter", "--target", first, "--net", "--mount", "--pid", "--uts", "--root", "--wd", "setpriv", "--pdeathsig=KILL",
		"env", "-u", "TMPDIR", "PATH=/usr/sbin:/usr/bin", "CONDOR_CONFIG=" + p.path("condor_config"),
	}, command)
}

func (p pool) as(account string, command ...string) []string {
	p.t.Helper()
	return p.inside(append([]string{"setpriv", "--reuid", account, "--regid", account, "--clear-groups"}, command...)...)
}

func (p pool) submit(description string) (id string) {
	p.t.Helper()
	id, _, _ = strings.Cut(p.output("initialdir = /tmp\n"+description+"\nqueue\n", p.as("daemon", "condor_submit", "-terse")...), " ")
	return id
}

// onMachine gives a worker a PID namespace, so that its daemons end with it.
func (p pool) onMachine(host string) []string {
	return p.inside("MACHINE="+host, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
}

// queue runs the head command as an account that has only the manual's token.
func (p pool) queue() queue {
	create := p.fromManual("\n(condor_token_create .*?)\n")
	p.output("", p.inside("sh", "-ec", "umask 077; mkdir /run/tokens; "+create+" >/run/tokens/hpcpool; chown -R bin /run/tokens")...)
	return queue{
		head: p.as("bin", "env", "_CONDOR_SEC_TOKEN_DIRECTORY=/run/tokens", "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS",
			p.install("htcondor", "head")),
		worker: p.install("htcondor", "worker.sh"), onMachine: p.onMachine,
		submit: func(script, group string) func() bool {
			description := fmt.Sprintf("executable = %s\nrequest_cpus = %d", script, machineCores)
			if group != hpcclient.DefaultKey {
				description += fmt.Sprintf("\n+HpcpoolGroup = %q", group)
			}
			id := p.submit(description)
			return func() bool {
				return p.output("", p.inside("condor_history", id, "-limit", "1", "-af", "ExitCode", "NumJobStarts")...) == "0 1"
			}
		},
	}
}

func TestHTCondorsDemandAndOtherNodes(t *testing.T) {
	var p pool
	s := newSite(t, func(s *site) queue { p = startPool(s); return p.queue() })
	// An execution point of the site's own, which takes no job.
	own := append(p.onMachine("cn2"), "env", "_CONDOR_DAEMON_LIST=MASTER STARTD", "_CONDOR_START=TARGET.Never =?= true", "condor_master", "-f")
	testbin.StartCommand(t, s.command(own...))
	for _, lines := range []string{
		"hold = true", "universe = scheduler\nrequirements = false", `+HpcpoolGroup = "a\tb"`, "+HpcpoolGroup = 7", "request_cpus = 5000000000",
		"request_gpus = 1", "request_gpus = 1",
	} {
		p.submit("executable = /bin/true\nrequest_cpus = 4\nrequest_memory = 2GB\n" + lines)
	}
	const want = `{"demand": {"default": {"jobs": [{"count": 2, "cores": 4, "memory_mb": 2048, "gpus": 1}]}}}`
	testbin.Await(t, "the demand "+want, func() bool { return s.ask("demand", "{}") == want })

	s.awaitNode("cn2", hpcclient.Online, hpcclient.Idle)
	s.ask("drain", `{"names": ["cn2"]}`)
	s.ask("remove", `{"names": ["cn2"]}`)
	// This would fail if a drain were under way.
	s.output("", p.inside("condor_drain", "slot1@cn2")...)
	s.awaitNode("cn2", hpcclient.Offline, hpcclient.Idle)

	s.output("", p.inside("condor_off", "-fast", "-schedd")...)
	testbin.Await(t, "the demand to be unknown without a schedd", func() bool {
		_, err := s.client().Demand(t.Context())
		return err != nil && strings.Contains(err.Error(), "lists no schedd")
	})
}
