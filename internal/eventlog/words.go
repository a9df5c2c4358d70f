package eventlog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Text is the line without its time, on one line that is safe for a terminal.
func (l Line) Text() string {
	what := l.What()
	if l.Reason != "" {
		what += " (" + string(l.Reason) + ")"
	}
	return plain.Line(join(": ", join(" ", l.Pool, l.Machine()), what, l.Why()))
}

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
		return join("; ", Meaning(l.Reason), l.Detail, "one of them is "+l.Host)
	}
	return join("; ", Meaning(l.Reason), l.Detail)
}

func (l Line) sentence() string {
	subject := l.Machine()
	if subject == "" && l.Pool != "" {
		subject = "pool " + l.Pool
	}
	why := l.Why()
	if Meaning(l.Reason) == "" && l.Event != grow.Cleared {
		why = join(": ", strings.ReplaceAll(string(l.Reason), "-", " "), why)
	}
	switch l.Event {
	case grow.Transition:
		if l.From == "" {
			return join(": ", fmt.Sprintf("%s is %s", subject, l.To), why)
		}
		return join(": ", fmt.Sprintf("%s went from %s to %s", subject, l.From, l.To), why)
	case grow.Acted:
		return join(": ", subject, join(", ", "asked to "+l.Action, why))
	case grow.Declined:
		if l.Count > 1 || l.Host == "" {
			subject = counted(float64(l.Count), "machine")
		}
		return join(": ", "declined "+subject, why)
	case grow.Cleared:
		return join(": ", subject, join(" ", "the alert", string(l.Reason), "cleared", why))
	default:
		return join(": ", subject, why)
	}
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	var text string
	for _, part := range parts {
		if text == "" {
			text = part
		} else if part != "" {
			text += separator + part
		}
	}
	return text
}

func counted(amount float64, unit string) string {
	if amount != 1 {
		unit += "s"
	}
	return strconv.FormatFloat(amount, 'f', -1, 64) + " " + unit
}
