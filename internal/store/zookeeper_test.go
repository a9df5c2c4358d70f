package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/testing/testzk"
)

// TestZooKeeper holds every test that needs the server, so that it starts once.
func TestZooKeeper(t *testing.T) {
	server := testzk.Start(t)
	for name, test := range contract {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, server)
			test(t, func() Store { return s.open(t) })
		})
	}
	for _, tests := range []map[string]func(*testing.T, site){storageTests, electionTests} {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newSite(t, server))
			})
		}
	}
}

func zooKeeperFixture(tb testing.TB, version int) (nodes map[string]string) {
	tb.Helper()
	content, err := os.ReadFile(fixturePath(version, zooKeeperDump))
	must(tb, err)
	must(tb, json.Unmarshal(content, &nodes))
	return nodes
}

//nolint:thelper // These are the tests themselves.
var storageTests = map[string]func(*testing.T, site){
	"reads version 1, alone and beside version 2": func(t *testing.T, s site) {
		s.restore(t, zooKeeperFixture(t, 1))
		store, want := s.open(t), stateV2()
		wantState(t, store, stateV1())
		changed := want
		changed.Nodes = []heartbeat.Record{want.Nodes[0], want.Nodes[2]}
		save(t, store, changed)
		wantState(t, store, want)
	},
	"reads version 2": func(t *testing.T, s site) {
		s.restore(t, zooKeeperFixture(t, 2))
		wantState(t, s.open(t), stateV2())
	},
	"writes what the current fixture holds": func(t *testing.T, s site) {
		save(t, s.open(t), stateV2())
		got := s.dump(t, stateNode)
		dump, err := json.MarshalIndent(got, "", "  ")
		must(t, err)
		addFixture(t, zooKeeperDump, append(dump, '\n'))
		if diff := cmp.Diff(zooKeeperFixture(t, formatVersion), got); diff != "" {
			t.Errorf("the format has changed without a new version (-want +got):\n%s", diff)
		}
	},
	"refuses damaged and newer data": func(t *testing.T, s site) {
		zeta, quoted := "state/"+recordKey(nodeKind, "ZETA"), fmt.Sprintf("--framework-id %q", sampleID)
		newer := string(newerHeader(t))
		for _, damage := range []struct {
			apply func(nodes map[string]string)
			want  []string
		}{
			{func(n map[string]string) { n[zeta] = strings.Replace(n[zeta], ":64", ":65", 1) }, []string{"checksum", quoted}},
			{func(n map[string]string) { delete(n, zeta) }, []string{"4 records instead of 5", quoted}},
			{func(n map[string]string) { n["state/nodes-0/copy"] = n[zeta] }, []string{"wrong key", quoted}},
			{func(n map[string]string) { delete(n, "state/hosts-0") }, []string{"hosts-0", quoted}},
			{func(n map[string]string) { delete(n, "state/count") }, []string{"count of records", quoted}},
			{func(n map[string]string) { delete(n, "state/header") }, []string{"header", "--framework-id (the id is in the heartbeat log)"}},
			{func(n map[string]string) { n["state/header"] = "{}" }, []string{"header", "checksum"}},
			{func(n map[string]string) { n["state/header"] = newer }, []string{"run the newer release", quoted}},
		} {
			s, nodes := newSite(t, s.server), zooKeeperFixture(t, 1)
			damage.apply(nodes)
			s.restore(t, nodes)
			err := contend(t, s.url(s.server), "a", steady).outcome(t)
			wantError(t, err, append(damage.want, s.url(s.server), "deleteall "+s.root+"/state")...)
			if diff := cmp.Diff(nodes, s.dump(t, stateNode)); diff != "" {
				t.Errorf("after %v, the data has changed:\n%s", err, diff)
			}
			if seats, _, _ := s.admin.Children(path.Join(s.root, electionNode)); len(seats) > 0 {
				t.Errorf("after %v, a seat is still held", err)
			}
		}
	},
	"leaves the Mesos masters' path alone": func(t *testing.T, s site) {
		s.restore(t, map[string]string{"log_replicas": ""})
		wantError(t, contend(t, s.url(s.server), "a", steady).outcome(t), "log_replicas", "a path of its own")
		if nodes := s.dump(t, "."); len(nodes) != 2 {
			t.Errorf("the path now holds %v", nodes)
		}
	},
	"keeps everyone else out with a login": func(t *testing.T, s site) {
		const login = "pool:s3cret/@:"
		save(t, contend(t, s.url(login+"@"+s.server), "a", steady).elected(t), stateV1())
		for _, other := range []string{"", "pool:s3cret-not@"} {
			err := contend(t, s.url(other+s.server), "b", steady).outcome(t)
			wantError(t, err, s.url(s.server), "user:password")
			if strings.Contains(err.Error(), "s3cret") {
				t.Errorf("the password is in %q", err)
			}
		}
		owner := newSite(t, s.server)
		owner.root = s.root
		must(t, owner.admin.AddAuth("digest", []byte(login)))
		for key := range owner.dump(t, ".") {
			acl, _, err := owner.admin.GetACL(path.Join(s.root, key))
			must(t, err)
			if diff := cmp.Diff(zk.DigestACL(zk.PermAll, "pool", "s3cret/@:"), acl); diff != "" {
				t.Errorf("the ACL of %s (-want +got):\n%s", key, diff)
			}
		}
	},
	"closes an open state once it has a login": func(t *testing.T, s site) {
		open := s.open(t)
		save(t, open, stateV1())
		must(t, open.Close())
		wantState(t, contend(t, s.url("pool:pw@"+s.server), "a", steady).elected(t), stateV1())
		must(t, s.admin.AddAuth("digest", []byte("pool:pw")))
		for key := range s.dump(t, ".") {
			acl, _, err := s.admin.GetACL(path.Join(s.root, key))
			must(t, err)
			if diff := cmp.Diff(zk.DigestACL(zk.PermAll, "pool", "pw"), acl); diff != "" {
				t.Errorf("the ACL of %s (-want +got):\n%s", key, diff)
			}
		}
	},
	"finishes a Save through a lost request or reply": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		store := contend(t, s.url("pool:pw@"+p.address), "a", steady).elected(t)
		for round, fault := range []verdict{hangUp, loseReply, loseReply} {
			changes := forgetting(fleet(0, round*700))
			changes.State = fleet(round*700, 700)
			struck := p.once(fault, 2, countKey)
			must(t, store.Save(t.Context(), changes))
			await(t, struck, "the fault")
			wantState(t, store, changes.State)
		}
	},
	"leaves a cut-off Save readable, header first, and repeatable": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		store, want := contend(t, s.url(p.address), "a", steady).elected(t), fleet(0, 1000)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		batches := 0
		p.set(func(request []byte) verdict {
			if bytes.Contains(request, []byte(countKey)) {
				if batches++; batches == 2 {
					cancel()
					return hangUp
				}
			}
			return pass
		})
		if err := store.Save(ctx, grow.Changes{State: want}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want context.Canceled", err)
		}
		part, err := store.Load(t.Context())
		must(t, err)
		if part.LenderID != sampleID || len(part.Nodes) == 0 || len(part.Nodes) == len(want.Nodes) {
			t.Fatalf("got the id %q and %d nodes, want the id and some of the nodes", part.LenderID, len(part.Nodes))
		}
		save(t, store, want)
		wantState(t, store, want)
	},
	"leaves a Save that hangs when its context ends": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		store := contend(t, s.url(p.address), "a", steady).elected(t)
		ctx, cancel := context.WithCancel(t.Context())
		struck, result := p.once(swallow, 1, countKey), make(chan error)
		go func() { result <- store.Save(ctx, grow.Changes{State: stateV1()}) }()
		await(t, struck, "the write")
		cancel()
		if err := await(t, result, "Save"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
	},
	"writes again when its index is out of date": func(t *testing.T, s site) {
		store := s.open(t)
		save(t, store, stateV1())
		must(t, s.admin.Delete(path.Join(s.root, stateNode, recordKey(nodeKind, "ZETA")), anyVersion))
		save(t, store, stateV1())
		wantState(t, store, stateV1())
	},
	"refuses a value that ZooKeeper would hang up on": func(t *testing.T, s site) {
		store := s.open(t)
		wantError(t, store.Save(t.Context(), grow.Changes{State: grow.State{LenderID: strings.Repeat("x", 1<<20)}}), "the limit is")
		wantState(t, store, grow.State{})
	},
}
