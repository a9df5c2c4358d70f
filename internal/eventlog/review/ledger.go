package review

import (
	"context"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// A Ledger turns lines into charges. It is the one place in which hours are counted.
type Ledger struct {
	history eventlog.History
	book    func(Charge)
	pools   map[string]*unnamed
	// startSettled means that a machine found now was not held here since the log began:
	// a roll call would have named it, or another controller may have had it.
	startSettled bool
	// allNamed makes summaries needless from a roll call on, while its controller lasts.
	allNamed bool
}

// Charges hands book all that the log tells of.
func (l Log) Charges(ctx context.Context, book func(Charge)) error {
	l.Once = true
	ledger := NewLedger(book)
	defer ledger.Finish()
	return l.Read(ctx, func(entry Entry) error {
		ledger.Add(entry.Line)
		return nil
	})
}

// NewLedger hands each charge to book, in no order.
func NewLedger(book func(Charge)) *Ledger {
	l := &Ledger{book: book, pools: map[string]*unnamed{}}
	l.history.Spent = func(life *eventlog.Life, until time.Time) {
		if life.TaskID != "" {
			l.hold(subjectOf(life), machineOf(life), life.Stint.Use, life.Stint.Since, until)
		}
	}
	l.history.Covered = func(from, to time.Time) {
		book(Charge{From: from, To: to, Usage: eventlog.Usage{Covered: to.Sub(from).Seconds()}})
	}
	return l
}

func subjectOf(life *eventlog.Life) Subject {
	return Subject{life.Pool, eventlog.HostKey(life.Host), life.Stint.Lease}
}

func machineOf(life *eventlog.Life) grow.Capacity { return grow.Capacity{Nodes: 1, Cores: life.Cores} }

// Add takes the lines in the log's order. The change has no life if the line is about no machine.
func (l *Ledger) Add(line eventlog.Line) eventlog.Change {
	if line.Usage != nil {
		l.book(Charge{line.Since.Time, line.Time.Time, Subject{line.Pool, line.Host, line.Lease}, *line.Usage, true})
	}
	if !line.IsHistory() {
		l.history.Advance(line)
		return eventlog.Change{}
	}
	change := l.history.Add(line)
	switch life := change.Life; {
	case line.Reason == grow.ReasonStarted:
		l.allNamed = false
	case line.Summary != nil && !l.allNamed:
		l.reconcile(line)
	case line.Event == eventlog.RollCalled:
		l.startSettled, l.allNamed = true, true
		l.forgetUnnamed(l.history.Now)
		l.forgetClosed()
	case line.Reason == grow.ReasonDeposed, line.Reason == grow.ReasonStandby:
		l.startSettled = true
		l.forgetUnnamed(l.history.AliveAt())
	case life != nil:
		if life.Stint.Use == "" {
			delete(l.history.Lives, eventlog.HostKey(life.Host))
		}
		if life.TaskID == "" {
			// An entry that is left on the head is no machine.
			return eventlog.Change{}
		}
		l.count(line, change)
	}
	return change
}

func (l *Ledger) count(line eventlog.Line, change eventlog.Change) {
	life, now := change.Life, l.history.Now
	if change.Discovered {
		l.discover(life)
	}
	event := Charge{From: now, To: now, Subject: Subject{life.Pool, eventlog.HostKey(life.Host), line.Lease}}
	switch {
	case change.Launched:
		event.Launches = 1
	case change.Failed:
		event.Failures = 1
	default:
		return
	}
	l.book(event)
}

func (l *Ledger) forgetClosed() {
	for host, life := range l.history.Lives {
		if life.Stint.Use == "" {
			delete(l.history.Lives, host)
		}
	}
}

// hold charges for machines that had one use all the time.
func (l *Ledger) hold(subject Subject, machines grow.Capacity, use eventlog.Use, from, to time.Time) {
	if machines.Nodes == 0 || !to.After(from) {
		return
	}
	each := eventlog.Seconds{Held: to.Sub(from).Seconds()}
	switch use {
	case eventlog.Busy:
		each.Busy = each.Held
	case eventlog.Idle:
		each.Idle = each.Held
	case eventlog.Booting:
		each.Booting = each.Held
	case eventlog.Leaving:
		each.Leaving = each.Held
	case eventlog.Unobserved:
	}
	l.book(Charge{From: from, To: to, Subject: subject, Usage: eventlog.Usage{
		Nodes: each.Times(float64(machines.Nodes)), Cores: each.Times(float64(machines.Cores)),
	}})
}

// Finish charges for what is held at the last line.
func (l *Ledger) Finish() {
	l.history.Finish()
	l.forgetUnnamed(l.history.Now)
}
