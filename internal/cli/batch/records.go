package batch

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// This file holds what Console.JSON prints. The names are a promise to scripts.

func record[T any](value T) []byte {
	line, _ := json.Marshal(value) // These types cannot fail.
	return append(eventlog.ASCII(line), '\n')
}

func outputRecord(from source, on stream, line []byte) []byte {
	output := struct {
		Type string `json:"type"`
		source
		Stream stream  `json:"stream"`
		Text   *string `json:"text,omitempty"`
		Base64 []byte  `json:"base64,omitempty"`
	}{Type: "output", source: from, Stream: on}
	if utf8.Valid(line) {
		output.Text = new(string(line))
	} else {
		output.Base64 = line
	}
	return record(output)
}

// ended records the final fate of an independent rank.
func (c *Console) ended(rank int, host string, succeeded bool, detail string) {
	if c.JSON {
		c.queue(message{stdout, record(struct {
			Type string `json:"type"`
			source
			Succeeded bool   `json:"succeeded"`
			Message   string `json:"message"`
		}{"ended", source{&rank, host}, succeeded, detail})})
	}
}

func (c *Console) summarize(result Result) {
	if !c.JSON {
		return
	}
	summary := struct {
		Type string `json:"type"`
		Result
		Message string `json:"message,omitempty"`
	}{Type: "summary", Result: result}
	if result.Err != nil {
		summary.Message = result.Err.Error()
	}
	c.queue(message{stdout, record(summary)})
}
