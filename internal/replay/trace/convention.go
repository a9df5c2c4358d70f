package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These are faults of one cell, and cost only its row.
var (
	errMissing    = errors.New("the value is missing")
	errUnreadable = errors.New("the value cannot be read")
)

// undecidedError is for a value that a later row may yet make clear.
type undecidedError struct{ error }

// convention is a way of writing, such as the order of a date's parts, that
// holds throughout a table. Each value rules out the choices that it does not fit.
type convention struct {
	flag string
	all  []string
	left []string
	// decidedBy is the flag or value that last ruled one out.
	decidedBy string
}

func newConvention(flag, given string, all ...string) convention {
	if given == "" {
		return convention{flag: flag, all: all, left: all}
	}
	return convention{flag, all, []string{given}, flag + " " + given}
}

// settle reads text in every way that is left, and returns the value if they agree.
func settle[T comparable](c *convention, text string, read func(choice string) (T, bool)) (T, error) {
	var none T
	var fitting []string
	var values []T
	for _, choice := range c.left {
		if value, ok := read(choice); ok {
			fitting, values = append(fitting, choice), append(values, value)
		}
	}
	if len(fitting) == 0 {
		if slices.ContainsFunc(c.all, func(choice string) bool { _, ok := read(choice); return ok }) {
			return none, fmt.Errorf("%s does not go with %s: write the whole file one way, and name that with %s", excerpt(text, 40), c.decidedBy, c.flag)
		}
		return none, errUnreadable
	}
	if len(fitting) < len(c.left) {
		c.left, c.decidedBy = fitting, "the earlier "+excerpt(text, 40)
	}
	if len(slices.Compact(values)) > 1 {
		return none, undecidedError{fmt.Errorf("%s can be read in more than one way, and no other row shows which: give %s %s",
			excerpt(text, 40), c.flag, strings.Join(fitting, " or "+c.flag+" "))}
	}
	return values[0], nil
}
