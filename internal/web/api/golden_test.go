package api

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

var rewrite = flag.Bool("rewrite", false, "write the replies into testdata")

// expectGolden guards JSON whose tags are on the types of other packages.
func expectGolden[Reply any](t *testing.T, path string, reply Reply) {
	t.Helper()
	var got bytes.Buffer
	if err := json.Indent(&got, encode(reply).plain, "", "  "); err != nil {
		t.Fatal(err)
	}
	if *rewrite {
		if err := os.WriteFile(path, got.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(bytes.ReplaceAll(want, []byte("\r"), nil)), got.String()); err != nil || diff != "" {
		t.Errorf("%s: %v\n%s", path, err, diff)
	}
}

func TestTheStatusKeepsItsJSON(t *testing.T) {
	at := func(minute int) time.Time {
		return time.Date(2026, 3, 1, 13, minute, 0, 0, time.FixedZone("CET", 3600))
	}
	pool := grow.PoolStatus{
		Removed: true, Braked: true, Probing: true, Window: "night",
		Limits: grow.Limits{MinNodes: 1, MaxNodes: 2, MaxCores: grow.Unlimited, Spares: 3},
		Demand: grow.Amount{Cores: 4, Nodes: 5, Sockets: 6, Jobs: 7}, Lack: grow.Amount{Cores: 8},
		Held: grow.Capacity{Nodes: 9, Cores: 10}, Arriving: grow.Capacity{Nodes: 11}, Idle: grow.Capacity{Cores: 12},
		BelowMinimum: 13, BelowSpares: 14, WantingSince: at(1), Blocked: "paused",
		Refusals: []grow.Refusal{{Reason: "quarantined", Count: 15, Hosts: []string{"cn2"}, Example: "cn2", Until: at(40)}, {Reason: "wrong-os"}},
		Ignored:  []hpcclient.Ignored{{Cause: "held", Count: 16}},
	}
	pool.States.Running = 1
	pool.Name, pool.Paused, pool.PausedUntil = "cpu", true, at(50)
	expectGolden(t, "testdata/status.json", StatusOf(grow.Status{
		Time: at(30), LenderID: "fw-1", Connected: true, DemandKnown: true, DemandReadAt: at(29), TearingDown: true,
		Alerts:        []grow.Event{{Time: at(2), Reason: "nodes-unknown", Pool: "cpu", Node: "CN1", Detail: "no answer"}},
		MaxTotalNodes: 19,
		Leases: []grow.LeaseStatus{{
			Lease: grow.Lease{Name: "course", Pool: "cpu", Nodes: 20, Group: "lab", From: at(5), Until: at(55)},
			State: grow.LeaseShort, BeginsAt: at(4), Hosts: []string{"cn1"}, Coming: 21,
		}, {}},
		Reclaims: []grow.ReclaimStatus{{
			Reclaim:  grow.Reclaim{ID: 22, Pool: "cpu", Nodes: 23, Named: []string{"CN1"}, By: at(45), Until: at(56), Force: true, Returned: 24},
			MaxNodes: 25, Outlook: grow.AtRisk, Hedges: 26,
			Chosen: []grow.ChosenNode{{Name: "CN1", Pool: "cpu", Lease: "course", Busy: true, FreeAt: at(50), Jobs: []hpcclient.RunningJob{{ID: "27"}}}},
		}, {}},
		Pools: []grow.PoolStatus{pool, {}},
		Hosts: []grow.HostRecord{{Host: "cn2", Failures: 17, Until: at(40), Cause: "exit 1"}},
		Nodes: []grow.NodeStatus{{
			Record: heartbeat.Record{
				Name: "CN1", Host: "cn1", Pool: "cpu", TaskID: "t1", Cores: 18, State: heartbeat.Running, Reason: "joined", Since: at(4), BorrowedAt: at(3),
			},
			Entry:  hpcclient.Node{Phase: hpcclient.Unapproved, Health: hpcclient.Failed, Activity: hpcclient.Idle},
			SeenAt: at(28), MayHoldJob: true, Unreachable: true, Deadline: at(35), DeadlineReason: "idle", KeptFor: "spare",
		}, {}},
	}))
}

func TestAnExplanationKeepsItsJSON(t *testing.T) {
	sections := append(explain.Standby(), explain.Section{Kind: "pool", Name: "cpu", Level: explain.OK, Headline: "Nothing to add.", Facts: []string{}, Remedies: []string{}})
	expectGolden(t, "testdata/explanation.json", Explanation{Sections: sections})
}
