package kube

import (
	"crypto/tls"
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/hpcpool/hpcpool/internal/config/credential"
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

// trackCredentials also finds what is wrong in their files, some of which the library reads only as it connects.
func (s *site) trackCredentials(access *rest.Config) {
	loaded := rest.CopyConfig(access)
	err := rest.LoadTLSFiles(loaded)
	if err == nil {
		_, err = rest.TLSConfigFor(loaded)
	}
	if err != nil {
		s.Fail("kubeconfig", "its certificates cannot be used: %v", err)
	}
	if pair, err := tls.X509KeyPair(loaded.CertData, loaded.KeyData); err == nil {
		s.TrackCertificate("kube-client-certificate", "kubeconfig", pair.Leaf)
	}
	if roots, err := credential.ParseAuthorities(loaded.CAData); err == nil {
		s.TrackAuthorities("kube-ca", "kubeconfig", roots)
	}
	const renew = "unless the kubelet or a timer is about to renew it, put a new one in the kubeconfig, and run 'hpcpool reload'"
	s.TrackToken("kube-token", renew, access.BearerTokenFile, access.BearerToken)
}
