package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"
)

// utf16Order returns nil unless raw looks like UTF-16. Without a byte order
// mark, ASCII characters give it away: each has a zero byte on the same side.
func utf16Order(raw []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	// A stray NUL in UTF-8 must not turn the file into ideographs.
	if units := len(raw) / 2; max(zeros[0], zeros[1]) <= units/3 {
		return nil
	}
	if zeros[0] > zeros[1] {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// fromUTF16 refuses damaged text, which library decoders would silently patch
// with replacement characters.
func fromUTF16(raw []byte, order binary.ByteOrder) ([]byte, error) {
	damaged := errors.New("the text looks like UTF-16, but is cut off or mixes encodings: save the file as UTF-8")
	if len(raw)%2 == 1 {
		var found bool
		if raw, found = bytes.CutSuffix(raw, []byte(ctrlZ)); !found {
			return nil, damaged
		}
	}
	text := make([]byte, 0, len(raw)/2)
	for ; len(raw) > 0; raw = raw[2:] {
		r := rune(order.Uint16(raw))
		if utf16.IsSurrogate(r) {
			if raw = raw[2:]; len(raw) == 0 {
				return nil, damaged
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(raw))); r == utf8.RuneError {
				return nil, damaged
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}
