package config

import (
	"cmp"
	"crypto/tls"
	"path/filepath"
	"strconv"

	"github.com/hpcpool/hpcpool/internal/config/credential"
)

// TokenFiles lists those that the controller keeps. One that does not listen has none, and nor has a dry run.
func (s *Settings) TokenFiles() []string {
	switch {
	case s.Listen == "" || s.Policy.DryRun:
		return nil
	case s.ReadTokenFile == "":
		return []string{s.TokenFile}
	}
	return []string{s.TokenFile, s.ReadTokenFile}
}

func (s *Site) placeTokens() {
	if s.TokenFile = s.absolute("token-file", cmp.Or(s.TokenFile, filepath.Join(s.StateDir, "token"))); !s.Given("token-file") {
		s.Derive("token-file", s.TokenFile)
	}
	if s.ReadTokenFile == "" {
		return
	}
	if s.ReadTokenFile = s.absolute("read-token-file", s.ReadTokenFile); s.ReadTokenFile == s.TokenFile {
		s.Fail("read-token-file", "this is the file of the token that can change things: name another")
	}
}

func (s *Site) absolute(name, path string) string {
	full, err := filepath.Abs(path)
	if err != nil {
		s.Fail(name, "%v: give a full path", err)
	}
	return full
}

func (s *Site) buildListener() {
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
	if s.Listen != "" {
		s.TrackCertificate("listen-certificate", "listen-cert", certificate.Leaf)
	}
	s.ListenTLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}
