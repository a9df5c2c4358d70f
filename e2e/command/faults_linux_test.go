package command

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// lingerer is a child that holds a shared lock, by which the test knows that any is alive.
func (s *site) lingerer() string {
	return "exec 8>>" + s.path("lingering.log") + "; flock -s 8; setsid sleep 600 &"
}

func (s *site) wantNoLingerer() {
	s.t.Helper()
	if _, err := os.Stat(s.path("lingering.log")); err != nil {
		s.t.Fatalf("no child was ever started: %v", err)
	}
	if _, err := s.try("", "flock", "--nonblock", s.path("lingering.log"), "true"); err != nil {
		s.t.Errorf("a child of the head command is left: %v", err)
	}
}

func TestAMisbehavingCommandCostsNoJobAndIsNamed(t *testing.T) {
	const onlyNodes = `[ "$1" != nodes ] || exec echo `
	for name, c := range map[string]struct{ lines, reason, phrase string }{
		"hangs":         {"echo 'waiting for a lock' >&2; sleep 600", "nodes-unknown", "was killed for not ending within 3s: waiting for a lock"},
		"floods":        {"yes", "nodes-unknown", "more than 16MB to standard output"},
		"floods stderr": {"yes >&2", "nodes-unknown", "more than 16MB to standard error: y y y"},
		"crashes":       {`printf '\033[31mno\nroute' >&2; kill -KILL $$`, "nodes-unknown", "failed (signal: killed): [31mno route"},
		"is silent":     {"exit 0", "demand-unknown", "printed nothing"},
		"says {}":       {"echo {}; exit 0", "nodes-unknown", `printed no \"nodes\" list`},
		"adds junk": {onlyNodes + `'{"nodes": [{"name": "cn1", "phase": "offline", "health": "healthy", "activity": "idle"}]} bye'`,
			"nodes-unknown", "not one JSON value"},
		"omits activity": {onlyNodes + `'{"nodes": [{"name": "cn1", "phase": "offline", "health": "healthy"}]}'`,
			"nodes-unknown", "no activity for cn1"},
		"invents a phase": {onlyNodes + `'{"nodes": [{"name": "cn1", "phase": "down", "health": "failed", "activity": "idle"}]}'`,
			"nodes-unknown", "which is not one of [online draining offline]"},
		"loses the node": {`[ "$1" != drain ] || exit 1; ` + onlyNodes + `'{"nodes": []}'`, "busy-node-missing", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, startSpool)
			s.startMesos()
			// No other fault must have to race the time limit.
			limit := "1m"
			if name == "hangs" {
				limit = "3s"
			}
			controller := s.hpcpool("run", "--constraint", "hostname=cn1", "--head-timeout", limit, "--heartbeat-timeout", "1s", "--settle-time", "1s")
			j := s.startJob(hpcclient.DefaultKey)
			controller.WaitLine(because("busy"))

			// A draining node is the nearest to being killed.
			s.operate("drain", "cn1")
			s.awaitNode("cn1", hpcclient.Draining, hpcclient.Busy)
			mend := s.misbehave(c.lines)
			controller.WaitLine(because(c.reason), c.phrase)
			outlast(controller, 6)
			j.wantRunning("under the fault")

			mend()
			j.finish()
			testbin.Await(t, "the machine to be returned", func() bool {
				return len(s.mesos.Snapshot().LiveTasks()) == 0 && s.node("cn1").Phase == hpcclient.Missing
			})
		})
	}
}

func TestANodeThatIsNeverUnderstoodKeepsItsJob(t *testing.T) {
	s := newSite(t, startSpool)
	s.startMesos()
	// The worker opens itself, and the command has words of its own.
	s.misbehave(`if [ "$1" = nodes ] && [ -d ` + s.path("nodes/cn1") + ` ]; then touch ` + s.path("nodes/cn1/open") +
		`; exec echo '{"nodes": [{"name": "cn1", "phase": "up", "health": "ok", "activity": "working"}]}'; fi`)
	controller := s.hpcpool("run", "--constraint", "hostname=cn1", "--provision-timeout", "5s", "--heartbeat-timeout", "1s", "--settle-time", "1s")
	j := s.startJob(hpcclient.DefaultKey)
	controller.WaitLine(becomes("draining"), because("provision-timeout"))
	outlast(controller, 8)
	j.wantRunning("after the setup's deadline")
}

func TestChildrenAreKilledAndNamedWhileThePoolWorksOn(t *testing.T) {
	s := newSite(t, startSpool)
	s.startMesos()
	s.misbehave(s.lingerer() + "\n" + `[ -z "${HPCPOOL_MESOS_SECRET-}" ] || exit 9`)
	controller := s.hpcpool("run", "--idle-timeout", "6s", "--max-nodes", "1")
	s.startJob(hpcclient.DefaultKey).finish()
	controller.WaitLine(becomes("closed"), because("returned"))
	if warnings := controller.Lines(because("config-warning"), "left processes running"); len(warnings) != 1 {
		t.Errorf("the warnings are %q, want one", warnings)
	}
	s.wantEnd(s.hpcpool("doctor"), 0, "head-processes: '"+s.path("head"))

	s.misbehave(s.lingerer() + "\ntouch " + s.path("hung") + "; sleep 600")
	testbin.Await(t, "a call to hang", func() bool { _, err := os.Stat(s.path("hung")); return err == nil })
	controller.Signal(syscall.SIGTERM)
	s.wantEnd(controller, 0)
	s.wantNoLingerer()
}

func TestTheSimplestCommandBorrowsWithDefaultFlags(t *testing.T) {
	s := newSite(t, func(s *site) queue {
		// It reads no input, and its nodes are online as soon as their workers have started.
		const head = `#!/bin/sh
case $1 in
demand) echo '{"demand": {"Default": {"cores": 3}}}' ;;
nodes) echo "{\"nodes\": [$(cat "${0%/*}"/jobs/* 2>/dev/null | paste -sd,)]}" ;;
*) echo "$1" >>"${0%/*}/changes" ;;
esac
`
		worker := `echo "$HPCPOOL_HOST $HPCPOOL_GIVEN_CPUS $*" >>` + s.path("told") + `
echo '{"name": "'$HPCPOOL_HOST'", "phase": "online", "health": "healthy", "activity": "busy"}' >` + s.path("jobs/$HPCPOOL_HOST") + "\nexec sleep 600\n"
		return queue{head: []string{s.write("simple", head)}, worker: s.write("worker.sh", worker), onMachine: func(string) []string { return nil }}
	})
	s.startMesos()
	controller := s.hpcpool("run")
	controller.WaitLines(2, because("joined"))
	told := strings.Split(s.output("", "sort", s.path("told")), "\n")
	if _, err := os.Stat(s.path("changes")); err == nil || len(told) != 2 || told[0] != "cn1.lab.example 2 -groups default" {
		t.Errorf("the workers were told %q, and the file of changes gives %v", told, err)
	}
}
