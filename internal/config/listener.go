package config

import (
	"cmp"
	"crypto/tls"
	"path/filepath"
	"strconv"

	"github.com/hpcpool/hpcpool/internal/config/credential"
)

func (s *Site) buildListener() {
	tokenFile, err := filepath.Abs(cmp.Or(s.TokenFile, filepath.Join(s.StateDir, "token")))
	if err != nil {
		s.Fail("token-file", "%v: give a full path", err)
	}
	if s.TokenFile = tokenFile; !s.Given("token-file") {
		s.Derive("token-file", tokenFile)
	}

	s.Fix("the listener's use of TLS", strconv.FormatBool(s.listenCert != ""))
	if s.listenCert == "" {
		if s.listenKey != "" {
			s.Require("listen-cert", "the certificate that goes with listen-key")
		}
		return
	}
	certificate, err := credential.LoadServerCertificate(s.listenCert, s.listenKey)
	if err != nil {
		s.FailToRead("listen-cert", err)
		return
	}
	s.ListenTLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}
