package units

import (
	"fmt"
	"regexp"

	dockerunits "github.com/docker/go-units"
)

// Sizes are binary, as Mesos counts them.
const (
	KB int64 = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

const sizeForms = "write it like 512MB or 64GB"

// sizeForm keeps out the exponents that go-units would take, and its petabytes.
var sizeForm = regexp.MustCompile(`^[\d.]+[bikmgt]*$`)

// ParseSize returns the bytes in "512m", "64GB", "1.5 GiB" and the like. Every
// spelling is binary: 1GB is 1024MB.
func ParseSize(text string) (int64, error) {
	symbols, err := inSymbols(text, sizeForms, "write #MB or #GB")
	if err != nil {
		return 0, err
	}
	bytes, err := dockerunits.RAMInBytes(symbols)
	switch {
	case err != nil || !sizeForm.MatchString(symbols):
		return 0, fmt.Errorf("%q is not a size in B, KB, MB, GB or TB: %s", text, sizeForms)
	case bytes < 0 || bytes > 1<<62: // go-units lets it overflow.
		return 0, fmt.Errorf("%q is too large: check its unit", text)
	}
	return bytes, nil
}

// FormatSize writes a size in the largest unit that keeps it exact.
func FormatSize(bytes int64) string {
	if bytes == 0 {
		return "0"
	}
	symbols := []string{"B", "KB", "MB", "GB", "TB"}
	for len(symbols) > 1 && bytes%KB == 0 {
		bytes, symbols = bytes/KB, symbols[1:]
	}
	return fmt.Sprint(bytes, symbols[0])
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
