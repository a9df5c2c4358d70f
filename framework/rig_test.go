package framework

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// rig is a scheduler under test, with the events that it has handed out.
type rig struct {
	*Scheduler
	tb     testing.TB
	events chan Event
	result chan error // of Run
	stop   context.CancelFunc

	onEvent func(Event) // runs in the handler, if set before start
}

func newRig(tb testing.TB, config Config) *rig {
	tb.Helper()
	scheduler, err := New(config)
	if err != nil {
		tb.Fatal(err)
	}
	scheduler.client.Load().transport.Proxy = nil
	tb.Cleanup(scheduler.client.Load().transport.CloseIdleConnections)
	return &rig{Scheduler: scheduler, tb: tb, events: make(chan Event, 1000), result: make(chan error, 1)}
}

func (r *rig) start() *rig {
	ctx, stop := context.WithCancel(r.tb.Context())
	r.stop = stop
	var run sync.WaitGroup
	run.Go(func() {
		r.result <- r.Run(ctx, func(event Event) {
			r.events <- event
			if r.onEvent != nil {
				r.onEvent(event)
			}
		})
	})
	r.tb.Cleanup(run.Wait)
	return r
}

// expect returns the next event, which must be of type E.
func expect[E Event](r *rig) E {
	r.tb.Helper()
	var want E
	select {
	case event := <-r.events:
		got, ok := event.(E)
		if !ok {
			r.tb.Fatalf("got %T%+[1]v, want %T", event, want)
		}
		return got
	case <-time.After(2 * time.Minute):
		r.tb.Fatalf("no %T came", want)
		return want
	}
}

func (r *rig) expectDisconnected(words string) {
	r.tb.Helper()
	wantError(r.tb, expect[Disconnected](r).Err, words)
}

// expectCalm lets a little virtual time pass, in which no event may come.
func (r *rig) expectCalm() {
	r.tb.Helper()
	time.Sleep(2 * longestBackoff)
	synctest.Wait()
	if len(r.events) > 0 {
		r.tb.Fatalf("unexpected %T%+[1]v", <-r.events)
	}
}

func wantError(tb testing.TB, err error, words string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		tb.Errorf("got error %v, want one that says %q", err, words)
	}
}

func wantHistory(tb testing.TB, master *scriptedMaster, want string) {
	tb.Helper()
	if got := master.history(); got != want {
		tb.Errorf("the master saw %q, want %q", got, want)
	}
}

// cluster is the masters of an in-memory network, by host:port.
type cluster map[string]*scriptedMaster

// inMemory wires a scheduler to masters through pipes, for use in virtual time.
func inMemory(t *testing.T, config Config, masters cluster) *rig {
	t.Helper()
	t.Cleanup(func() { time.Sleep(time.Hour) }) // Lets slow scripts run out.
	listeners := map[string]*pipeListener{}
	for address, master := range masters {
		listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		listeners[address] = listener
		server := &http.Server{Handler: master}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { server.Close() })
	}
	r := newRig(t, config)
	r.client.Load().transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
		if listener := listeners[address]; listener != nil {
			return listener.dial()
		}
		return nil, errors.New("connection refused")
	}
	return r
}

// oneMaster is inMemory with a single master, at m1:5050.
func oneMaster(t *testing.T, config Config, answers script) (*rig, *scriptedMaster) {
	t.Helper()
	master := &scriptedMaster{script: answers}
	config.Masters = []string{"m1"}
	return inMemory(t, config, cluster{"m1:5050": master}), master
}

// subscribedTo starts a scheduler on one master, and waits until it has subscribed as fw-1.
func subscribedTo(t *testing.T, answers script) (*rig, *scriptedMaster) {
	t.Helper()
	r, master := oneMaster(t, Config{}, answers)
	expect[Subscribed](r.start())
	return r, master
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
