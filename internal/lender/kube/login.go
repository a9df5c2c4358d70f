package kube

import (
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// login sends each request with the credentials that were set last. A watch keeps those that it began with.
type login struct {
	transport atomic.Pointer[http.RoundTripper]
}

// set changes nothing if it fails.
func (l *login) set(access *rest.Config) error {
	access = rest.CopyConfig(access)
	access.UserAgent = "hpcpool"
	if access.Proxy == nil {
		// This is the default. Naming it keeps the library from sharing a connection that has shown the old certificate.
		access.Proxy = http.ProxyFromEnvironment
	}
	transport, err := rest.TransportFor(access)
	if err == nil {
		l.transport.Store(&transport)
	}
	return err
}

func (l *login) RoundTrip(request *http.Request) (*http.Response, error) {
	return (*l.transport.Load()).RoundTrip(request)
}
