package config

import (
	"cmp"
	"crypto/tls"
	"path/filepath"
	"slices"

	"github.com/hpcpool/hpcpool/internal/config/credential"
)

func (l *loading) buildListener() {
	s, o := &l.site, l.outcomes
	tokenFile, err := filepath.Abs(cmp.Or(s.TokenFile, filepath.Join(s.StateDir, "token")))
	if err != nil {
		l.fail(o["token-file"].from, "%v: give a full path", err)
	}
	if s.TokenFile = tokenFile; !o.given("token-file") {
		o.derive("token-file", tokenFile)
	}

	if s.listenCert == "" {
		if s.listenKey != "" {
			l.require(o, origin{}, "listen-cert", "the certificate that goes with listen-key")
		}
		return
	}
	certificate, err := credential.LoadServerCertificate(s.listenCert, s.listenKey)
	if err != nil {
		l.failToRead(o["listen-cert"].from, err)
		return
	}
	l.fix("listen-cert", string(slices.Concat(certificate.Certificate...)))
	s.ListenTLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}
