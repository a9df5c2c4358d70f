package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
)

// listen opens a loopback address, or with "" a free port, until the lab is closed.
func (l *Lab) listen(address string) (net.Listener, error) {
	address = cmp.Or(address, "127.0.0.1:0")
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("the lab listens on loopback only: give an address like 127.0.0.1:5050, not %q", address)
	}
	if net.ParseIP(host) == nil {
		host = "127.0.0.1" // whatever a resolver would make of localhost
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
	if err == nil {
		l.closeWithLab(listener)
	}
	return listener, err
}

func (l *Lab) closeWithLab(c io.Closer) { l.world.Do(func() { l.closers = append(l.closers, c) }) }

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (l *Lab) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // tests provoke failed handshakes on purpose
	}
	l.closeWithLab(server)
	go func() { _ = server.Serve(listener) }() // it ends only by Close
}

// Redirect is how a standby master points to the leader.
type Redirect int

// The forms of a redirect.
const (
	RedirectWithoutScheme Redirect = iota // //host:port/master/..., as recorded
	RedirectWithScheme
	RedirectLoop // to the standby itself
)

// Standby starts a master that is not the leader, and returns its URL.
func (l *Lab) Standby(redirect Redirect) (url string, err error) {
	listener, err := l.listen("")
	if err != nil {
		return "", err
	}
	url = "http://" + listener.Addr().String()
	leader := l.MesosURL
	if redirect == RedirectLoop {
		leader = url
	}
	if redirect != RedirectWithScheme {
		leader = strings.TrimPrefix(leader, "http:")
	}
	l.serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := strings.TrimPrefix(r.URL.EscapedPath(), "/master"); path != "/health" {
			w.Header().Set("Location", leader+"/master"+path)
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
	}))
	return url, nil
}
