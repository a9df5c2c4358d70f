package config

import (
	"crypto/x509"

	"github.com/hpcpool/hpcpool/internal/config/credential"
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
	if path == "" {
		return nil
	}
	roots, err := credential.LoadAuthorities(path)
	if err != nil {
		s.FailToRead(name, err)
		return nil
	}
	s.fixed[name] = fixedValue{roots: roots}
	return roots
}
