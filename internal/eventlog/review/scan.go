package review

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// longestLine is well above any line that the controller writes.
const longestLine = 64 << 10

// Entry is a line that was read.
type Entry struct {
	eventlog.Line
	// JSON has the fields of later releases too. It is good until the next entry.
	JSON []byte
}

// A flaw is why a line is skipped.
type flaw int

const (
	sound flaw = iota
	damaged
	tooLong
	newer
	torn
	flawKinds
)

var flawWords = [flawKinds]string{
	damaged: "damaged",
	tooLong: fmt.Sprintf("longer than the limit of %d KiB", longestLine>>10),
	newer:   fmt.Sprintf("in a format newer than version %d, which needs a later hpcpool", eventlog.Version),
	torn:    "cut off by the end of the file",
}

// A scanner reads one file, in memory that does not depend on its size.
type scanner struct {
	name string
	// number is that of the present line, and entries counts the sound ones.
	number, entries int
	skipped         [flawKinds]struct{ count, first int }
	// damage says what is wrong with the first damaged line.
	damage string
}

// errCutShort is a compressed file that is damaged. The lines before the damage were read.
var errCutShort = errors.New("the compressed data is damaged, so the rest is skipped")

func (s *scanner) scan(file io.Reader, each func(Entry) error) error {
	text, compressed, err := decoded(file)
	if err != nil {
		return err
	}
	lines := bufio.NewReaderSize(text, longestLine)
	for err == nil {
		var raw []byte
		overlong := false
		for raw, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull); raw, err = lines.ReadSlice('\n') {
			overlong = true
		}
		s.number++
		if raw = trimmed(raw); len(raw) == 0 && !overlong {
			continue
		}
		line, found := parse(raw)
		switch {
		case overlong:
			s.skip(tooLong)
		case found == damaged && err != nil && raw[0] == '{' && !bytes.ContainsRune(raw, '\r'):
			s.skip(torn)
		case found != sound:
			if found == damaged && s.damage == "" {
				s.damage = fmt.Sprintf("line %d %s", s.number, diagnose(raw))
			}
			s.skip(found)
		default:
			s.entries++
			if err := each(Entry{line, raw}); err != nil {
				return err
			}
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case compressed:
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	return err
}

func (s *scanner) skip(why flaw) {
	if s.skipped[why].count++; s.skipped[why].count == 1 {
		s.skipped[why].first = s.number
	}
}

// reportSkipped reports the lines skipped since it was last called.
func (s *scanner) reportSkipped(warn func(string)) {
	for why, lines := range s.skipped {
		if lines.count == 1 {
			warn(fmt.Sprintf("%s: skipped line %d: it is %s", s.name, lines.first, flawWords[why]))
		} else if lines.count > 1 {
			warn(fmt.Sprintf("%s: skipped %d lines, the first at line %d: they are %s", s.name, lines.count, lines.first, flawWords[why]))
		}
	}
	clear(s.skipped[:])
}

func parse(raw []byte) (eventlog.Line, flaw) {
	var line eventlog.Line
	if json.Unmarshal(raw, &line) != nil {
		// A later format may give any other field another type.
		var head struct {
			Version int `json:"v"`
		}
		if json.Unmarshal(raw, &head) == nil && head.Version > eventlog.Version {
			return line, newer
		}
		return line, damaged
	}
	switch {
	case line.Version > eventlog.Version:
		return line, newer
	case line.Version < 1 || line.Time.IsZero() || line.Event == "", isBrokenSum(line):
		return line, damaged
	}
	return line, sound
}

// isBrokenSum keeps a stored sum that has lost its figures or its period from passing in silence.
func isBrokenSum(line eventlog.Line) bool {
	isSum := line.Event == eventlog.Used || line.Usage != nil
	return isSum && (line.Usage == nil || line.Usage.Nodes.Held < 0 || line.Since.IsZero() || line.Since.After(line.Time.Time))
}

// diagnose says why parse found a line damaged.
func diagnose(raw []byte) string {
	err := json.Unmarshal(raw, new(eventlog.Line))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("has a value of the wrong type for %q", wrong.Field)
	}
	switch {
	case raw[0] == '[':
		return "begins a JSON array, not one object a line: jq -c '.[]' converts it"
	case bytes.Contains(raw, []byte("}\r{")):
		return "is several that end with CR alone: save the file with LF or CRLF"
	case raw[0] != '{' || !json.Valid(raw):
		return "is not one whole JSON object"
	case err != nil:
		return "has a time that is not like 2026-03-01T03:12:00.000Z"
	}
	return `lacks "v", "time" or "event"`
}

// decoded goes by the content, since a copy may have any name.
func decoded(file io.Reader) (text io.Reader, compressed bool, err error) {
	in := bufio.NewReader(file)
	// An error comes again with the first read.
	head, _ := in.Peek(4)
	if compressed = bytes.HasPrefix(head, []byte("\x1f\x8b")); compressed {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, true, fmt.Errorf("%w: %w", errCutShort, err)
		}
		in = bufio.NewReader(unzipped)
		head, _ = in.Peek(4)
	}
	if string(head) == "PK\x03\x04" {
		return nil, compressed, errors.New("it is a zip archive: unpack it, and name the files in it")
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), compressed, nil
}

// trimmed drops what editors and joined files leave around a line. NULs come
// from a power cut, or from UTF-16 without a byte order mark, as PowerShell appends it.
func trimmed(raw []byte) []byte {
	if bytes.IndexByte(raw, 0) >= 0 {
		raw = bytes.ReplaceAll(raw, []byte{0}, nil)
	}
	return bytes.Trim(raw, " \t\r\n\ufeff\u00a0\x1a")
}
