package config

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
)

// headAccess are the settings that go into the head's client without saying which
// cluster it serves, so that a reload can apply them by replacing the client.
var headAccess = []string{
	"client-cert", "client-cert-password-file", "client-cert-password", "ssl-thumbprint", "head-pin", "head-ca",
	"head-timeout", "head-tls-max", "head-token-file", "head-user", "head-allow-http", "scontrol", "partition",
}

func isHeadAccess(name string) bool { return slices.Contains(headAccess, name) }

// NeedsRestart names, as their flags do, the settings that differ in next and
// that a reload cannot apply.
func (s *Settings) NeedsRestart(next *Settings) []string {
	return slices.DeleteFunc(s.differences(next), isHeadAccess)
}

// NeedsNewHead reports whether next.Head has to replace s.Head. Otherwise the
// old client is the better one, for what it has learnt of the head.
func (s *Settings) NeedsNewHead(next *Settings) bool {
	return slices.ContainsFunc(s.differences(next), isHeadAccess)
}

// differences counts a certificate or secret as different if its content is.
func (s *Settings) differences(next *Settings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.fixed)), func(name string) bool {
		a, b := s.fixed[name], next.fixed[name]
		return a.digest == b.digest && a.roots.Equal(b.roots)
	})
}

// fixedValue lets two loads be compared without keeping more copies of their secrets.
type fixedValue struct {
	digest [sha256.Size]byte
	roots  *x509.CertPool
}

// fix notes a setting's value, for a reload to compare.
func (l *loading) fix(name string, value ...string) {
	l.site.fixed[name] = fixedValue{digest: sha256.Sum256(fmt.Appendf(nil, "%q", value))}
}

// noteFixed runs before defaults are derived, so that one change is named once.
func (l *loading) noteFixed() {
	l.site.fixed = map[string]fixedValue{}
	for _, s := range l.site.table() {
		if !s.reloadable {
			l.fix(s.name, l.outcomes[s.name].shown...)
		}
	}
	for _, name := range clusterSettings {
		l.fix(name, l.defaults.outcomes[name].shown...)
	}
}
