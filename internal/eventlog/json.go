package eventlog

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rs/zerolog"
)

// AppendJSON adds the line as the log and the history hold it, with its line end.
func (l Line) AppendJSON(out []byte) []byte {
	buffer := bytes.NewBuffer(out)
	logger := zerolog.New(buffer)
	var scratch [longestTime]byte
	event := logger.Log().Int("v", l.Version).RawJSON("time", l.Time.appendJSON(scratch[:0]))
	text := func(key, value string) {
		if value != "" {
			event.Str(key, value)
		}
	}
	number := func(key string, value int) {
		if value != 0 {
			event.Int(key, value)
		}
	}
	text("level", string(l.Level))
	event.Str("event", string(l.Event))
	text("reason", string(l.Reason))
	text("pool", l.Pool)
	text("node", l.Node)
	text("host", l.Host)
	text("task_id", l.TaskID)
	number("cores", l.Cores)
	text("lease", l.Lease)
	text("from", string(l.From))
	text("to", string(l.To))
	text("action", l.Action)
	number("count", l.Count)
	text("detail", l.Detail)
	text("output", l.Output)
	text("framework_id", l.FrameworkID)
	if l.Summary != nil {
		event.Interface("summary", l.Summary)
	}
	text("message", l.Message)
	if !l.Since.IsZero() {
		event.RawJSON("since", l.Since.appendJSON(scratch[:0]))
	}
	text("activity", string(l.Activity))
	if l.Pools != nil {
		event.Interface("pools", l.Pools)
	}
	if l.Usage != nil {
		event.Interface("usage", l.Usage)
	}
	event.Send()
	return append(buffer.Bytes()[:len(out)], ASCII(buffer.Bytes()[len(out):])...)
}

// ASCII escapes the other characters of a JSON text. The result is safe on a
// terminal, and survives tools that assume a Windows code page.
func ASCII(json []byte) []byte {
	const del = 0x7f
	if !slices.ContainsFunc(json, func(b byte) bool { return b >= del }) {
		return json
	}
	var out []byte
	for _, r := range string(json) {
		if r < del {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
