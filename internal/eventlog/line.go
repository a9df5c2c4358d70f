package eventlog

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Version is the format of the lines written. Adding a field, a kind of event
// or a reason keeps it; changing what a field means does not.
const Version = 1

// Summarized is the kind of the periodic line about a pool.
const Summarized grow.EventKind = "summary"

// Level tells routine from trouble.
type Level string

// The levels.
const (
	Info Level = "info"
	Warn Level = "warn"
)

// Outside text is cut to these many bytes.
const (
	longestName   = 512
	longestDetail = 2000
)

// Line is one line of the heartbeat log. Its JSON is a stored format.
type Line struct {
	Version int              `json:"v"`
	Time    Time             `json:"time"`
	Level   Level            `json:"level,omitempty"`
	Event   grow.EventKind   `json:"event"`
	Reason  heartbeat.Reason `json:"reason,omitempty"`
	Pool    string           `json:"pool,omitempty"`
	Node    string           `json:"node,omitempty"`
	Host    string           `json:"host,omitempty"`
	TaskID  string           `json:"task_id,omitempty"`
	Cores   int              `json:"cores,omitempty"`
	Lease   string           `json:"lease,omitempty"`
	From    heartbeat.State  `json:"from,omitempty"`
	To      heartbeat.State  `json:"to,omitempty"`
	Action  string           `json:"action,omitempty"`
	Count   int              `json:"count,omitempty"`
	Detail  string           `json:"detail,omitempty"`
	Output  string           `json:"output,omitempty"`
	// FrameworkID and Summary go with [Summarized].
	FrameworkID string   `json:"framework_id,omitempty"`
	Summary     *Summary `json:"summary,omitempty"`
	Message     string   `json:"message,omitempty"`
	HistoryFields
}

// HistoryFields belong to the kinds of line that only the history has.
type HistoryFields struct {
	Since    Time             `json:"since,omitzero"`
	Activity heartbeat.Reason `json:"activity,omitempty"`
	// Pools is nil in a sample that repeats the last.
	Pools []PoolSample `json:"pools,omitzero"`
	Usage *Usage       `json:"usage,omitempty"`
}

// Time is written in UTC with three decimals, so that times sort as text.
type Time struct{ time.Time }

const longestTime = len(`"2006-01-02T15:04:05.000Z"`)

func stamp(t time.Time) Time { return Time{t.UTC().Truncate(time.Millisecond)} }

// MarshalJSON implements [encoding/json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) { return t.appendJSON(make([]byte, 0, longestTime)), nil }

// appendJSON adds the decimals itself, since only the standard layouts are quick to write.
func (t Time) appendJSON(out []byte) []byte {
	out = t.UTC().AppendFormat(append(out, '"'), time.RFC3339)
	ms := t.Nanosecond() / 1e6
	return append(out[:len(out)-len("Z")], '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10), 'Z', '"')
}

// LineOf is the line that tells of an event. An event without a time happens now.
func LineOf(event grow.Event) Line {
	line := fieldsOf(event)
	line.Message = line.sentence()
	return line
}

func fieldsOf(event grow.Event) Line {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	return Line{
		Version: Version, Time: stamp(event.Time), Level: levelOf(event), Event: event.Kind, Reason: event.Reason,
		Pool: cut(event.Pool, longestName), Node: cut(event.Node, longestName),
		Host: cut(event.Host, longestName), TaskID: cut(event.TaskID, longestName),
		Cores: event.Cores, Lease: cut(event.Lease, longestName), From: event.From, To: event.To, Action: event.Action, Count: event.Count,
		Detail: cut(event.Detail, longestDetail), Output: cut(event.Output, 2*grow.LongestOutput),
	}
}

// IsDeathWhileBusy reports whether the line tells of a node that died under a job.
func (l Line) IsDeathWhileBusy() bool {
	return l.Event == grow.Noticed && l.Reason == grow.ReasonDiedBusy
}

// cut keeps both ends of a long text, since an error's cause comes last.
func cut(text string, limit int) string {
	if len(text) > limit {
		const gap = " [...] "
		keep := (limit - len(gap)) / 2
		return strings.ToValidUTF8(text[:keep]+gap+text[len(text)-keep:], "")
	}
	if utf8.ValidString(text) {
		// This is many times quicker than to find nothing to replace.
		return text
	}
	return strings.ToValidUTF8(text, "?")
}
