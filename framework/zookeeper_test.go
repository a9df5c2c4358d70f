package framework

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/internal/testing/testzk"
	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

func TestRecordedElection(t *testing.T) {
	znodes := recording(t, "znodes")[0].Znodes
	var children []string
	for name := range znodes {
		if path.Dir(name) == "/mesos" {
			children = append(children, path.Base(name))
		}
	}
	info := []byte(znodes["/mesos/"+leadingNode(children)].Data)
	for scheme, want := range map[string]string{"http": "http://127.0.0.127:5050", "https": "https://master1.example.test:5050"} {
		leader, err := parseMasterInfo(info, scheme)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, leader.String(), want)
	}
	for data, want := range map[string]string{`{"ip":2130706559,"port":5050}`: "has no host", "\x0a\x24": "cannot be read"} {
		_, err := parseMasterInfo([]byte(data), "http")
		wantError(t, err, want)
	}
}

// election plays the masters' part in a real ZooKeeper. Only the login me:hunter2 may read it.
type election struct {
	t    *testing.T
	conn *zk.Conn
	path string
}

func newElection(t *testing.T, server, path string) election {
	t.Helper()
	conn, err := zkaddr.Address{Servers: []string{server}}.Connect(zooKeeperSession, net.DialTimeout, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	wantEqual(t, conn.AddAuth("digest", []byte("me:hunter2")), nil)
	e := election{t, conn, path}
	e.create(path, "", 0)
	e.create(path+"/log_replicas", "", 0)
	return e
}

func (e election) create(path, data string, flags int32) string {
	e.t.Helper()
	node, err := e.conn.Create(path, []byte(data), flags, zk.DigestACL(zk.PermAll, "me", "hunter2"))
	if err != nil {
		e.t.Fatal(err)
	}
	return node
}

// join starts a master that contends for the lead.
func (e election) join() (address string, leave func()) {
	e.t.Helper()
	address = servePlain(e.t, &scriptedMaster{})
	ip, port, _ := net.SplitHostPort(address)
	node := e.create(e.path+"/json.info_", fmt.Sprintf(`{"address":{"ip":%q,"port":%s}}`, ip, port), zk.FlagEphemeralSequential)
	return address, func() { wantEqual(e.t, e.conn.Delete(node, -1), nil) }
}

// relay passes one connection at a time to a server, and signals each new one
// with a function that cuts it.
func relay(t *testing.T, server string) (address string, connected <-chan func()) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(t.Context(), func() { listener.Close() })
	cuts := make(chan func(), 10)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", server); err == nil {
				cuts <- func() { near.Close() }
				go func() { _, _ = io.Copy(near, far) }()
				_, _ = io.Copy(far, near)
				far.Close()
			}
			near.Close()
		}
	}()
	return listener.Addr().String(), cuts
}

func TestWithRealZooKeeper(t *testing.T) {
	server := testzk.Start(t)
	at := func(address string) Config { return Config{Masters: []string{"zk://" + address}} }

	t.Run("follows the leader", func(t *testing.T) {
		e := newElection(t, server, "/follow")
		first, firstLeaves := e.join()
		_, secondLeaves := e.join()
		r := newRig(t, at("me:hunter2@"+server+e.path))
		agents, err := r.Agents(t.Context())
		wantEqual(t, err, nil)
		wantEqual(t, agents, []Agent{{Host: "cn01"}})
		wantEqual(t, expect[Subscribed](r.start()).Master, first)

		third, _ := e.join()
		secondLeaves()
		firstLeaves()
		r.expectDisconnected(first + ": it is no longer the leader")
		wantEqual(t, expect[Subscribed](r), Subscribed{FrameworkID: "fw-1", Master: third})
	})

	t.Run("outlasts a lost connection", func(t *testing.T) {
		e := newElection(t, server, "/outage")
		_, leave := e.join()
		e.join()
		address, connected := relay(t, server)
		r := newRig(t, at("me:hunter2@"+address+e.path)).start()
		expect[Subscribed](r)
		(<-connected)()
		<-connected
		wantEqual(t, len(r.events), 0)
		leave()
		r.expectDisconnected("no longer the leader")
	})

	t.Run("explains faults", func(t *testing.T) {
		e := newElection(t, server, "/empty")
		closed, _ := relay(t, "") // It hangs up on every client.
		for address, want := range map[string]string{
			"me:hunter2@" + server + e.path:    "no master is registered",
			"me:hunter2@" + server + "/absent": "no master is registered",
			"me:hunter3@" + server + e.path:    "login refused",
			"me:hunter2@" + closed + e.path:    "no server can be reached",
		} {
			err := expect[Disconnected](newRig(t, at(address)).start()).Err
			wantError(t, err, want)
			if strings.Contains(err.Error(), "hunter") {
				t.Errorf("the password shows in %q", err)
			}
		}
	})
}
