package config

import (
	"errors"
	"io/fs"
)

// scope is what became of the settings of the site or of one pool, and takes their faults.
// Its methods name a setting as its flag does.
type scope struct {
	*findings
	outcomes outcomes
	// from is where a pool starts in the file, if it is one of several there.
	from origin
}

// Given reports whether a setting is written anywhere.
func (s scope) Given(name string) bool { return s.outcomes.given(name) }

// Sound reports whether a setting's value could be read.
func (s scope) Sound(name string) bool { return s.outcomes.sound(name) }

// Derive records, for check-config, a default that follows from other settings.
func (s scope) Derive(name string, shown ...string) { s.outcomes.derive(name, shown...) }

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
		return s.outcomes[name].from
	}
	return s.from
}

// failToRead adds a mend to the system's errors, which have none.
func (f *findings) failToRead(at origin, err error) {
	var failure *fs.PathError
	switch {
	case !errors.As(err, &failure):
		f.fail(at, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		f.fail(at, "%s does not exist: check the path", failure.Path)
	default:
		f.fail(at, "%s cannot be read (%v): check the path, and that this account may read it", failure.Path, failure.Err)
	}
}
