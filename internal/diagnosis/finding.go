package diagnosis

import (
	"fmt"
	"slices"
	"strings"
)

// Outcome is how a check came out.
type Outcome string

// The outcomes. Only Failed means that a controller would not work.
const (
	OK        Outcome = "ok"
	Warning   Outcome = "warning"
	Failed    Outcome = "failed"
	Unchecked Outcome = "unchecked"
)

// Finding is one thing that a check learnt. Its texts may hold outside text.
type Finding struct {
	// Check is a fixed name, such as head-login.
	Check string `json:"check"`
	// Subject is the URL, pool, role, group or path that was checked.
	Subject string  `json:"subject,omitempty"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
	// Names are the hosts, nodes or keys that Detail is about.
	Names []string `json:"names,omitempty"`
	// Mend says what to do, unless the outcome is OK.
	Mend string `json:"mend,omitempty"`
	// Lines are for the file that Mend names, ready to paste.
	Lines []string `json:"lines,omitempty"`
}

// WithLines gives the lines that the mend speaks of.
func (f Finding) WithLines(lines ...string) Finding {
	f.Lines = lines
	return f
}

// WithMend says what to do about it.
func (f Finding) WithMend(format string, args ...any) Finding {
	f.Mend = fmt.Sprintf(format, args...)
	return f
}

// Naming lists what it is about.
func (f Finding) Naming(names []string) Finding {
	f.Names = slices.Sorted(slices.Values(names))
	return f
}

// Topic makes the findings of one check on one subject.
type Topic struct{ check, subject string }

// About takes a [Finding]'s Check and Subject.
func About(check, subject string) Topic { return Topic{check, subject} }

// OK says what is sound.
func (t Topic) OK(format string, args ...any) Finding { return t.Found(OK, format, args...) }

// Warn says what is probably not meant.
func (t Topic) Warn(format string, args ...any) Finding { return t.Found(Warning, format, args...) }

// Fail says why a controller would not work.
func (t Topic) Fail(format string, args ...any) Finding { return t.Found(Failed, format, args...) }

// Unchecked says what could not be learnt.
func (t Topic) Unchecked(format string, args ...any) Finding {
	return t.Found(Unchecked, format, args...)
}

// Found is for an outcome that the caller computes.
func (t Topic) Found(outcome Outcome, format string, args ...any) Finding {
	return Finding{Check: t.check, Subject: t.subject, Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
}

// WithoutLogin makes an address fit to be a subject.
func WithoutLogin(address string) string {
	scheme, _, hasScheme := strings.Cut(address, "://")
	if at := strings.LastIndexByte(address, '@'); at >= 0 && hasScheme {
		return scheme + "://" + address[at+1:]
	}
	return address
}
