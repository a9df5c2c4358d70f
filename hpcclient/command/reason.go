package command

import (
	"bytes"
	"strings"
	"unicode"
)

// reasonLength is in bytes.
const reasonLength = 400

// reasonIn turns standard error into the end of a message. Of a long text it keeps both
// ends, since some programs give the cause first, and a traceback gives it last.
func reasonIn(stderr []byte) string {
	const half = reasonLength / 2
	if stderr = bytes.TrimSpace(stderr); len(stderr) > reasonLength {
		return ": " + oneLine(stderr[:half]) + " ... " + oneLine(stderr[len(stderr)-half:])
	}
	if text := oneLine(stderr); text != "" {
		return ": " + text
	}
	return ""
}

func oneLine(text []byte) string {
	isGap := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(text), "?"), isGap), " ")
}
