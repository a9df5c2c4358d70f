package hpcpack

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

var errUntrusted = errors.New("the server is not trusted")

// tlsConfig suits http.sys, which asks for the client certificate only after it
// has seen the request. Go can answer that by TLS 1.2 renegotiation alone.
func tlsConfig(config Config) (*tls.Config, error) {
	pin := slices.Clone(config.Pin)
	maxVersion := cmp.Or(config.MaxTLSVersion, tls.VersionTLS12)
	switch {
	case len(pin) == 0 && config.Authorities == nil:
		return nil, errors.New("the head node cannot be verified: give its certificate's thumbprint or its authority")
	case len(pin) != 0 && len(pin) != sha1.Size && len(pin) != sha256.Size:
		return nil, fmt.Errorf("the pin has %d bytes: give a SHA-1 (20) or SHA-256 (32) hash", len(pin))
	case maxVersion != tls.VersionTLS12 && maxVersion != tls.VersionTLS13:
		return nil, fmt.Errorf("the highest TLS version cannot be %s: give 1.2 or 1.3", tls.VersionName(maxVersion))
	}
	return &tls.Config{
		MinVersion:    tls.VersionTLS12,
		MaxVersion:    maxVersion,
		Renegotiation: tls.RenegotiateFreelyAsClient,
		NextProtos:    []string{"http/1.1"},
		// With Certificates, none is sent unless the server lists its issuer.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &config.Certificate, nil
		},
		// Go's own check fails any certificate without a SAN, so ours replaces it.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			return verify(state.PeerCertificates, pin, config.Authorities)
		},
	}, nil
}

// verify is given at least one certificate, the server's own first.
func verify(sent []*x509.Certificate, pin []byte, authorities *x509.CertPool) error {
	leaf := sent[0]
	if len(pin) > 0 && !isPinned(sent, pin) {
		return fmt.Errorf("%w: it presented %s with thumbprint %X, but %X is pinned; if the head node's own certificate store shows that thumbprint, pin it instead",
			errUntrusted, web.Excerpt(leaf.Subject.String()), fingerprint(leaf, len(pin)), pin)
	}
	if authorities == nil {
		return nil
	}
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
	for _, certificate := range sent[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("%w: its certificate, with thumbprint %X and issuer %s, fails the check against the given authorities (%w); give the authority that issued it, or renew it if it has expired",
			errUntrusted, fingerprint(leaf, sha1.Size), web.Excerpt(leaf.Issuer.String()), err)
	}
	return nil
}

// isPinned demands a signature of any certificate but the first, because anyone
// can send a copy of one. The signer need not be marked as an authority: HPC
// Pack's self-signed certificate is not, and may sign others.
func isPinned(sent []*x509.Certificate, pin []byte) bool {
	leaf := sent[0]
	i := slices.IndexFunc(sent, func(c *x509.Certificate) bool { return bytes.Equal(fingerprint(c, len(pin)), pin) })
	return i == 0 || (i > 0 && sent[i].CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) == nil)
}

func fingerprint(certificate *x509.Certificate, size int) []byte {
	if size == sha1.Size {
		sum := sha1.Sum(certificate.Raw)
		return sum[:]
	}
	sum := sha256.Sum256(certificate.Raw)
	return sum[:]
}
