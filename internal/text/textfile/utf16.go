package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"
)

// narrowCRLF is no character, but a line end that cmd.exe's ">>" added to a UTF-16 file.
const narrowCRLF = 0x0A0D

// UTF16Order returns nil unless raw looks like UTF-16. Without a byte order
// mark, ASCII characters give it away: each has a zero byte on the same side.
func UTF16Order(raw []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	firstZero := bytes.IndexByte(raw, 0)
	// A whole line before the first zero is UTF-8, to which PowerShell's ">>"
	// may have added UTF-16.
	if firstZero < 0 || bytes.Contains(raw[:max(firstZero-1, 0)], []byte("\n")) {
		return nil
	}
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	var order binary.ByteOrder = binary.LittleEndian
	if zeros[0] > zeros[1] {
		order = binary.BigEndian
	}
	// A stray NUL in UTF-8 must not turn the file into ideographs.
	if max(zeros[0], zeros[1]) > len(raw)/6 || hasLineEnd(raw, order) {
		return order
	}
	return nil
}

func hasLineEnd(raw []byte, order binary.ByteOrder) bool {
	for ; len(raw) >= 2; raw = raw[2:] {
		if unit := order.Uint16(raw); unit == '\n' || unit == '\r' {
			return true
		}
	}
	return false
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
		if r == narrowCRLF {
			return nil, damaged
		}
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
