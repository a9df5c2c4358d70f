//go:build linux

package kube

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// proxy stands on loopback between a controller and the API server. It records requests, and spoils those that it is told to.
type proxy struct {
	kubeconfig string
	forward    http.Handler

	mu       sync.Mutex
	requests []string
	// nextCreate handles the next request that creates a pod.
	nextCreate http.HandlerFunc
	// open ends when the requests under way are to be broken off.
	open     context.Context
	breakOff context.CancelFunc
	// gate, if set, holds up the requests that held picks.
	gate chan struct{}
	held func(*http.Request) bool
	// expired makes watches ask for a version that the server has forgotten, until the next list.
	expired bool
}

func (r *rig) newProxy() *proxy {
	r.Helper()
	target, err := url.Parse(testkube.Server)
	r.must(err)
	certificate, err := tls.LoadX509KeyPair(testkube.CertFile, testkube.KeyFile)
	r.must(err)
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{kubeconfig: filepath.Join(r.dir, "kubeconfig-"+rand.Text()), forward: &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) }, Transport: r.cluster.Client.Transport, FlushInterval: -1, ErrorLog: quiet,
		// With the server away, the client gets no answer.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	p.open, p.breakOff = context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(p)
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, true, quiet
	server.StartTLS()
	r.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	testkube.WriteKubeconfig(r, p.kubeconfig, server.URL, r.token)
	return p
}

func (r *rig) bypassProxy() {
	r.Helper()
	direct := filepath.Join(r.dir, "kubeconfig")
	testkube.WriteKubeconfig(r, direct, testkube.Server, r.token)
	r.set("--kubeconfig", direct)
}

func isWatch(request *http.Request) bool { return request.URL.Query().Has("watch") }

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	handler, gate := p.forward, chan struct{}(nil)

	p.mu.Lock()
	verb := request.Method
	switch query := request.URL.Query(); {
	case isWatch(request):
		verb = "WATCH"
		defer context.AfterFunc(p.open, cancel)()
		if p.expired {
			query.Set("resourceVersion", "1")
			request.URL.RawQuery = query.Encode()
		}
	case request.URL.Path == nodesPath:
		p.expired = false
	case verb == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") && p.nextCreate != nil:
		handler, p.nextCreate = p.nextCreate, nil
	}
	p.requests = append(p.requests, verb+" "+request.URL.Path)
	if p.gate != nil && p.held(request) {
		gate = p.gate
	}
	p.mu.Unlock()

	if gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
			panic(http.ErrAbortHandler)
		}
	}
	handler.ServeHTTP(w, request.WithContext(ctx))
}

// seen returns the requests so far, each as "VERB /path", that contain all of the parts.
func (p *proxy) seen(parts ...string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(request string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) })
	})
}

// writes returns the requests that could change something.
func (p *proxy) writes() []string {
	return slices.DeleteFunc(p.seen(), func(request string) bool {
		return strings.HasPrefix(request, "GET ") || strings.HasPrefix(request, "WATCH ")
	})
}

func (p *proxy) onNextCreate(handler http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nextCreate = handler
}

// expireWatches breaks off the watches, and has the server refuse to resume them.
func (p *proxy) expireWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.breakOff()
	p.open, p.breakOff = context.WithCancel(context.Background())
	p.expired = true
}

// hold leaves new requests of a kind without an answer until they are released.
func (p *proxy) hold(which func(*http.Request) bool) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gate := make(chan struct{})
	p.gate, p.held = gate, which
	return func() { close(gate) }
}
