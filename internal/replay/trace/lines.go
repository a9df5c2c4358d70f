package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const (
	maxLineLength = 1 << 20
	maxBytes      = 1 << 30
	// sniffLength is enough to tell an encoding.
	sniffLength = 512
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
	{"\xff\xfe\x00\x00", "the text is UTF-32: save it as UTF-8"},
	{"\x00\x00\xfe\xff", "the text is UTF-32: save it as UTF-8"},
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

func openLines(input io.Reader) (*lines, error) {
	buffered, start := sniff(input)
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		buffered, start = sniff(unzipped)
	}
	for _, other := range otherFormats {
		if bytes.HasPrefix(start, []byte(other.magic)) {
			return nil, errors.New(other.advice)
		}
	}
	var text io.Reader = &bounded{buffered, maxBytes}
	if order := textfile.UTF16Order(start); order != nil {
		endianness := unicode.LittleEndian
		if order == binary.BigEndian {
			endianness = unicode.BigEndian
		}
		text = unicode.UTF16(endianness, unicode.IgnoreBOM).NewDecoder().Reader(text)
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 64<<10), maxLineLength)
	scanner.Split(splitAtAnyLineEnd)
	return &lines{scanner: scanner}, nil
}

// sniff returns the first bytes, and a reader that still has them and any error.
func sniff(input io.Reader) (io.Reader, []byte) {
	var start bytes.Buffer
	if _, err := io.CopyN(&start, input, sniffLength); err != nil {
		input = failing{err}
	}
	return io.MultiReader(bytes.NewReader(start.Bytes()), input), start.Bytes()
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// bounded fails where io.LimitReader would pretend that the input ends.
type bounded struct {
	io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return n, errTooLong
	}
	return n, err
}

func splitAtAnyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (l *lines) next() bool {
	if l.again {
		l.again = false
		return true
	}
	for l.err == nil && l.scanner.Scan() {
		l.number++
		// Files that were joined have byte order marks, and Ctrl-Z, in the middle too.
		l.text = strings.Trim(l.scanner.Text(), "\uFEFF\x1a")
		if strings.Count(l.text, "\x00") > max(1, len(l.text)/4) {
			l.err = fmt.Errorf("line %d is binary, or in another encoding than the lines before it: save the file as UTF-8 text", l.number)
		} else if strings.TrimSpace(l.text) != "" {
			return true
		}
	}
	switch err := l.scanner.Err(); {
	case err == nil:
	case errors.Is(err, bufio.ErrTooLong):
		l.err = fmt.Errorf("line %d is longer than the limit of %d MiB: check that it is the right file", l.number+1, maxLineLength>>20)
	case errors.Is(err, errTooLong):
		l.err = err
	default:
		l.err = damaged(err)
	}
	return false
}

func damaged(cause error) error {
	return fmt.Errorf("it cannot be read to its end (%w): check that the file is whole", cause)
}
