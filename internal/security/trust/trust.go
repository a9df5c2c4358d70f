// Package trust has the one way in which hpcpool, as a client, verifies a server and
// proves itself by TLS.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
)

// Terms say how a server is known. If there are both pins and authorities, both must
// hold. With neither, the system's authorities count.
type Terms struct {
	// Pins are SHA-1 or SHA-256 fingerprints in upper-case hex. One must be that of the
	// server's certificate or of its signer. A pin holds whatever the names and dates.
	Pins []string
	// Authorities are roots to which the server's certificate must chain.
	Authorities []*x509.Certificate
	// AnyName spares a certificate that is not pinned the check of its name.
	AnyName bool
	// Certificate is shown to a server that asks for one. It may be zero.
	Certificate tls.Certificate
}

// Config returns a new configuration, which the caller may add to.
func (t Terms) Config() *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS12, CipherSuites: cipherSuites(), RootCAs: Pool(t.Authorities),
		// With Certificates, none is sent unless the server lists its issuer.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &t.Certificate, nil },
	}
	if len(t.Pins) > 0 || t.AnyName {
		// Go's own check fails any certificate without a SAN, so ours replaces it.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return t.verify(state.PeerCertificates) }
	}
	return config
}

// cipherSuites adds RSA key exchange to Go's own, since a default Mesos has nothing
// else that Go speaks. Go offers these last, whatever the order here.
func cipherSuites() []uint16 {
	suites := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		suites = append(suites, suite.ID)
	}
	return suites
}

// Pool is nil for no certificates, which stands for the system's.
func Pool(certificates []*x509.Certificate) *x509.CertPool {
	if len(certificates) == 0 {
		return nil
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// IsAlert reports whether the server ended the handshake with an alert that has
// these words. It goes by them because crypto/tls does not export what it receives.
func IsAlert(err error, words string) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Error(), words)
}
