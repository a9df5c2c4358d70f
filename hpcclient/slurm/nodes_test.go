package slurm

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func describeAll(nodes []hpcclient.Node) (lines []string) {
	for _, n := range nodes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(n.Name, n.Phase, n.Health, n.Activity, strings.Join(n.Groups, " "))), " "))
	}
	return lines
}

func (r *rig) describeNodes(hosts ...string) []string {
	r.t.Helper()
	nodes, err := r.Nodes(r.t.Context(), hosts)
	must(r.t, err)
	return describeAll(nodes)
}

var recordedNodes = map[string][]string{
	"nodes-allocated-mixed.json":     {"n1 online healthy busy burst", "n2 online healthy busy burst", "n3 online healthy busy burst gpu"},
	"nodes-down.json":                {"n1 online failed idle burst", "n2 online failed idle burst", "n3 online healthy idle burst gpu"},
	"node-draining.json":             {"n1 draining healthy busy burst"},
	"node-drained.json":              {"n1 offline healthy idle burst"},
	"node-invalid-registration.json": {"n3 offline failed idle burst gpu"},
}

const staticNode = `{"name":"static","state":"idle","features":"burst"}`

func TestNodeStatesThatMustNotPassForDrained(t *testing.T) {
	r := newRig(t, 38)
	r.answer("nodes", list("nodes",
		node("ending", "idle", "DRAIN", "COMPLETING"), node("restarted", "unknown", "DRAIN"), node("new", "hibernating", "DRAIN"),
		node("suspended1", "idle", "DRAIN"), node("suspended2", "idle", "DRAIN"), node("free", "idle", "DRAIN"), staticNode))
	r.answer("jobs", list("jobs", job(1, `"job_state":"SUSPENDED","nodes":"suspended[1-2]"`), job(2, `"job_state":"COMPLETED","nodes":"free"`)))
	wantEqual(t, r.describeNodes("ending", "restarted", "new", "suspended1", "suspended2", "free", "static"), []string{
		"ending draining healthy busy burst", "restarted draining burst", "new barred healthy burst",
		"suspended1 draining healthy busy burst", "suspended2 draining healthy busy burst", "free offline healthy idle burst",
		"static barred healthy idle burst",
	})
}

func TestADrainedNodeIsNotIdleWhileTheJobsCannotBeRead(t *testing.T) {
	r := newRig(t, 38)
	r.answer("nodes", recorded(t, "node-drained.json"))
	r.answer("jobs", recorded(t, "error-expired-token-jobs.http"))
	nodes, err := r.Nodes(t.Context(), []string{"n1"})
	if !errors.Is(err, hpcclient.ErrActivityUnknown) {
		t.Errorf("got the error %v", err)
	}
	wantEqual(t, describeAll(nodes), []string{"n1 offline healthy burst"})
}

func TestOnlyTheNamedNodesAreListedAndTheHostsSpellingWins(t *testing.T) {
	r := newRig(t, 38)
	r.answer("nodes", list("nodes", node("N1", "down"), node("n1", "idle"), node("n2", "idle"), node("n3", "idle")))
	wantEqual(t, r.describeNodes("n1", "N2", "absent"), []string{"n1 online healthy idle burst", "n2 online healthy idle burst"})
}

func TestANodeThatAReconfigureLeftAllocatedIsIdleOnlyIfNoJobIsOnIt(t *testing.T) {
	allocated := func(name string, cpus int, flags ...string) string {
		return strings.Replace(node(name, "allocated", flags...), "{", fmt.Sprintf(`{"alloc_cpus":%d,`, cpus), 1)
	}
	r, names := newRig(t, 44), []string{"stuck", "drained", "starting", "ending", "hidden"}
	r.answer("nodes", list("nodes", allocated("stuck", 0), allocated("drained", 0, "DRAIN"), allocated("starting", 0, "DRAIN"),
		allocated("ending", 0, "DRAIN", "COMPLETING"), allocated("hidden", 1, "DRAIN")))
	r.answer("jobs", list("jobs", job(1, `"job_state":"RUNNING","nodes":"starting"`)))
	wantEqual(t, r.describeNodes(names...), []string{
		"stuck online healthy idle burst", "drained offline healthy idle burst",
		"starting draining healthy busy burst", "ending draining healthy busy burst", "hidden draining healthy busy burst",
	})
	wantError(t, r.remove(t.Context(), names), "may have a job")
	wantEqual(t, r.asked("^POST|^DELETE"), []string{
		`POST v0.0.44/node/drained {"state":["DOWN"],"reason":"hpcpool lost this machine"}`, "DELETE v0.0.44/node/drained",
	})

	r.answer("jobs", status(500, "no"))
	nodes, _ := r.Nodes(t.Context(), names[:2])
	wantEqual(t, describeAll(nodes), []string{"stuck online healthy burst", "drained offline healthy burst"})
	wantError(t, r.remove(t.Context(), names), "may be named by a job")
	wantEqual(t, r.asked("^POST|^DELETE"), nil)
}
