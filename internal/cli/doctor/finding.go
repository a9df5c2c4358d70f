package doctor

import (
	"fmt"
	"slices"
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
}

func (f Finding) mend(format string, args ...any) Finding {
	f.Mend = fmt.Sprintf(format, args...)
	return f
}

func (f Finding) naming(names []string) Finding {
	f.Names = slices.Sorted(slices.Values(names))
	return f
}

// topic makes the findings of one check on one subject.
type topic struct{ check, subject string }

func (t topic) ok(format string, args ...any) Finding   { return t.found(OK, format, args...) }
func (t topic) warn(format string, args ...any) Finding { return t.found(Warning, format, args...) }
func (t topic) fail(format string, args ...any) Finding { return t.found(Failed, format, args...) }

func (t topic) unchecked(format string, args ...any) Finding {
	return t.found(Unchecked, format, args...)
}

func (t topic) found(outcome Outcome, format string, args ...any) Finding {
	return Finding{Check: t.check, Subject: t.subject, Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
}
