// Package textfile turns a file as people save it into UTF-8 with LF line ends.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"
)

const (
	byteOrderMark = "\uFEFF"
	// ctrlZ ends files that were written with "copy con" or joined with "copy".
	ctrlZ = "\x1a"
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

	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: name a file in it", path)
	}
	if info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	// Pipes and devices state no size.
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge(path, limit)
	}
	return raw, nil
}

func tooLarge(path string, limit int64) error {
	size := fmt.Sprintf("%d bytes", limit)
	switch {
	case limit >= 1<<20 && limit%(1<<20) == 0:
		size = fmt.Sprintf("%d MiB", limit>>20)
	case limit >= 1<<10 && limit%(1<<10) == 0:
		size = fmt.Sprintf("%d KiB", limit>>10)
	}
	return fmt.Errorf("%s is larger than the limit of %s: check that it is the right file", path, size)
}

// Decode accepts UTF-8 and UTF-16, with or without a byte order mark, with any
// line ends and a trailing Ctrl-Z. It does not guess at legacy code pages. Its
// errors quote no content, which may be secret.
func Decode(raw []byte) ([]byte, error) {
	if bytes.HasPrefix(raw, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(raw, []byte("\x00\x00\xfe\xff")) {
		return nil, errors.New("the text is UTF-32: save the file as UTF-8")
	}
	text := raw
	if order := UTF16Order(raw); order != nil {
		var err error
		if text, err = fromUTF16(raw, order); err != nil {
			return nil, err
		}
	}
	text = bytes.TrimLeft(text, byteOrderMark)
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	if body, found := bytes.CutSuffix(bytes.TrimRight(text, "\n"), []byte(ctrlZ)); found {
		text = bytes.TrimRight(body, ctrlZ)
	}

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d holds a NUL byte, so the file is binary or mixes encodings: save it as UTF-8 text", number)
		}
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8, and may be in a legacy (ANSI) code page: save the file as UTF-8", number)
		}
	}
	return text, nil
}
