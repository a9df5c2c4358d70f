package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	maxCount = 1_000_000_000
	// maxDuration leaves the policy room to add and double times.
	maxDuration = 520 * units.Week
	// shortestTime is the least for a time that paces work, or ends it.
	shortestTime = 10 * time.Millisecond
	none         = "none"
)

// textKind is a kind whose values are shown as they are.
func textKind(label string, parse func(string) (string, error)) kind[string] {
	return kind[string]{label: label, parse: parse, show: func(text string) string { return text }}
}

var (
	word      = textKind("name", parseQuoted)
	localFile = localPath("file")
	yesOrNo   = kind[bool]{label: "bool", parse: parseBool, show: strconv.FormatBool}
	secret    = kind[string]{
		label: "secret",
		parse: func(text string) (string, error) { return text, nil },
		show:  func(string) string { return hidden },
	}
)

func localPath(label string) kind[string] {
	path := textKind(label, parseQuoted)
	path.local = true
	return path
}

// cleanPath drops unseen marks, and the quotes of Explorer's "Copy as path", and of cmd's set.
func cleanPath(text string) string {
	text = strings.Trim(plain.Visible(text), `"“”`)
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1]
	}
	return text
}

func parseQuoted(text string) (string, error) { return parseWord(cleanPath(text)) }

func parseWord(text string) (string, error) {
	text = plain.Visible(text)
	switch {
	case text == "":
		return "", errors.New("the value is empty: give one, or leave the setting out")
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("the value holds a line break or another control character: write it on one line")
	case strings.IndexAny(text, "“”‘’„") == 0:
		return "", errors.New("the value is in typographic quotes: remove them, or use straight ones")
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(plain.Visible(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false: write one of those", text)
}

func oneOf(choices ...string) kind[string] {
	return textKind(strings.Join(choices, "|"), func(text string) (string, error) {
		if choice := strings.ToLower(plain.Visible(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not a choice: write %s", text, strings.Join(choices, " or "))
	})
}

// between refuses the values of a kind that are out of range.
func between[T cmp.Ordered](least, most T, k kind[T]) kind[T] {
	parse := k.parse
	k.parse = func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && value < least {
			err = fmt.Errorf("%s is too small: give %s or more", text, k.show(least))
		} else if err == nil && value > most {
			err = fmt.Errorf("%s is too large: give %s or less", text, k.show(most))
		}
		return value, err
	}
	return k
}

func number(least int) kind[int] {
	return between(least, maxCount, kind[int]{label: "number", show: strconv.Itoa, parse: func(text string) (int, error) {
		n, err := strconv.Atoi(plain.Visible(text))
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("%q is not a whole number: write digits only, such as 12", text)
		}
		return n, nil
	}})
}

func meansNone(text string) bool {
	return slices.Contains([]string{none, "unlimited"}, strings.ToLower(plain.Visible(text)))
}

// limit is a number, or none.
func limit(least int) kind[int] {
	return kind[int]{
		label: "limit",
		parse: func(text string) (int, error) {
			if meansNone(text) {
				return grow.Unlimited, nil
			}
			n, err := number(least).parse(text)
			if err != nil {
				return 0, fmt.Errorf(`%w, or "none" for no limit`, err)
			}
			return n, nil
		},
		show: func(n int) string {
			if n == grow.Unlimited {
				return none
			}
			return strconv.Itoa(n)
		},
	}
}

func duration(least time.Duration) kind[time.Duration] { return durationBetween(least, maxDuration) }

func durationBetween(least, most time.Duration) kind[time.Duration] {
	return between(least, most, kind[time.Duration]{label: "duration", show: units.FormatDuration, parse: units.ParseDuration})
}

// durationOrNone is zero for none.
var durationOrNone = kind[time.Duration]{
	label: "duration",
	parse: func(text string) (time.Duration, error) {
		if meansNone(text) {
			return 0, nil
		}
		return duration(0).parse(text)
	},
	show: func(d time.Duration) string {
		if d == 0 {
			return none
		}
		return units.FormatDuration(d)
	},
}

func size(least int64) kind[int64] {
	const most = math.MaxInt32 * units.MB / units.TB * units.TB // Its megabytes fit any int.
	return between(least, most, kind[int64]{label: "size", show: units.FormatSize, parse: units.ParseSize})
}
