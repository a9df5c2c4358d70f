package config

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
)

// NeedsRestart names, as their flags do, the settings that differ in next and
// that a reload cannot apply. A certificate or secret differs if its content does.
func (s *Settings) NeedsRestart(next *Settings) []string {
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

// fix notes a setting's value, for NeedsRestart.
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
