package e2e

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
	"github.com/hpcpool/hpcpool/internal/testing/testzk"
)

// labNodeScript is a node of the lab's head for as long as its process lives.
// It takes its host from the task id, since all the agents share one machine.
const labNodeScript = `set -eu
[ "$*" = "-setupPath /opt/hpc pack/setup.py -headnode head01 -sslthumbprint $LAB_THUMBPRINT" ] && [ $# = 6 ]
[ -z "${NEEDED_FILE:-}" ] || [ -f "$NEEDED_FILE" ]
IFS=. read -r _ host _ <<<"$MESOS_EXECUTOR_ID"
exec 3<>"/dev/tcp/127.0.0.1/$LAB_PORT"
printf '%s\r\n' "POST /hosts/$host/services?cores=8 HTTP/1.1" "Host: 127.0.0.1" \
	"Content-Type: application/json" "Content-Length: 0" "" >&3
exec cat <&3
`

// Each cluster is several large processes, so only a few run at once.
var realMesosSlots = make(chan struct{}, 4)

// realSite is the lab's head node with a real Mesos cluster.
type realSite struct {
	*site
	mesos *testmesos.Cluster
}

func linuxAgents(hosts ...string) (agents []testmesos.Agent) {
	for _, host := range hosts {
		agents = append(agents, testmesos.Agent{Host: host + ".lab.example", Attributes: "os:linux;cores:8"})
	}
	return agents
}

// newRealSite starts ZooKeeper too if there are several masters.
func newRealSite(t *testing.T, options testmesos.Options) realSite {
	t.Helper()
	testmesos.Need(t)
	s := newSite(t, lab.Options{Agents: []lab.Agent{}})
	realMesosSlots <- struct{}{}
	t.Cleanup(func() { <-realMesosSlots })
	if options.Masters > 1 {
		options.ZooKeeper = testzk.Start(t)
	}
	return realSite{s, testmesos.Start(t, options)}
}

func (r realSite) start(command string, flags ...string) *testbin.Process {
	r.t.Helper()
	control, err := url.Parse(r.ControlURL)
	r.must(err)
	if !slices.Contains(flags, "--script-path") {
		flags = append(flags, "--script-path", r.write("node.sh", labNodeScript))
	}
	p := testbin.Start(r.t, r.commandLine(command, append(flags, "--mesos", r.mesos.Address, "--os", "linux",
		"--setup-path", "/opt/hpc pack/setup.py", "--env", "LAB_PORT="+control.Port(), "--env", "LAB_THUMBPRINT="+r.Thumbprint)...)...)
	r.t.Cleanup(func() {
		wantSame(r.t, "calls that the master found malformed", p.Lines(because("call-failed"), "400"), nil)
	})
	return p
}

func (r realSite) openDesk(flags ...string) *desk {
	r.t.Helper()
	p := r.start("run", append(flags, "--listen", "127.0.0.1:0")...)
	p.WaitLine(because("subscribed"))
	return &desk{site: r.site, controller: p, url: r.readState("address")}
}

// heldHosts returns the hosts of the controller's live tasks, by the tasks' names.
func (r realSite) heldHosts() (hosts []string) {
	r.t.Helper()
	live, _ := r.mesos.Tasks()
	for _, task := range live {
		hosts = append(hosts, strings.TrimPrefix(task.Name, "hpcpool default "))
	}
	slices.Sort(hosts)
	return hosts
}

// windDown ends the jobs, and waits until the head and Mesos both hold nothing.
// It returns the tasks that have ended, all of which the controller must have killed.
func (r realSite) windDown(launches int, ids ...int) (ended []testmesos.Task) {
	r.t.Helper()
	r.finish(ids...)
	r.awaitNothingLeft()
	r.mesos.Await("every task to end", func() bool {
		var live []testmesos.Task
		live, ended = r.mesos.Tasks()
		return len(live) == 0
	})
	var states []string
	for _, task := range ended {
		states = append(states, task.State)
	}
	wantSame(r.t, "how the tasks ended", states, slices.Repeat([]string{"TASK_KILLED"}, launches))
	return ended
}

func (r realSite) framework() testmesos.Framework {
	r.t.Helper()
	registered, removed := r.mesos.Frameworks()
	if len(registered) != 1 || len(removed) != 0 {
		r.t.Fatalf("frameworks: %+v, and removed: %+v", registered, removed)
	}
	return registered[0]
}

// frameworkMetric reads one of the figures that the master keeps about the framework.
func (r realSite) frameworkMetric(name string) float64 {
	r.t.Helper()
	info := r.framework().Info
	value, found := r.mesos.Metrics()["master/frameworks/"+info.Name+"/"+info.ID.Value+"/"+name]
	if !found {
		r.t.Fatalf("the master has no figure %q about the framework", name)
	}
	return value
}
