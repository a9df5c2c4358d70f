package eventlog

import (
	"slices"
	"time"
	"unique"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Unknown is the state of a span in which another controller may have been the active one, or that has been forgotten.
const Unknown heartbeat.State = "unknown"

// Span lasts until the next one begins.
type Span struct {
	Since time.Time `json:"since"`
	Look
}

// Look is how a node stood. Only a running node is Idle.
type Look struct {
	State  heartbeat.State  `json:"state"`
	Reason heartbeat.Reason `json:"reason,omitempty"`
	Idle   bool             `json:"idle,omitempty"`
	// Unknown means that nobody saw what the node did.
	Unknown bool `json:"unknown,omitempty"`
}

// keptSpan takes a quarter of a Span's memory.
type keptSpan struct {
	sinceMilli int64
	look       unique.Handle[Look]
}

func (s Span) kept() keptSpan { return keptSpan{s.Since.UnixMilli(), unique.Make(s.Look)} }
func (k keptSpan) span() Span { return Span{time.UnixMilli(k.sinceMilli).UTC(), k.look.Value()} }

// spansEach shares a fixed amount of memory among the hosts.
func spansEach(hosts int) int { return min(max(1_600_000/max(hosts, 1), 16), 400) }

// Spans needs [History.KeepSpans]. It gives those that last past a time, with those of the host's earlier lives.
func (l *Life) Spans(after time.Time) (spans []Span) {
	for i, kept := range l.spans {
		if i+1 == len(l.spans) || l.spans[i+1].span().Since.After(after) {
			spans = append(spans, kept.span())
		}
	}
	return spans
}

// ShownState is that of the last span.
func (l *Life) ShownState() heartbeat.State {
	if l.elsewhere && IsHeld(l.State) {
		return Unknown
	}
	return l.State
}

// lastSpan is zero if there is none.
func (l *Life) lastSpan() Span {
	if len(l.spans) == 0 {
		return Span{}
	}
	return l.spans[len(l.spans)-1].span()
}

func (l *Life) look() Look {
	if l.ShownState() == Unknown {
		return Look{State: Unknown, Reason: grow.ReasonDeposed, Unknown: true}
	}
	return Look{l.State, l.reason, l.Stint.Use == Idle && l.State == heartbeat.Running, l.Stint.Use == Unobserved}
}

func (l Look) isLike(other Look) bool {
	return l.State == other.State && l.Idle == other.Idle && l.Unknown == other.Unknown
}

func (l *Life) addSpan(next Span, most int) {
	if last := l.lastSpan(); last.State == next.State && last.Since.Equal(next.Since) {
		// As when a node joins, and its activity is the next line.
		l.spans = l.spans[:len(l.spans)-1]
	}
	if next.isLike(l.lastSpan().Look) {
		return
	}
	if len(l.spans) >= most {
		l.spans = slices.Delete(l.spans, 1, len(l.spans)-most+2)
		l.spans[0].look = unique.Make(Look{State: Unknown, Unknown: true})
	}
	l.spans = append(l.spans, next.kept())
}
