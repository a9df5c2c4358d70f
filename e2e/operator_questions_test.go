package e2e

import (
	"net/http"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestOperatorAsksAboutAJobOfAHeadThatTellsOnlySums(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--max-nodes", "1")
	job := s.startJob(lab.Job{Cores: 8})
	s.Submit(lab.Job{Cores: 4})
	d.comesToSay("explain --job 2", "does not tell of single jobs", "Pool default is short of 4 cores", "at its maximum of 1 node")
	d.says("explain default --job 2", 2, "no other name")
	d.wantReply("GET /api/v1/explain?job=2&pool=default", http.StatusBadRequest, "only one")
	s.finish(job)
}

func TestOperatorLearnsWhichPoolHoldsTheMachinesThatAMinimumLacks(t *testing.T) {
	s := newSite(t, lab.Options{})
	const cpu = "pools:\n  - name: cpu\n    min_nodes: 3\n"
	d := s.openDesk("--config", s.write("site.yaml", cpu))
	d.controller.WaitLines(3, becomes("running"))
	s.write("site.yaml", cpu+"  - name: course\n    demand_keys: [course]\n    min_nodes: 2\n")
	d.says("reload", 0)
	d.controller.WaitLine(ofKind("alert"), because("below-minimum"), `"pool":"course"`)
	d.comesToSay("explain course", "Pool cpu holds 3 matching machines", "'hpcpool reclaim --pool cpu'")

	s.write("site.yaml", cpu+"  - name: course\n    demand_keys: [course]\n    min_nodes: 2\n    priority: 5\n")
	d.says("reload", 0)
	d.controller.WaitLines(2, becomes("running"), `"pool":"course"`)
	wantSame(t, "nodes that were taken", len(d.controller.Lines(becomes("draining"), because("preempted"))), 2)
}

func TestOperatorKeepsHostsOutByHandAndLetsThemAllBack(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	d.says("quarantine cn01", 2, "--for 1w")
	d.says("quarantine cn03 --for 1w", 0)
	d.says("unquarantine cn03.lab.example", 0)
	d.says("quarantine cn01 --for 1w", 0, "cn01 is not borrowed again until")
	d.says("quarantine CN02.lab.example --for 1w", 0)
	d.controller.Kill()

	d = s.openDesk()
	first, second := s.startJob(lab.Job{Cores: 8}), s.Submit(lab.Job{Cores: 16})
	d.comesToSay("explain cn01", "because an operator asked for it")
	d.comesToSay("explain default", "2 quarantined")
	wantSame(t, "machines held", hostsOf(s.Snapshot().LiveTasks()), []string{"cn03.lab.example"})
	d.says("unquarantine --all", 0, "cn01, cn02.lab.example can be borrowed again")
	s.awaitRunning(second)
	s.windDown(3, first, second)
}

func TestOperatorHearsThatAPauseHoldsAPoolOverItsLimitAndPausesOnlyBorrowing(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--config", s.write("site.yaml", "min_nodes: 2"))
	d.controller.WaitLines(2, becomes("running"))
	d.says("pause", 0)
	s.write("site.yaml", "max_nodes: 0")
	d.says("reload", 0)
	d.comesToSay("explain", "Alert paused-over-limit", "'hpcpool pause default --only-borrowing'")
	d.says("pause default --only-borrowing", 0, "Nodes go back as usual")
	s.windDown(2)
}
