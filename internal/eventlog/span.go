package eventlog

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Unknown is the state of a span in which another controller may have been the active one, or that has been forgotten.
const Unknown heartbeat.State = "unknown"

// Span lasts until the next one begins. Only a running node's is Idle.
type Span struct {
	Since  time.Time        `json:"since"`
	State  heartbeat.State  `json:"state"`
	Reason heartbeat.Reason `json:"reason,omitempty"`
	Idle   bool             `json:"idle,omitempty"`
	// Unknown means that nobody saw what the node did.
	Unknown bool `json:"unknown,omitempty"`
}

// spansEach shares a fixed amount of memory among the hosts.
func spansEach(hosts int) int { return min(max(400_000/max(hosts, 1), 40), 400) }

// LastSpan is zero if there is none.
func (l *Life) LastSpan() Span {
	if len(l.Spans) == 0 {
		return Span{}
	}
	return l.Spans[len(l.Spans)-1]
}

func (l *Life) spanFrom(since time.Time) Span {
	if l.elsewhere && IsHeld(l.State) {
		return Span{Since: since, State: Unknown, Reason: grow.ReasonDeposed, Unknown: true}
	}
	return Span{since, l.State, l.reason, l.Stint.Use == Idle && l.State == heartbeat.Running, l.Stint.Use == Unobserved}
}

func (s Span) looksLike(other Span) bool {
	return s.State == other.State && s.Idle == other.Idle && s.Unknown == other.Unknown
}

func (l *Life) addSpan(next Span, most int) {
	if last := l.LastSpan(); last.State == next.State && last.Since.Equal(next.Since) {
		// As when a node joins, and its activity is the next line.
		l.Spans = l.Spans[:len(l.Spans)-1]
	}
	if next.looksLike(l.LastSpan()) {
		return
	}
	if len(l.Spans) >= most {
		l.Spans = slices.Delete(l.Spans, 1, len(l.Spans)-most+2)
		l.Spans[0] = Span{Since: l.Spans[0].Since, State: Unknown, Unknown: true}
	}
	l.Spans = append(l.Spans, next)
}
