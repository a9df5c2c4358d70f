package command

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/headtest"
)

func withEachQueue(t *testing.T, scenario func(*site)) {
	t.Helper()
	t.Parallel()
	for name, start := range map[string]func(*site) queue{"manual": startSpool, "postgres": startPostgres, "htcondor": startCondor} {
		t.Run(name, func(t *testing.T) { scenario(newSite(t, start)) })
	}
}

func TestTheContractHolds(t *testing.T) {
	withEachQueue(t, func(s *site) {
		var faults []func() func()
		for _, lines := range []string{"exit 1", "exit 0", "echo '{}'; exit 0", "echo Connected", "kill -KILL $$"} {
			faults = append(faults, func() func() { return s.misbehave(lines) })
		}
		client := s.client()
		headtest.Run(s.t, headtest.Cluster{
			Head: client, Hosts: hosts, DemandKey: hpcclient.DefaultKey, Faults: faults,
			Join: func(host string) func() { return s.join(host).Kill },
			Submit: func() headtest.Job {
				j := s.queueJob(hpcclient.DefaultKey)
				return headtest.Job{Running: j.running, Succeeded: j.succeeded, Release: j.release}
			},
		})
		if warning := client.Warning(); warning != "" {
			s.t.Error(warning)
		}
	})
}

func TestAJobBorrowsAMachineWhoseDrainWaitsForIt(t *testing.T) {
	withEachQueue(t, func(s *site) {
		s.startMesos()
		controller := s.hpcpool("run", "--settle-time", "1m")
		j := s.startJob(hpcclient.DefaultKey)
		host := s.heldHost()
		controller.WaitLine(because("joined"))
		s.awaitNode(host, hpcclient.Online, hpcclient.Busy)
		s.wantEnd(s.hpcpool("doctor"), 0, "head-nodes: it lists 1 of the lender's 2 machines", "head-nodes: 1 node: online, healthy, busy", "0 failures, 0 warnings")

		s.operate("drain", host)
		s.awaitNode(host, hpcclient.Draining, hpcclient.Busy)
		outlast(controller, 6)
		j.wantRunning("during the drain")

		j.finish()
		controller.WaitLine(becomes("closing"), because("drained"))
		controller.WaitLine(becomes("closed"), because("returned"))
		if seen, node := s.mesos.Snapshot(), s.node(host); seen.Launches != 1 || len(seen.LiveTasks()) > 0 || node.Phase != hpcclient.Missing {
			s.t.Errorf("after %d launches, the tasks %+v and the entry %+v are left", seen.Launches, seen.LiveTasks(), node)
		}
		if alerts := controller.Lines(ofKind("alert")); len(alerts) > 0 {
			s.t.Errorf("there were alerts: %q", alerts)
		}
	})
}

func TestAPoolServesOnlyItsGroupAndReturnsIdleNodes(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*site) queue{"postgres": startPostgres, "htcondor": startCondor} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, start)
			s.startMesos(lab.Attribute{Name: "node_group", Value: "Render"})
			other := s.queueJob(hpcclient.DefaultKey)
			controller := s.hpcpool("run", "--node-group", "Render", "--max-nodes", "1", "--idle-timeout", "8s")
			controller.WaitLine(because("unserved-demand"), "default")
			j := s.startJob("RENDER")
			checkOddNames(s, s.heldHost())

			j.finish()
			controller.WaitLine(becomes("draining"), because("idle"))
			controller.WaitLine(becomes("closed"), because("returned"))
			if log := other.log(); log != "" {
				t.Errorf("another group's job ran: %q", log)
			}
		})
	}
}

// checkOddNames wants names that mean something to SQL, ClassAds or a shell to match no node.
func checkOddNames(s *site, online string) {
	s.t.Helper()
	s.awaitNode(online, hpcclient.Online, hpcclient.Busy)
	names := []string{`' OR true --`, `"}) || true || member(1, {"`, `a\`, "%", "*", "$(echo " + online + ")", "`echo " + online + "`", ":'me'", "-all", "a\nb", "é"}
	// More than one argument can hold.
	for range 1000 {
		names = append(names, strings.Repeat("x", 180))
	}
	list, err := json.Marshal(names)
	s.must(err)
	if listed := s.ask("nodes", `{"hosts": `+string(list)+`}`); listed != `{"nodes": []}` {
		s.t.Errorf("odd names gave %s", listed)
	}
	s.ask("drain", `{"names": `+string(list)+`}`)
	s.ask("remove", `{"names": `+string(list)+`}`)
	if node := s.node(strings.ToUpper(online)); !node.Ready() {
		s.t.Errorf("changes to odd names left %+v", node)
	}
}
