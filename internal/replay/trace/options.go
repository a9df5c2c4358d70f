package trace

import (
	"errors"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Separator is a flag's value: what stands between a table's fields.
type Separator string

// spaces stands for any run of white space.
const spaces Separator = " "

var separatorNames = map[string]Separator{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "pipe": "|", "space": spaces}

// Set reads the flag's argument.
func (s *Separator) Set(text string) error {
	if *s = separatorNames[strings.ToLower(text)]; *s == "" {
		*s = Separator(text)
	}
	if *s == "" || strings.ContainsAny(string(*s), "\"\r\n") {
		return errors.New("write comma, semicolon, tab, pipe, space or the characters themselves")
	}
	return nil
}

// DateOrder is a flag's value: "dmy", "mdy" or "ymd".
type DateOrder string

// Set reads the flag's argument.
func (o *DateOrder) Set(text string) error {
	if *o = DateOrder(strings.ToLower(text)); *o != "dmy" && *o != "mdy" && *o != "ymd" {
		return errors.New("write dmy, mdy or ymd")
	}
	return nil
}

// Decimal is a flag's value: "point" or "comma".
type Decimal string

// Set reads the flag's argument.
func (d *Decimal) Set(text string) error {
	switch strings.ToLower(text) {
	case "point", ".":
		*d = "point"
	case "comma", ",":
		*d = "comma"
	default:
		return errors.New("write point or comma")
	}
	return nil
}

// Unit is a flag's value: what a plain number counts.
type Unit time.Duration

// unitNamed returns 0 unless the word is a unit from milliseconds to days.
func unitNamed(word string) Unit {
	if word == "" || word[0] < 'a' {
		return 0
	}
	unit, err := units.ParseDuration("1" + word)
	if err != nil || unit < time.Millisecond || unit > units.Day || strings.ContainsAny(word, "0123456789") {
		return 0
	}
	return Unit(unit)
}

// Set reads the flag's argument.
func (u *Unit) Set(text string) error {
	if *u = unitNamed(strings.ToLower(text)); *u == 0 {
		return errors.New("write ms, s, m, h or d")
	}
	return nil
}
