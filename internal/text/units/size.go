package units

import (
	"errors"
	"fmt"
	"strings"
)

// Sizes are binary, as Mesos counts them.
const (
	KB int64 = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

const sizeForms = "write it like 512MB or 64GB"

// ParseSize returns the bytes in "512m", "64GB", "1.5 GiB" and the like. Every
// spelling is binary: 1GB is 1024MB.
func ParseSize(text string) (int64, error) {
	text = tidy(text)
	parts := term.FindStringSubmatch(text)
	switch {
	case text == "":
		return 0, errors.New("the size is empty: " + sizeForms)
	case len(text) > maxLength:
		return 0, errors.New("the text is too long for a size: " + sizeForms)
	case isZero(text):
		return 0, nil
	case text[0] == '-':
		return 0, fmt.Errorf("%q is negative: %s", text, sizeForms)
	case decimalComma.MatchString(text):
		return 0, fmt.Errorf("%q is ambiguous, since a comma may mark decimals or thousands: use a point, as in 1.5GB, or leave the comma out", text)
	case parts == nil || parts[0] != text:
		return 0, fmt.Errorf("%q is not a size: %s", text, sizeForms)
	}
	number, word := parts[1], parts[2]
	unit := sizeUnit(word)
	switch {
	case word == "":
		return 0, fmt.Errorf("%q is ambiguous, since it has no unit: write %sMB or %[2]sGB", text, number)
	case unit == 0:
		return 0, fmt.Errorf("%q has the unknown unit %q: use B, KB, MB, GB or TB", text, word)
	}
	bytes := scale(number, unit)
	if !bytes.IsInt64() {
		return 0, fmt.Errorf("%q is too large: check its unit", text)
	}
	return bytes.Int64(), nil
}

func sizeUnit(word string) int64 {
	switch strings.ToLower(word) {
	case "b", "byte", "bytes":
		return 1
	case "k", "kb", "ki", "kib":
		return KB
	case "m", "mb", "mi", "mib":
		return MB
	case "g", "gb", "gi", "gib":
		return GB
	case "t", "tb", "ti", "tib":
		return TB
	}
	return 0
}

// FormatSize writes a size in the largest unit that keeps it exact.
func FormatSize(bytes int64) string {
	if bytes == 0 {
		return "0"
	}
	for _, word := range []string{"TB", "GB", "MB", "KB"} {
		if unit := sizeUnit(word); bytes%unit == 0 {
			return fmt.Sprintf("%d%s", bytes/unit, word)
		}
	}
	return fmt.Sprintf("%dB", bytes)
}

// Size is a flag's value, in bytes: flags.Var((*units.Size)(&memory), ...).
type Size int64

// Set reads the flag's argument.
func (s *Size) Set(text string) error {
	value, err := ParseSize(text)
	if err == nil {
		*s = Size(value)
	}
	return err
}

func (s Size) String() string { return FormatSize(int64(s)) }

// Type names the argument in help.
func (Size) Type() string { return "size" }
