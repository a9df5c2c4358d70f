package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

func wantDeposed(tb testing.TB, s Store, cause error) {
	tb.Helper()
	await(tb, s.Deposed(), "the controller to be deposed")
	if err := s.Save(tb.Context(), grow.Changes{}); !errors.Is(err, cause) {
		tb.Errorf("a deposed controller's Save gave %v, want %v", err, cause)
	}
}

//nolint:thelper // These are the tests themselves.
var electionTests = map[string]func(*testing.T, site){
	"hands over in order on Close": func(t *testing.T, s site) {
		a := contend(t, s.url(s.server), "a\x1b[2J", steady).elected(t)
		save(t, a, stateV1())
		var standbys []*contender
		for _, name := range []string{"b", "c", "d"} {
			c := contend(t, s.url(s.server), name, steady)
			if status := await(t, c.statuses, "a status"); !strings.HasPrefix(status, "the active controller is a") || strings.Contains(status, "\x1b") {
				t.Fatalf("got the status %q", status)
			}
			standbys = append(standbys, c)
		}
		b, c, d := standbys[0], standbys[1], standbys[2]

		// The loss of the seat ahead is not yet a win.
		c.cancel()
		if err := c.outcome(t); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want context.Canceled", err)
		}
		must(t, a.Close())
		wantState(t, b.elected(t), stateV1())
		if isClosed(d.done) {
			t.Fatal("two controllers are active")
		}
		must(t, b.store.Close())
		wantState(t, d.elected(t), stateV1())
	},
	"tells a standby of each new active controller once": func(t *testing.T, s site) {
		a := contend(t, s.url(s.server), "a", steady).elected(t)
		contend(t, s.url(s.server), "b", steady).told(t, "is a")
		p := newProxy(t, s.server)
		looked := p.once(pass, 15, electionNode)
		c := contend(t, s.url(p.address), "c", 2*brief)
		await(t, looked, "several looks")
		must(t, a.Close())
		c.told(t, "is a")
		c.told(t, "is b")
	},
	"takes one seat though the reply is lost": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		struck := p.once(loseReply, 1, "controller-")
		contend(t, s.url(p.address), "a", steady).elected(t)
		await(t, struck, "the fault")
		if seats := s.seats(t); len(seats) != 1 || !strings.HasSuffix(seats[0], "-0000000000") {
			t.Errorf("got the seats %v, want only the first", seats)
		}
	},
	"is deposed when its seat is deleted": func(t *testing.T, s site) {
		a := s.open(t)
		must(t, s.admin.Delete(path.Join(s.root, electionNode, s.seats(t)[0]), anyVersion))
		wantDeposed(t, a, errSeatDeleted)
	},
	"cannot write without its seat, even before it knows": func(t *testing.T, s site) {
		session, err := startSession(ensemble{zkaddr.Address{Servers: []string{s.server}, Path: s.root}}, steady)
		must(t, err)
		defer session.close()
		// It takes no lease, so nothing but the fence can stop it.
		old := &zooKeeperStore{candidate: newCandidate(session, "old", &statusLine{}), turns: make(Turns, 1)}
		must(t, errors.Join(old.prepare(), old.look(), old.createState()))
		must(t, s.admin.Delete(old.seat, anyVersion))

		if err := old.Save(t.Context(), grow.Changes{State: stateV1()}); !errors.Is(err, errSeatDeleted) {
			t.Errorf("got %v, want %v", err, errSeatDeleted)
		}
		wantState(t, s.open(t), grow.State{})
	},
	"is deposed before a standby takes over when cut off": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		a := contend(t, s.url(p.address), "a", brief).elected(t)
		save(t, a, stateV1())
		b := contend(t, s.url(s.server), "b", steady)
		b.told(t, "is a")
		p.always(swallow)
		b.elected(t)
		if !isClosed(a.Deposed()) {
			t.Error("two controllers are active")
		}
		wantDeposed(t, a, errLeaseOver)
		wantState(t, b.store, stateV1())
	},
	"is deposed when the server ends the session": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		a := contend(t, s.url(p.address), "a", steady).elected(t)
		// The server gets a request to close the session in place of the next write.
		p.set(func(request []byte) verdict {
			if !bytes.Contains(request, []byte(countKey)) {
				return pass
			}
			copy(request[8:], "\xff\xff\xff\xf5")
			return loseReply
		})
		wantError(t, a.Save(t.Context(), grow.Changes{}), "no longer the active one")
		wantDeposed(t, a, errDeposed)
	},
	"measures the lease by the timeout that was granted": func(t *testing.T, s site) {
		a := contend(t, s.url(s.server), "a", time.Hour).elected(t)
		if left, err := a.(*zooKeeperStore).renew(); err != nil || left > 40*time.Second || left < 30*time.Second {
			t.Errorf("got a lease of %s (%v), want two thirds of the server's limit of a minute", left, err)
		}
	},
	"stays active through a broken and a silent connection": func(t *testing.T, s site) {
		p := newProxy(t, s.server)
		a := contend(t, s.url(p.address), "a", 2*brief).elected(t)
		await(t, p.once(hangUp, 1, electionNode), "the cut")
		save(t, a, stateV1())
		await(t, p.once(goSilent, 1, electionNode), "the silence")
		// So many renewals take longer than a lease.
		await(t, p.once(pass, 8, electionNode), "renewals")
		if isClosed(a.Deposed()) {
			t.Fatal("it was deposed")
		}
		wantState(t, a, stateV1())
	},
	"stands by through an outage that ends its session": func(t *testing.T, s site) {
		a, p := s.open(t), newProxy(t, s.server)
		b := contend(t, s.url(p.address), "b", brief)
		b.told(t, "is direct")
		_, _, expired, err := s.admin.ChildrenW(path.Join(s.root, electionNode))
		must(t, err)
		p.always(hangUp)
		b.told(t, "cannot be reached", p.address)
		await(t, expired, "the session to expire")
		p.always(pass)
		b.told(t, "is direct")
		must(t, a.Close())
		b.elected(t)
	},
	"passes over a server that is down": func(t *testing.T, s site) {
		down := listen(t, func(net.Conn) {})
		contend(t, s.url(down+","+s.server+","+down), "a", steady).elected(t)
	},
}

func TestWaitsForAServerThatIsNotZooKeeper(t *testing.T) {
	web := listen(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	c := contend(t, "zk://pool:s3cret@"+web+"/hpcpool", "a", steady)
	c.told(t, "ZooKeeper at zk://"+web+"/hpcpool cannot be reached", "does not speak")
	c.cancel()
	if err := c.outcome(t); !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want context.Canceled without the password", err)
	}
}

func TestSessionTimeoutOutOfRange(t *testing.T) {
	url := "zk://" + listen(t, func(net.Conn) {}) + "/hpcpool"
	for _, timeout := range []time.Duration{-time.Second, time.Millisecond, 1000 * time.Hour} {
		wantError(t, contend(t, url, "a", timeout).outcome(t), "--zk-session-timeout")
	}
}
