package hpcpack

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/security/trust"
)

func TestServerVerification(t *testing.T) {
	asAuthority := func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }
	root := issue("root", nil, asAuthority)
	middle := issue("middle", &root, asAuthority)
	issued := issue("another name", &middle)
	expired := issue("expired", &root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	stranger := issue("stranger\x1b[2J", nil)
	sha256Pin := []string{trust.Fingerprint(clusterCert.Leaf)}

	// The impostor names the pinned certificate as its issuer, and sends it along.
	impostor := issue(clusterCert.Leaf.Subject.CommonName, nil)
	impostor.Certificate = append(impostor.Certificate, clusterCert.Leaf.Raw)

	only := func(c tls.Certificate) []*x509.Certificate { return []*x509.Certificate{c.Leaf} }
	withoutRoot := func(c tls.Certificate) tls.Certificate {
		c.Certificate = c.Certificate[:len(c.Certificate)-1]
		return c
	}
	// Our login is clusterCert, and we have no copy of this one unless it is given as an authority.
	signer := issue("not marked as an authority", nil)
	signed := withoutRoot(issue("head01", &signer))

	for name, test := range map[string]struct {
		server      tls.Certificate
		pin         []string
		authorities []*x509.Certificate
		wantError   []string
	}{
		"SHA-1 pin, no SAN":            {server: clusterCert, pin: pinOf(clusterCert)},
		"SHA-256 pin":                  {server: clusterCert, pin: sha256Pin},
		"pinned signer":                {server: issue("head01", &clusterCert), pin: pinOf(clusterCert)},
		"pinned though expired":        {server: expired, pin: pinOf(expired)},
		"self-signed as authority":     {server: clusterCert, authorities: only(clusterCert)},
		"chain, name unchecked":        {server: issued, authorities: only(root)},
		"pin and authority":            {server: issued, pin: pinOf(issued), authorities: only(root)},
		"unsent signer in the login":   {server: withoutRoot(issue("head01", &clusterCert)), pin: pinOf(clusterCert)},
		"unsent signer as authority":   {server: signed, pin: pinOf(signer), authorities: only(signer)},
		"unsent root two steps up":     {server: withoutRoot(issued), pin: pinOf(root), authorities: only(root)},
		"signer that nobody has":       {signed, pinOf(signer), nil, []string{"is pinned"}},
		"signer at hand, not pinned":   {signed, nil, only(signer), []string{"given authorities"}},
		"pin at hand that signed none": {signed, pinOf(clusterCert), nil, []string{"is pinned"}},
		"wrong pin":                    {stranger, pinOf(clusterCert), nil, []string{fmt.Sprintf("%X", sha1.Sum(stranger.Leaf.Raw)), "pin it", `CN=stranger\x1b[2J`}},
		"wrong SHA-256 pin":            {stranger, sha256Pin, nil, []string{fmt.Sprintf("%X", sha256.Sum256(stranger.Leaf.Raw))}},
		"pinned behind another leaf":   {impostor, pinOf(clusterCert), nil, []string{"not trusted"}},
		"wrong authority":              {impostor, nil, only(clusterCert), []string{"unknown authority"}},
		"expired under authority":      {expired, nil, only(root), []string{"has expired or is not yet valid"}},
		"only the pin holds":           {stranger, pinOf(stranger), only(root), []string{"given authorities"}},
		"only the authority holds":     {issued, pinOf(stranger), only(root), []string{"is pinned"}},
	} {
		t.Run(name, func(t *testing.T) {
			head := startHead(t, routes{demandCall: ok("{}")}, presenting(test.server))
			config := configFor(head)
			config.Pins, config.Authorities = test.pin, test.authorities
			_, err := must(New(config)).Demand(t.Context())
			if test.wantError == nil {
				wantSuccess(t, err)
				return
			}
			wantError(t, err, test.wantError...)
			wantEqual(t, head.take(), nil)
		})
	}
}

func TestChoosesTLS12AndHTTP1(t *testing.T) {
	head := startHead(t, routes{groupsCall: func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%q,%q]", tls.VersionName(r.TLS.Version), r.Proto)
	}}, func(s *httptest.Server) {
		s.EnableHTTP2 = true
		s.TLS.NextProtos = []string{"h2", "http/1.1"}
	})
	for maxVersion, want := range map[uint16]string{0: "TLS 1.2", tls.VersionTLS13: "TLS 1.3"} {
		config := configFor(head)
		config.MaxTLSVersion = maxVersion
		seen, err := must(New(config)).listGroups(t.Context())
		wantSuccess(t, err)
		wantEqual(t, seen, []string{want, "HTTP/1.1"})
	}
}

func TestSendsCertificateWhateverTheIssuerList(t *testing.T) {
	head := startHead(t, routes{groupsCall: func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%q]", r.TLS.PeerCertificates[0].Subject.CommonName)
	}}, func(s *httptest.Server) { s.TLS.ClientCAs = poolOf(issue("unrelated", nil)) })
	seen, err := clientFor(head).listGroups(t.Context())
	wantSuccess(t, err)
	wantEqual(t, seen, []string{clusterCert.Leaf.Subject.CommonName})
}

func TestRefusedClientCertificate(t *testing.T) {
	for name, head := range map[string]*fakeHead{
		"401": startHead(t, routes{demandCall: answer(http.StatusUnauthorized, "")}),
		"403": startHead(t, routes{demandCall: answer(http.StatusForbidden, "<h1>Forbidden</h1>")}),
		"alert": startHead(t, nil, func(s *httptest.Server) {
			s.TLS.ClientAuth, s.TLS.ClientCAs = tls.RequireAndVerifyClientCert, poolOf(issue("unrelated", nil))
		}),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := clientFor(head).Demand(t.Context())
			wantError(t, err, "refused the client certificate")
		})
	}
}
