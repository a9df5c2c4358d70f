package config

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/config/credential"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

// ReadSecret chooses between a secret's own variable and the file that the setting NAME-file names.
func (s *Site) ReadSecret(name, value, path string) (secret string, ok bool) {
	direct, file := s.entries[name].from, s.entries[name+"-file"].from
	switch {
	case direct.rank > file.rank:
		s.Fix(name, value)
		return value, true
	case path == "":
		return "", !s.Given(name + "-file")
	case direct.rank == file.rank:
		s.fail(direct, "%s is set too: unset one of them", file)
		return "", false
	}
	secret, err := credential.ReadSecret(path)
	if err != nil {
		s.failToRead(file, err)
	}
	s.Fix(name+"-file", secret)
	return secret, err == nil
}

// ReadAuthorities returns nil if there is no path, or the file has a fault.
func (s *Site) ReadAuthorities(name, path string) *x509.CertPool {
	return trust.Pool(s.readAuthorities(name, path))
}

func (s *Site) readAuthorities(name, path string) []*x509.Certificate {
	if path == "" {
		return nil
	}
	roots, err := credential.ReadAuthorities(path)
	if err != nil {
		s.FailToRead(name, err)
	}
	s.TrackAuthorities(name, name, roots)
	var fingerprints []string
	for _, root := range roots {
		fingerprints = append(fingerprints, trust.Fingerprint(root))
	}
	s.Fix(name, slices.Sorted(slices.Values(fingerprints))...)
	return roots
}

// Login is the settings of a certificate that hpcpool shows a server.
type Login struct {
	// Setting names the certificate's file, and starts the names of its password's settings.
	Setting                      string
	file, password, passwordFile string
}

// Rows takes the help of the certificate's own row, and the row that follows them.
func (l *Login) Rows(help, before string) []Row {
	return []Row{
		{Name: l.Setting, Before: before, Target: File(&l.file), Reloadable: true,
			Help: help},
		{Name: l.Setting + "-password-file", Before: before, Target: File(&l.passwordFile), Reloadable: true,
			Help: "file that holds the PFX file's password"},
		{Name: l.Setting + "-password", Before: before, Target: Secret(&l.password), Reloadable: true,
			Help: "the PFX file's password itself"},
	}
}

// ReadTrust reads the files of a login and of the setting SERVER-ca, and leaves out what has a fault.
func (s *Site) ReadTrust(server, ca string, pins []string, login Login) trust.Terms {
	return trust.Terms{Certificate: s.readLogin(login), Authorities: s.readAuthorities(server+"-ca", ca), Pins: pins}
}

func (s *Site) readLogin(login Login) tls.Certificate {
	name := login.Setting
	password, ok := s.ReadSecret(name+"-password", login.password, login.passwordFile)
	if !ok || login.file == "" {
		return tls.Certificate{}
	}
	certificate, err := credential.LoadCertificate(login.file, password)
	if err != nil {
		s.FailToRead(name, err)
		return tls.Certificate{}
	}
	s.Fix(name, string(slices.Concat(certificate.Certificate...)))
	s.TrackCertificate(strings.TrimSuffix(name, "-cert")+"-certificate", name, certificate.Leaf)
	switch now, leaf := time.Now(), certificate.Leaf; {
	case now.After(leaf.NotAfter):
		s.Warn(name, "the certificate expired on %s, so the server may refuse it: renew it", leaf.NotAfter.Format(time.DateOnly))
	case now.Before(leaf.NotBefore):
		s.Warn(name, "the certificate is not valid until %s: check this machine's clock", leaf.NotBefore.Format(time.RFC3339))
	}
	return certificate
}

// Pins are fingerprints of certificates, with commas between them.
func Pins(field *[]string) Target {
	return listOf(field, textKind("hex", credential.ParsePin), atCommas)
}
