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

// kind is a type of value: how it is read, and how it is shown.
type kind[T any] struct {
	// label names the argument in help.
	label string
	parse func(text string) (T, error)
	// show must give equal values the same text, and hide any secret.
	show func(value T) string
}

// checked refuses the values that check does.
func (k kind[T]) checked(check func(T) error) kind[T] {
	return kind[T]{label: k.label, show: k.show, parse: func(text string) (T, error) {
		value, err := k.parse(text)
		if err != nil {
			return value, err
		}
		return value, check(value)
	}}
}

// textKind is a kind whose values are shown as they are.
func textKind[T ~string](label string, parse func(string) (T, error)) kind[T] {
	return kind[T]{label: label, parse: parse, show: func(text T) string { return string(text) }}
}

var yesOrNo = kind[bool]{label: "bool", parse: parseBool, show: strconv.FormatBool}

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

// orNone lets the word "none" stand for a value. hint ends the kind's errors.
func orNone[T comparable](label string, k kind[T], noLimit T, hint string) kind[T] {
	return orWords(label, k, noLimit, hint, none, "unlimited")
}

// orWords reads each of the words as the value that is shown as none.
func orWords[T comparable](label string, k kind[T], noLimit T, hint string, words ...string) kind[T] {
	parse := func(text string) (T, error) {
		if slices.Contains(words, strings.ToLower(plain.Visible(text))) {
			return noLimit, nil
		}
		value, err := k.parse(text)
		if err != nil {
			err = fmt.Errorf("%w%s", err, hint)
		}
		return value, err
	}
	return kind[T]{label: label, parse: parse, show: func(value T) string {
		if value == noLimit {
			return none
		}
		return k.show(value)
	}}
}

func limit(least int) kind[int] {
	return orNone("limit", number(least), grow.Unlimited, `, or "none" for no limit`)
}

func duration(least time.Duration) kind[time.Duration] { return durationBetween(least, maxDuration) }

func durationBetween(least, most time.Duration) kind[time.Duration] {
	return between(least, most, kind[time.Duration]{label: "duration", show: units.FormatDuration, parse: units.ParseDuration})
}

var durationOrNone = orNone("duration", duration(0), 0, "")

// durationOrOff takes no "unlimited", which would mean the opposite of its "none".
var durationOrOff = orWords("duration", duration(0), 0, "", none)

// ParseDurationOrNone reads a time as --keep-warm does. None is 0.
func ParseDurationOrNone(text string) (time.Duration, error) { return durationOrOff.parse(text) }

func size(least int64) kind[int64] {
	const most = math.MaxInt32 * units.MB / units.TB * units.TB // Its megabytes fit any int.
	return between(least, most, kind[int64]{label: "size", show: units.FormatSize, parse: units.ParseSize})
}
