package slurm

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// changeable lists a node in each state, and two that are not the caller's.
func changeable(t *testing.T, v version) *rig {
	t.Helper()
	r := newRig(t, v)
	r.answer("nodes", list("nodes",
		node("idle", "idle"), node("busy", "allocated"), node("drained", "idle", "DRAIN"), node("draining", "mixed", "DRAIN"),
		node("silent", "allocated", "NOT_RESPONDING"), node("down", "down", "NOT_RESPONDING"), node("invalid", "idle", "DRAIN", "INVALID_REG"),
		node("ALL", "idle", "DRAIN"), node("n[1-9]", "idle"),
		staticNode, `{"name":"theirs","state":"idle","state_flags":["DYNAMIC_NORM","DRAIN"],"features":"bursty,other"}`))
	return r
}

func TestChangesGoThroughRESTOrOnTheOldestVersionThroughScontrol(t *testing.T) {
	for _, c := range []struct {
		name           string
		change         func(*Client, context.Context, []string) error
		nodes          string
		rest, scontrol []string
	}{
		{
			"resume", (*Client).resume, "drained idle drained",
			[]string{`POST V/node/drained {"state":["RESUME"]}`},
			[]string{"update|nodename=drained|state=RESUME"},
		},
		{
			"drain", (*Client).drain, "idle busy draining absent",
			[]string{
				`POST V/node/absent {"state":["DRAIN"],"reason":"hpcpool is returning this machine"}`,
				`POST V/node/busy {"state":["DRAIN"],"reason":"hpcpool is returning this machine"}`,
				`POST V/node/idle {"state":["DRAIN"],"reason":"hpcpool is returning this machine"}`,
			},
			[]string{"update|nodename=absent,busy,idle|state=DRAIN|reason=hpcpool is returning this machine"},
		},
		{
			"remove, with a dead node's job requeued first", (*Client).remove, "drained silent down absent",
			[]string{`POST V/node/silent {"state":["DOWN"],"reason":"hpcpool lost this machine"}`, "DELETE V/node/down", "DELETE V/node/drained", "DELETE V/node/silent"},
			[]string{"update|nodename=silent|state=DOWN|reason=hpcpool lost this machine", "delete|nodename=down,drained,silent"},
		},
	} {
		for v := oldestVersion; v <= newestVersion; v++ {
			t.Run(v.String()+"/"+c.name, func(t *testing.T) {
				r, runs := changeable(t, v), fakeScontrol(t, "")
				must(t, c.change(r.Client, t.Context(), strings.Fields(c.nodes)))
				wantREST, wantRuns := []string(nil), c.scontrol
				if v > oldestVersion {
					wantREST, wantRuns = strings.Split(strings.ReplaceAll(strings.Join(c.rest, "\n"), " V/", " "+v.String()+"/"), "\n"), nil
				}
				wantEqual(t, r.asked("^POST|^DELETE"), wantREST)
				wantEqual(t, runs(), wantRuns)
			})
		}
	}
}

func TestOnlyBorrowedNodesAreChanged(t *testing.T) {
	r := changeable(t, 44)
	for name, want := range map[string]string{
		"static": "is not a dynamic node with the feature burst", "theirs": "is not a dynamic node with the feature burst",
		"ALL": "several nodes", "n[1-9]": "several nodes", "idle,static": "several nodes", "../job/1": "several nodes", "": "several nodes",
	} {
		for _, change := range []func(context.Context, []string) error{r.resume, r.drain, r.remove} {
			wantError(t, change(t.Context(), []string{name}), want)
		}
	}
	wantEqual(t, r.asked("^POST|^DELETE"), nil)
}

func TestARefusedNodeHoldsUpNoOther(t *testing.T) {
	r := changeable(t, 44)
	r.answer("node/down", recordedIn(t, 42, "error-busy.http"))
	wantError(t, r.remove(t.Context(), []string{"busy", "draining", "drained"}), "`busy` may have a job")
	wantError(t, r.remove(t.Context(), []string{"down", "idle"}), "node/down", "Requested nodes are busy")
	wantError(t, r.resume(t.Context(), []string{"invalid"}), "has less than it declared")
	wantError(t, r.resume(t.Context(), []string{"absent"}), "is not listed")
	wantEqual(t, r.asked("^POST|^DELETE"), []string{"DELETE v0.0.44/node/drained", "DELETE v0.0.44/node/down", "DELETE v0.0.44/node/idle"})
}

func TestAChangeFollowsFromAFreshReadAndIsNotRetried(t *testing.T) {
	r := changeable(t, 44)
	r.describeNodes("idle")
	r.answer("nodes?", status(304, ""))
	r.answer("nodes", list("nodes", node("idle", "allocated")))
	wantError(t, r.remove(t.Context(), []string{"idle"}), "may have a job")

	r.answer("node/idle", status(503, "later"))
	wantError(t, r.drain(t.Context(), []string{"idle"}), "HTTP 503")
	wantEqual(t, len(r.asked("^POST|^DELETE")), 1)
}

func TestOnlyAnUnknownNameCountsAsARefusedDrain(t *testing.T) {
	for reply, refused := range map[string]bool{
		"error-unknown-node.http": true, "error-slurmctld-down.http": false,
	} {
		r := changeable(t, 44)
		r.answer("node/absent", recordedIn(t, 42, reply))
		wantEqual(t, errors.Is(r.drain(t.Context(), []string{"absent"}), hpcclient.ErrUnknownName), refused)
	}
}

func TestALiveNodeWithASuspendedJobIsNotRemoved(t *testing.T) {
	r := newRig(t, 44)
	r.answer("nodes", list("nodes", node("n1", "idle", "DRAIN"), node("n2", "idle", "DRAIN", "INVALID_REG"), node("n3", "idle", "FAIL")))
	r.answer("jobs", list("jobs", job(1, `"job_state":"SUSPENDED","nodes":"n[1-3]"`)))
	wantError(t, r.remove(t.Context(), []string{"n1", "n2", "n3"}), "may have a job")
	wantEqual(t, r.asked("^POST|^DELETE"), nil)
}
