package store

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

const sampleID = "5c1f0e52-8a43-4b7d-9d06-2f6c1e7b90aa-0007"

func at(second int) time.Time { return time.Date(2026, 3, 14, 9, 26, second, 123456789, time.UTC) }

// stateV1 is what the version 1 fixtures hold. No two fields could be swapped unnoticed.
func stateV1() grow.State {
	return grow.State{
		LenderID: sampleID,
		Pools: []grow.PoolRecord{
			{
				Name: "gpu", Paused: true, PausedUntil: at(1), TopUps: 2, TopUpDemand: 96, ToppedUpAt: at(3),
				Failures: 3, LastFailure: "exit 7: «no share»", NextProbe: at(2),
			},
			{Name: "default"},
		},
		Nodes: []heartbeat.Record{
			{
				Name: "ZETA", Host: "zeta.example.com", Pool: "gpu", TaskID: "task-1", MachineID: "agent-1", Cores: 64, Sockets: 2, MemoryMB: 262144, GPUs: 4,
				State: heartbeat.Running, Reason: "joined", Since: at(20), BorrowedAt: at(10), OwnsEntry: true, WasInService: true, NeedsIdleAnswer: true,
			},
			{
				Name: "ALPHA", Host: "alpha.example.com", Pool: "default", TaskID: "task-2", MachineID: "agent-2", Cores: 8, Sockets: 1,
				State: heartbeat.Draining, Reason: "idle", Since: at(21), BorrowedAt: at(11), OwnsEntry: true, Resuming: true,
				Departure: heartbeat.Departure{Cancellable: true},
			},
			{
				Name: "BETA", Host: "beta.example.com", Pool: "default", TaskID: "task-3", MachineID: "agent-3", Cores: 16, Sockets: 4,
				State: heartbeat.Closing, Reason: "task_ended", Since: at(22), BorrowedAt: at(11), TaskEnded: true,
			},
		},
		Hosts: []grow.HostRecord{
			{Host: "delta.example.com", Failures: 5, Until: at(30), Cause: "setup failed:\n\"disk\" <full>"},
			{Host: "gamma.example.com", Failures: 1},
		},
	}
}

// stateV2 is what the version 2 fixtures hold: stateV1, and every field that is new.
func stateV2() grow.State {
	state := stateV1()
	state.Principal = new("hpc")
	state.Nodes[0].Admits, state.Nodes[0].AdmittedAt = 3, at(15)
	state.Nodes[2].SetupFailed, state.Nodes[2].Departure = true, heartbeat.Departure{Excess: true, Hedge: true, Due: at(42), OpenUntil: at(41), By: at(40), Force: true}
	state.Nodes[0].Setup, state.Nodes[0].Lease, state.Nodes[0].AddedGroup = "3fa9", "course", "lab"
	state.Pools[0].JoinTime, state.Pools[0].RecycleBefore, state.Pools[0].RecycleBatchFrom = time.Minute, at(43), at(44)
	state.Pools[0].OnlyBorrowing, state.Hosts[0].Output, state.Hosts[1].ByHand = true, "mount: denied\n", true
	state.Leases = []grow.Lease{{Name: "course", Pool: "gpu", Nodes: 6, Group: "lab", From: at(45), Until: at(46), Begun: true}}
	state.Reclaims, state.LastReclaimID = []grow.Reclaim{{
		ID: 7, Pool: "default", Nodes: 9, Named: []string{"ALPHA"}, Since: at(47), By: at(48), Until: at(49), Force: true, Base: 11, Returned: 8,
	}}, 10
	return state
}

// fleet returns a state with nodes of a realistic size, in Load's order.
func fleet(first, count int) grow.State {
	state := grow.State{LenderID: sampleID}
	for i := first; i < first+count; i++ {
		state.Nodes = append(state.Nodes, heartbeat.Record{
			Name: fmt.Sprintf("NODE-%06d", i), Host: fmt.Sprintf("node-%06d.compute.example.com", i), Pool: "default",
			TaskID: fmt.Sprintf("hpcpool.default.node-%06d.8a434b7d9d06", i), MachineID: fmt.Sprintf("%s-S%d", sampleID, i),
			Cores: 32, Sockets: 2, State: heartbeat.Running, Reason: "joined", Since: at(i + 1), BorrowedAt: at(i),
			OwnsEntry: true, WasInService: true,
		})
	}
	return state
}

func forgetting(state grow.State) grow.Changes {
	changes := grow.Changes{State: grow.State{LenderID: state.LenderID}}
	for _, node := range state.Nodes {
		changes.ForgottenNodes = append(changes.ForgottenNodes, node.Name)
	}
	return changes
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func save(tb testing.TB, s Store, state grow.State) {
	tb.Helper()
	must(tb, s.Save(tb.Context(), grow.Changes{State: state}))
}

func wantState(tb testing.TB, s Store, want grow.State) {
	tb.Helper()
	got, err := s.Load(tb.Context())
	must(tb, err)
	if !reflect.DeepEqual(want, got) {
		tb.Fatalf("loaded state (-want +got):\n%s", cmp.Diff(want, got))
	}
}

func wantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func openFile(tb testing.TB, dir string) Store {
	tb.Helper()
	s, err := OpenFile(dir)
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}
