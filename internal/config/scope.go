package config

import "slices"

// scope is what became of the settings of the site, a pool or a window, and takes their faults.
// Its methods name a setting as its flag does.
type scope struct {
	*findings
	entries layer
	// from is where a pool or a window starts in the file, if it is listed there.
	from origin
}

// Given reports whether a setting is written anywhere.
func (s scope) Given(name string) bool { return s.entries[name].from.rank != byDefault }

// Sound reports whether the settings' values could be read, so that checks which combine them can trust them.
func (s scope) Sound(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return s.entries[name].spoilt })
}

// Derive records, for check-config, a default that follows from other settings.
func (s scope) Derive(name string, shown ...string) {
	s.entries[name] = entry{from: origin{name: "--" + name}, shown: shown}
}

// show changes how a setting is shown, and keeps where it was written.
func (s scope) show(name string, shown ...string) {
	e := s.entries[name]
	e.shown = shown
	s.entries[name] = e
}

func (s scope) values(table []Row) []Value {
	var values []Value
	for _, row := range table {
		if e := s.entries[row.Name]; len(e.shown) > 0 {
			values = append(values, Value{Key: keyOf(row.Name), Texts: e.shown, IsList: row.Target.isList(), From: e.from.place()})
		}
	}
	return values
}

// Failed reports whether the load has met a fault so far.
func (s scope) Failed() bool { return len(s.errors) > 0 }

// Fail reports a fault, with its mend after a colon.
func (s scope) Fail(name, format string, args ...any) { s.fail(s.at(name), format, args...) }

// Warn reports what is legal but probably not meant.
func (s scope) Warn(name, format string, args ...any) { s.warn(s.at(name), format, args...) }

// FailToRead reports the error of the file that a setting names.
func (s scope) FailToRead(name string, err error) { s.failToRead(s.at(name), err) }

// Require reports a setting that is not given. what completes "give ...".
func (s scope) Require(name, what string) {
	switch {
	case s.Given(name):
	case s.from.rank == byFile:
		s.Fail(name, "%s is missing: give %s, in this pool or at the top level", keyOf(name), what)
	default:
		s.Fail(name, "it is missing: give %s, by this flag, %s or the key %s", what, Variable(name), keyOf(name))
	}
}

// at points to a setting, or to the pool if the setting is not written anywhere.
func (s scope) at(name string) origin {
	if s.Given(name) || s.from.rank == byDefault {
		return s.entries[name].from
	}
	return s.from
}
