package eventlog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Machine names the node that the line is about, or its host if it is no node.
func (l Line) Machine() string {
	if l.Count > 1 {
		return ""
	}
	return cmp.Or(l.Node, l.Host)
}

// What says in a word or two what happened.
func (l Line) What() string {
	switch {
	case l.Event == grow.Transition:
		return cmp.Or(string(l.From), "new") + " -> " + string(l.To)
	case l.Event == grow.Acted:
		return "action " + l.Action
	case l.Event == grow.Declined && l.Count > 1:
		return fmt.Sprintf("declined %d machines", l.Count)
	}
	return string(l.Event)
}

// Why explains the reason and adds the detail. It may hold outside text.
func (l Line) Why() string {
	switch {
	case l.Summary != nil:
		return l.Summary.figures()
	case l.Event == grow.Cleared || l.Event == grow.Acted:
		// The meaning would read as news: the alert is over, and the action follows a transition.
		return l.Detail
	case l.Event == grow.Declined && l.Count > 1 && l.Host != "":
		return plain.Join("; ", Meaning(l.Reason), l.Detail, "one of them is "+l.Host)
	}
	return plain.Join("; ", Meaning(l.Reason), l.Detail)
}

func (l Line) sentence() string {
	subject := l.Machine()
	if subject == "" && l.Pool != "" {
		subject = "pool " + l.Pool
	}
	why := l.Why()
	if Meaning(l.Reason) == "" && l.Event != grow.Cleared {
		why = plain.Join(": ", strings.ReplaceAll(string(l.Reason), "-", " "), why)
	}
	switch l.Event {
	case grow.Transition:
		if l.From == "" {
			return plain.Join(": ", subject+" is "+string(l.To), why)
		}
		return plain.Join(": ", subject+" went from "+string(l.From)+" to "+string(l.To), why)
	case grow.Acted:
		return plain.Join(": ", subject, plain.Join(", ", "asked to "+l.Action, why))
	case grow.Declined:
		if l.Count > 1 || l.Host == "" {
			subject = units.Counted(l.Count, "machine")
		}
		return plain.Join(": ", "declined "+subject, why)
	case grow.Cleared:
		return plain.Join(": ", subject, plain.Join(" ", "the alert", string(l.Reason), "cleared", why))
	default:
		return plain.Join(": ", subject, why)
	}
}
