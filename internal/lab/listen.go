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

// listen opens all of the addresses or none.
func listen(addresses ...string) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, address := range addresses {
		listener, err := listenOnLoopback(cmp.Or(address, "127.0.0.1:0"))
		if err != nil {
			closeAll(listeners)
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("the lab listens on loopback only: give an address like 127.0.0.1:5050, not %q", address)
	}
	if net.ParseIP(host) == nil {
		host = "127.0.0.1" // whatever a resolver would make of localhost
	}
	return new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}

func (l *Lab) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // tests provoke failed handshakes on purpose
	}
	serving := make(chan struct{})
	server.BaseContext = func(net.Listener) context.Context {
		close(serving) // from here on, closing the server frees its port
		return context.Background()
	}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	<-serving
	l.world.Do(func() { l.servers = append(l.servers, server) })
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
	listeners, err := listen("")
	if err != nil {
		return "", err
	}
	url = "http://" + listeners[0].Addr().String()
	leader := l.MesosURL
	if redirect == RedirectLoop {
		leader = url
	}
	if redirect != RedirectWithScheme {
		leader = strings.TrimPrefix(leader, "http:")
	}
	l.serve(listeners[0], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := strings.TrimPrefix(r.URL.EscapedPath(), "/master"); path != "/health" {
			w.Header().Set("Location", leader+"/master"+path)
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
	}))
	return url, nil
}
