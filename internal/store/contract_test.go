package store

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// contract is what both stores do. Each call of open opens the same place.
//
//nolint:thelper // These are the tests themselves.
var contract = map[string]func(t *testing.T, open func() Store){
	"starts empty": func(t *testing.T, open func() Store) {
		wantState(t, open(), grow.State{})
	},
	"keeps, replaces and forgets across restarts": func(t *testing.T, open func() Store) {
		s := open()
		save(t, s, stateV1())
		must(t, s.Close())

		s, want := open(), stateV1()
		wantState(t, s, want)
		want.LenderID, want.Pools = "another", want.Pools[1:]
		want.Nodes, want.Hosts = want.Nodes[1:], want.Hosts[:1]
		want.Nodes[0].State = heartbeat.Closing
		changes := grow.Changes{
			State:          grow.State{LenderID: "another", Pools: want.Pools, Nodes: want.Nodes[:1]},
			ForgottenNodes: []string{"ZETA", "NEVER-SAVED", "ZETA", "ALPHA"},
			ForgottenHosts: []string{"gamma.example.com", "BETA"},
		}
		must(t, s.Save(t.Context(), changes))
		must(t, s.Save(t.Context(), changes))
		must(t, s.Close())
		wantState(t, open(), want)
	},
	"takes any name": func(t *testing.T, open func() Store) {
		var want grow.State
		for _, name := range []string{"", "\x00", ".", "..", "A", "a", "a/b", headerKey, strings.Repeat("n", 40000), "😀"} {
			want.Nodes = append(want.Nodes, heartbeat.Record{Name: name})
		}
		s := open()
		save(t, s, want)
		wantState(t, s, want)

		save(t, s, grow.State{Hosts: []grow.HostRecord{{Host: "a\xff\xfe"}}})
		want.Hosts = []grow.HostRecord{{Host: "a\uFFFD\uFFFD"}}
		wantState(t, s, want)
	},
	"clips a huge cause and keeps an instant from any zone": func(t *testing.T, open func() Store) {
		state := func(length int, until time.Time) grow.State {
			cause := strings.Repeat("é", length)
			return grow.State{Pools: []grow.PoolRecord{{LastFailure: cause}}, Hosts: []grow.HostRecord{{Cause: cause, Until: until}}}
		}
		s := open()
		save(t, s, state(1<<20, at(0).In(time.FixedZone("", 3601))))
		wantState(t, s, state(longestCause, at(0)))
	},
	"holds 10,000 nodes": func(t *testing.T, open func() Store) {
		s, want := open(), fleet(0, 10000)
		save(t, s, want)
		must(t, s.Close())
		s = open()
		wantState(t, s, want)
		must(t, s.Save(t.Context(), forgetting(want)))
		wantState(t, s, grow.State{LenderID: sampleID})
	},
	"writes nothing once cancelled or closed": func(t *testing.T, open func() Store) {
		s := open()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := s.Save(ctx, grow.Changes{State: stateV1()}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
		must(t, s.Close())
		wantError(t, s.Save(t.Context(), grow.Changes{State: stateV1()}), "saving the state in")
		wantState(t, open(), grow.State{})
	},
}

func TestFileContract(t *testing.T) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			test(t, func() Store { return openFile(t, dir) })
		})
	}
}
