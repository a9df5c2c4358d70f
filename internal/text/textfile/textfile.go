// Package textfile turns a file as people save it into UTF-8 with LF line ends.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	byteOrderMark = "\uFEFF"
	// ctrlZ ends files that were written with "copy con" or joined with "copy".
	ctrlZ = "\x1a"
	// damage is what decoding makes of broken UTF-16, and of a line end that cmd.exe's ">>" added to it.
	damage = "\uFFFD\u0A0D"
)

// Read returns the text of a file of at most limit bytes, cleaned as by [Decode].
// Its errors name the file.
func Read(path string, limit int64) ([]byte, error) {
	raw, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadRaw is [Read] without the decoding, for a file that may be binary.
func ReadRaw(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: name a file in it", path)
	}
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s: check that it is the right file", path, units.FormatSize(limit))
	}
	return raw, err
}

// Decode accepts UTF-8, and UTF-16 with a byte order mark, with any line ends
// and a trailing Ctrl-Z. Its errors quote no content, which may be secret.
func Decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimLeft(text, byteOrderMark)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	if body, found := bytes.CutSuffix(bytes.TrimRight(text, "\n"), []byte(ctrlZ)); found {
		text = bytes.TrimRight(body, ctrlZ)
	}

	number, wasUTF8 := 0, utf8.Valid(raw)
	for line := range bytes.Lines(text) {
		number++
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d holds a NUL byte, so the file is binary, mixes encodings, or is UTF-16 without a byte order mark: save it as UTF-8", number)
		}
		if !wasUTF8 && bytes.ContainsAny(line, damage) {
			return nil, fmt.Errorf("line %d is not UTF-8, so the file is in a legacy (ANSI) code page, is cut off or mixes encodings: save it as UTF-8", number)
		}
	}
	return text, nil
}
