package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

func isHeadAccess(name string) bool {
	return slices.ContainsFunc(allSettings(), func(r Row) bool { return r.Name == name && r.headAccess })
}

func isReloadable(name string) bool {
	return slices.ContainsFunc(allSettings(), func(r Row) bool { return r.Name == name && (r.Reloadable || r.headAccess) })
}

// NeedsRestart names, as their flags do, the settings that differ in next and
// that a reload cannot apply.
func (s *Settings) NeedsRestart(next *Settings) []string {
	return slices.DeleteFunc(s.differences(next), isReloadable)
}

// NeedsNewHead reports whether next.Head has to replace s.Head. Otherwise the
// old client is the better one, for what it has learnt of the head.
func (s *Settings) NeedsNewHead(next *Settings) bool {
	return slices.ContainsFunc(s.differences(next), isHeadAccess)
}

// differences counts a certificate or secret as different if its content is.
func (s *Settings) differences(next *Settings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.fixed)), func(name string) bool { return s.fixed[name] == next.fixed[name] })
}

// digest lets two loads be compared without keeping more copies of their secrets.
type digest [sha256.Size]byte

// Fix notes a setting's value, for a reload to compare. One of a head type that differs
// makes the reload replace the head's client.
func (s *Site) Fix(name string, value ...string) {
	s.fixed[name] = sha256.Sum256(fmt.Appendf(nil, "%q", value))
}

// noteFixed runs before defaults are derived, so that one change is named once.
func (s *Site) noteFixed() {
	s.fixed = map[string]digest{}
	for _, row := range s.table() {
		if !row.Reloadable {
			s.Fix(row.Name, s.entries[row.Name].shown...)
		}
	}
	for _, row := range s.Defaults.table() {
		if row.Cluster {
			s.Fix(row.Name, s.Defaults.entries[row.Name].shown...)
		}
	}
}
