package master

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// rig serves a master over in-memory connections, so that it runs in virtual time.
type rig struct {
	*Master
	t      *testing.T
	client *http.Client
	busy   bool
}

func newRig(t *testing.T, config Config) *rig {
	t.Helper()
	config.Address = netip.MustParseAddrPort("127.0.0.1:5050")
	config.HeartbeatInterval = 15 * time.Second
	r := &rig{t: t}
	w := new(world.World)
	w.Do(func() { r.Master = New(w, config, r) })
	listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: r.Master}
	go func() { _ = server.Serve(listener) }()
	r.client = &http.Client{Transport: &http.Transport{DialContext: listener.dial, DisableKeepAlives: true}}
	t.Cleanup(func() {
		w.Close()
		_ = server.Close()
	})
	return r
}

// Run lets every command run for ever, but for true.
func (r *rig) Run(_ world.Agent, task Task, exit func(int)) func() {
	if task.Argv[len(task.Argv)-1] != "true" {
		return func() {}
	}
	return r.world.After(120*time.Millisecond, func() { exit(0) }).Stop
}

func (r *rig) Busy(string) bool { return r.busy }

func (r *rig) addAgent(agent world.Agent) {
	r.t.Helper()
	r.world.Do(func() {
		if err := r.AddAgent(agent); err != nil {
			r.t.Fatal(err)
		}
	})
}

type response struct {
	status int // 0 if none came
	header http.Header
	body   string
	events *subscription
}

func (r *rig) request(method, path string, header map[string]string, body string) response {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://master"+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	for name, value := range header {
		request.Header[name] = []string{value}
	}
	got, err := r.client.Do(request)
	if err != nil {
		return response{}
	}
	if got.Header.Get(streamHeader) != "" {
		s := &subscription{body: got.Body}
		go s.read()
		return response{status: got.StatusCode, header: got.Header, events: s}
	}
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return response{status: got.StatusCode, header: got.Header, body: string(text)}
}

type arrival struct {
	at     time.Time
	record string
}

type subscription struct {
	body io.ReadCloser

	mu      sync.Mutex
	arrived []arrival
	end     error // io.EOF after the final chunk
}

func (s *subscription) read() {
	reader := bufio.NewReader(s.body)
	for {
		var length int
		_, err := reader.Peek(1)
		if err == nil {
			_, err = fmt.Fscanf(reader, "%d\n", &length)
		}
		record := make([]byte, length)
		if err == nil {
			_, err = io.ReadFull(reader, record)
		}
		s.mu.Lock()
		if s.end = err; err == nil {
			s.arrived = append(s.arrived, arrival{time.Now(), string(record)})
		}
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// next takes the oldest record that has arrived.
func (s *subscription) next() (a arrival, ok bool) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.arrived) == 0 {
		return arrival{}, false
	}
	a, s.arrived = s.arrived[0], s.arrived[1:]
	return a, true
}

func (s *subscription) ended() error {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end
}

func (s *subscription) close() {
	_ = s.body.Close()
	synctest.Wait()
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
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
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
