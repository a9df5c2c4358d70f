package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"net"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

const (
	// steady is a session that no test outlasts, so nothing can be put down to its expiry.
	steady = time.Minute
	brief  = 2 * time.Second
	// hung only bounds a test that has already failed.
	hung = 30 * time.Second
)

// site is one test's own path on the server, with a client to look and meddle.
type site struct {
	server, root string
	admin        *zk.Conn
}

func newSite(tb testing.TB, server string) site {
	tb.Helper()
	admin, err := zkaddr.Address{Servers: []string{server}}.Connect(steady, net.DialTimeout, nil)
	must(tb, err)
	tb.Cleanup(admin.Close)
	return site{server, "/" + rand.Text() + "/hpcpool", admin}
}

func (s site) url(via string) string { return "zk://" + via + s.root }

// open is for a path with no active controller.
func (s site) open(tb testing.TB) Store {
	tb.Helper()
	return contend(tb, s.url(s.server), "direct", steady).elected(tb)
}

func (s site) seats(tb testing.TB) []string {
	tb.Helper()
	seats, _, err := s.admin.Children(path.Join(s.root, electionNode))
	must(tb, err)
	return seats
}

// dump returns the data of every node from key down, by path below the root.
func (s site) dump(tb testing.TB, key string) map[string]string {
	tb.Helper()
	data, _, err := s.admin.Get(path.Join(s.root, key))
	must(tb, err)
	children, _, err := s.admin.Children(path.Join(s.root, key))
	must(tb, err)
	nodes := map[string]string{key: string(data)}
	for _, child := range children {
		maps.Copy(nodes, s.dump(tb, path.Join(key, child)))
	}
	return nodes
}

func (s site) restore(tb testing.TB, nodes map[string]string) {
	tb.Helper()
	for _, key := range append([]string{"..", "."}, slices.Sorted(maps.Keys(nodes))...) {
		_, err := s.admin.Create(path.Join(s.root, key), []byte(nodes[key]), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		must(tb, err)
	}
}

// contender is a call of OpenZooKeeper under way.
type contender struct {
	statuses chan string
	cancel   context.CancelFunc
	done     chan struct{}
	store    Store
	err      error
}

func contend(tb testing.TB, url, identity string, timeout time.Duration) *contender {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	c := &contender{statuses: make(chan string, 100), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer cancel() // A store must outlive the context that opened it.
		c.store, c.err = OpenZooKeeper(ctx, ZooKeeperOptions{
			URL: url, SessionTimeout: timeout, Identity: identity, Waiting: func(status string, _ bool) { c.statuses <- status },
		})
	}()
	tb.Cleanup(func() {
		if <-c.done; c.err == nil {
			must(tb, c.store.Close())
		}
	})
	return c
}

func (c *contender) elected(tb testing.TB) Store {
	tb.Helper()
	must(tb, c.outcome(tb))
	return c.store
}

func (c *contender) outcome(tb testing.TB) error {
	tb.Helper()
	await(tb, c.done, "OpenZooKeeper to return")
	return c.err
}

// told checks the very next status.
func (c *contender) told(tb testing.TB, parts ...string) {
	tb.Helper()
	wantError(tb, errors.New(await(tb, c.statuses, "a status")), parts...)
}

func await[T any](tb testing.TB, from <-chan T, what string) (value T) {
	tb.Helper()
	select {
	case value = <-from:
	case <-time.After(hung):
		tb.Fatalf("gave up waiting for %s", what)
	}
	return value
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// verdict is what a proxy does with a request.
type verdict int

const (
	pass verdict = iota
	// swallow keeps the connection open, and the request from the server.
	swallow
	// hangUp ends the connection before the server has the request.
	hangUp
	// loseReply ends it once the server has the request.
	loseReply
	// goSilent swallows this request and every later one on its connection.
	goSilent
)

// proxy stands between controllers and the server.
type proxy struct {
	address string
	mu      sync.Mutex
	judge   func(request []byte) verdict
}

func newProxy(tb testing.TB, server string) *proxy {
	tb.Helper()
	p := &proxy{judge: func([]byte) verdict { return pass }}
	p.address = listen(tb, func(client net.Conn) {
		upstream, err := new(net.Dialer).DialContext(context.Background(), "tcp", server)
		if err != nil {
			return
		}
		defer upstream.Close()
		p.relay(client, upstream)
	})
	return p
}

func listen(tb testing.TB, serve func(net.Conn)) (address string) {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func (p *proxy) relay(client, upstream net.Conn) {
	serverDone := make(chan struct{})
	go func() {
		defer close(serverDone)
		defer client.Close()
		_, _ = io.Copy(client, upstream)
	}()
	for {
		request := make([]byte, 4)
		if _, err := io.ReadFull(client, request); err != nil {
			return
		}
		request = append(request, make([]byte, binary.BigEndian.Uint32(request))...)
		if _, err := io.ReadFull(client, request[4:]); err != nil {
			return
		}
		p.mu.Lock()
		judged := p.judge(request)
		p.mu.Unlock()
		switch judged {
		case pass:
			_, _ = upstream.Write(request)
		case swallow:
		case hangUp:
			return
		case loseReply:
			// The client is gone only once the reply shows that the request was carried out.
			_ = client.(*net.TCPConn).CloseWrite()
			_, _ = upstream.Write(request)
			<-serverDone
			return
		case goSilent:
			_, _ = io.Copy(io.Discard, client)
			return
		}
	}
}

func (p *proxy) set(judge func(request []byte) verdict) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.judge = judge
}

func (p *proxy) always(v verdict) { p.set(func([]byte) verdict { return v }) }

// once gives v to the nth request that contains text, and closes the channel then.
func (p *proxy) once(v verdict, nth int, text string) <-chan struct{} {
	struck := make(chan struct{})
	p.set(func(request []byte) verdict {
		if bytes.Contains(request, []byte(text)) {
			if nth--; nth == 0 {
				close(struck)
				return v
			}
		}
		return pass
	})
	return struck
}
