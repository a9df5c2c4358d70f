package trace

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineLength = 1 << 20
	maxBytes      = 1 << 30
	lineEndMend   = "save it as UTF-8, with LF or CRLF line ends"
)

var errTooLong = fmt.Errorf("it is longer than the limit of %d GiB, unzipped: replay a shorter period", maxBytes>>30)

// otherFormats are files that people may take for traces, by their first bytes.
var otherFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "it is a workbook or a zip archive: save the sheet as CSV, or unpack it"},
	{"\xd0\xcf\x11\xe0", "it is a workbook: save the sheet as CSV"},
	{"BZh9", "it is compressed with bzip2: unpack it, or use gzip"},
	{"\xfd7zXZ", "it is compressed with xz: unpack it, or use gzip"},
	{"\x28\xb5\x2f\xfd", "it is compressed with zstd: unpack it, or use gzip"},
	{"\x1f\x8b", "it is gzipped twice: unpack it once"},
}

// lines streams the lines that are not blank. Bytes that are not UTF-8 pass
// through, since the fields that matter are ASCII in every code page.
type lines struct {
	scanner *bufio.Scanner
	text    string
	number  int
	err     error
	// again makes next give the present line once more.
	again bool
}

func openLines(input io.Reader, limit int64) (*lines, error) {
	buffered := bufio.NewReader(input)
	if startsWith(buffered, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		buffered = bufio.NewReader(unzipped)
	}
	for _, other := range otherFormats {
		if startsWith(buffered, other.magic) {
			return nil, errors.New(other.advice)
		}
	}
	// This fails where io.LimitReader would pretend that the input ends.
	bounded := http.MaxBytesReader(nil, io.NopCloser(buffered), limit)
	scanner := bufio.NewScanner(transform.NewReader(bounded, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), maxLineLength)
	return &lines{scanner: scanner}, nil
}

func startsWith(input *bufio.Reader, magic string) bool {
	start, _ := input.Peek(len(magic)) // The next read meets the error again.
	return string(start) == magic
}

func (l *lines) next() bool {
	if l.again {
		l.again = false
		return true
	}
	for l.err == nil && l.scanner.Scan() {
		l.number++
		// Files that were joined have byte order marks, and Ctrl-Z, in the middle too.
		l.text = strings.Trim(l.scanner.Text(), "\uFEFF\x1a\r")
		switch {
		case strings.Contains(l.text, "\x00"):
			l.err = fmt.Errorf("line %d holds a NUL byte, so the file is binary, mixes encodings, or is UTF-16 without a byte order mark: save it as UTF-8", l.number)
		case strings.Contains(l.text, "\r"):
			l.err = fmt.Errorf("line %d ends with CR alone: %s", l.number, lineEndMend)
		case strings.TrimSpace(l.text) != "":
			return true
		}
	}
	switch err := l.scanner.Err(); {
	case err == nil:
	case errors.Is(err, bufio.ErrTooLong):
		l.err = fmt.Errorf("line %d is longer than the limit of %d MiB: if it is the right file, %s", l.number+1, maxLineLength>>20, lineEndMend)
	case errors.As(err, new(*http.MaxBytesError)):
		l.err = errTooLong
	default:
		l.err = damaged(err)
	}
	return false
}

func damaged(cause error) error {
	return fmt.Errorf("it cannot be read to its end (%w): check that the file is whole", cause)
}
