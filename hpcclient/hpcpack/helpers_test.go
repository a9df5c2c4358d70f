package hpcpack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/internal/security/trust"
)

const (
	demandCall  = "POST auto-scale/grow-decision"
	idleCall    = "POST auto-scale/check-nodes-idle"
	exactCall   = "POST nodes/status/getExact"
	listAllCall = "GET nodes/status"
	drainCall   = "POST nodes/takeOffline"
	groupsCall  = "GET node-groups"
	createCall  = "POST node-groups"
)

// clusterCert is self-signed and has no SAN, like a real cluster's.
var clusterCert = issue("HPC Pack 2016 Communication", nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue makes a certificate that is followed by its signer's chain.
func issue(name string, signer *tls.Certificate, edits ...func(*x509.Certificate)) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, edit := range edits {
		edit(template)
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey))
	return tls.Certificate{
		Certificate: append([][]byte{der}, signer.Certificate...),
		PrivateKey:  key,
		Leaf:        must(x509.ParseCertificate(der)),
	}
}

func pinOf(certificate tls.Certificate) []string { return []string{trust.Thumbprint(certificate.Leaf)} }

func poolOf(certificate tls.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(certificate.Leaf)
	return pool
}

// routes maps calls, such as "GET node-groups", to their handlers.
type routes map[string]http.HandlerFunc

type received struct{ Call, Body string }

// fakeHead records what it is sent. Calls that it has no handler for get 404.
type fakeHead struct {
	url string

	mu       sync.Mutex
	routes   routes
	received []received
}

func (h *fakeHead) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	name := r.Method + " " + strings.TrimPrefix(r.RequestURI, "/HpcManager/api/")

	h.mu.Lock()
	h.received = append(h.received, received{name, string(body)})
	handler := h.routes[name]
	h.mu.Unlock()

	switch {
	case r.Method == http.MethodPost && r.Header.Get("Content-Length") == "":
		w.WriteHeader(http.StatusLengthRequired)
	case r.Header.Get("Accept") != "application/json":
		w.WriteHeader(http.StatusNotAcceptable)
	case len(body) > 0 && r.Header.Get("Content-Type") != "application/json":
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case handler == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		handler(w, r)
	}
}

func (h *fakeHead) set(name string, handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.routes[name] = handler
}

// take returns what was received since the last take.
func (h *fakeHead) take() []received {
	h.mu.Lock()
	defer h.mu.Unlock()
	taken := h.received
	h.received = nil
	return taken
}

func (h *fakeHead) takeCalls() []string {
	var calls []string
	for _, r := range h.take() {
		calls = append(calls, r.Call)
	}
	return calls
}

func startHead(t *testing.T, handlers routes, edits ...func(*httptest.Server)) *fakeHead {
	t.Helper()
	head := &fakeHead{routes: handlers}
	server := httptest.NewUnstartedServer(head)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{clusterCert}, ClientAuth: tls.RequireAnyClientCert}
	for _, edit := range edits {
		edit(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	head.url = server.URL
	return head
}

func presenting(certificate tls.Certificate) func(*httptest.Server) {
	return func(s *httptest.Server) { s.TLS.Certificates = []tls.Certificate{certificate} }
}

// deadHead refuses connections. Its port is the near end of a connection that
// the test holds, so no other listener can be given it.
func deadHead(t *testing.T) *fakeHead {
	t.Helper()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	held := must(new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String()))
	t.Cleanup(func() { _ = held.Close() })
	return &fakeHead{url: "https://" + held.LocalAddr().String()}
}

func configFor(heads ...*fakeHead) Config {
	config := Config{Terms: trust.Terms{Certificate: clusterCert, Pins: pinOf(clusterCert)}}
	for _, head := range heads {
		config.URLs = append(config.URLs, head.url)
	}
	return config
}

func clientFor(heads ...*fakeHead) *Client { return must(New(configFor(heads...))) }

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func ok(body string) http.HandlerFunc { return answer(http.StatusOK, body) }

// hang must not return, which would send an empty 200 that a closing client may still read.
func hang(w http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	hangUp(w, r)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// inTurn uses each handler once, and the last from then on.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handler(w, r)
	}
}

func record(name, state, health string) string {
	return fmt.Sprintf(`{"Name":%q,"NodeState":%q,"NodeHealth":%q}`, name, state, health)
}

func list(records ...string) http.HandlerFunc { return ok("[" + strings.Join(records, ",") + "]") }

// namesIn reads a request body of either shape.
func namesIn(body []byte) []string {
	var selection nodeSelection
	if json.Unmarshal(body, &selection) != nil {
		return must(unmarshal[[]string](body))
	}
	return selection.NodeNames
}

// forEachName answers with one record for each name in the request.
func forEachName(format string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var records []string
		for _, name := range namesIn(must(io.ReadAll(r.Body))) {
			records = append(records, fmt.Sprintf(format, name))
		}
		list(records...)(w, r)
	}
}

var (
	allOnline = forEachName(`{"Name":%q,"NodeState":"Online","NodeHealth":"OK"}`)
	allIdle   = forEachName(`{"NodeName":%q}`)
)

func manyNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("COMPUTE-%07d", i)
	}
	return names
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantSuccess(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Fatalf("got error %v, want one with %q", err, parts)
	}
}
