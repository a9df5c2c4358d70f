package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// A pool's summaries fill in what no line about a node tells: the machines that were
// borrowed before the log began, and all activity in the first release's logs.

// unnamed is the machines that a pool's last summary counted, and that no line names.
type unnamed struct {
	machines            grow.Capacity
	since, summarizedAt time.Time
}

func (l *Ledger) setUnnamed(pool string, machines grow.Capacity, at time.Time) {
	u := l.pools[pool]
	l.hold(Subject{Pool: pool}, u.machines, eventlog.Unobserved, u.since, at)
	u.machines, u.since = machines, at
}

func (l *Ledger) forgetUnnamed(at time.Time) {
	for pool := range l.pools {
		l.setUnnamed(pool, grow.Capacity{}, at)
	}
}

// discover takes a machine out of the unnamed ones. If they were never counted, it has been held since the log began.
func (l *Ledger) discover(life *eventlog.Life) {
	if u := l.pools[life.Pool]; u != nil {
		l.setUnnamed(life.Pool, u.machines.Minus(machineOf(life)), l.history.Now)
	} else if !l.startSettled && life.BeganBeforeLog {
		l.hold(subjectOf(life), machineOf(life), eventlog.Unobserved, l.history.Start, l.history.Now)
	}
}

func (l *Ledger) reconcile(line eventlog.Line) {
	now, counted := l.history.Now, max(line.Summary.States.Total(), 0)
	lives := l.livesOf(line.Pool, counted)
	rest := grow.Capacity{Nodes: counted, Cores: line.Summary.Held.Cores}
	for _, life := range lives {
		rest = rest.Minus(machineOf(life))
	}
	u := l.pools[line.Pool]
	if u == nil {
		u = &unnamed{since: l.history.Start}
		if l.pools[line.Pool] = u; !l.startSettled {
			u.machines = rest
		}
	}

	from := now.Add(-line.Period())
	if line.Period() > 0 && from.Sub(u.summarizedAt) < time.Second {
		// Both are rounded.
		from = u.summarizedAt
	}
	// With this alert, a summary repeats the head's last answer, however old.
	if !slices.Contains(line.Summary.Alerts, grow.ReasonNodesUnknown) {
		l.shareOut(line, lives, rest, eventlog.Later(from, l.history.ObservedSince()))
	}
	l.setUnnamed(line.Pool, rest, now)
	u.summarizedAt = now
}

// livesOf gives a pool's machines. Any beyond the summary's count have ended on lines that are lost.
func (l *Ledger) livesOf(pool string, counted int) (lives []*eventlog.Life) {
	for _, life := range l.history.Lives {
		if life.Pool == pool && life.TaskID != "" && life.Stint.Use != "" {
			lives = append(lives, life)
		}
	}
	if len(lives) <= counted {
		return lives
	}
	nearerTheEnd := []heartbeat.State{heartbeat.Draining, heartbeat.Closing}
	slices.SortFunc(lives, func(a, b *eventlog.Life) int {
		return cmp.Or(slices.Index(nearerTheEnd, a.State)-slices.Index(nearerTheEnd, b.State), b.End.Compare(a.End.Time), cmp.Compare(a.Host, b.Host))
	})
	var countedAt time.Time
	if u := l.pools[pool]; u != nil {
		countedAt = u.summarizedAt
	}
	for _, life := range lives[counted:] {
		l.history.Lose(life, countedAt)
		delete(l.history.Lives, eventlog.HostKey(life.Host))
	}
	return lives[:counted]
}

// shareOut spreads the activity that only the summary knows of evenly over the machines that it can be about.
func (l *Ledger) shareOut(line eventlog.Line, lives []*eventlog.Life, rest grow.Capacity, from time.Time) {
	busy, idle, silent := line.Summary.Busy, line.Summary.Idle, rest
	var sharing []*eventlog.Life
	for _, life := range lives {
		switch {
		case life.Stint.Use == eventlog.Busy:
			busy = busy.Minus(machineOf(life))
		case life.Stint.Use == eventlog.Idle:
			idle = idle.Minus(machineOf(life))
		case life.Stint.Use == eventlog.Unobserved && life.State != heartbeat.Provisioning && life.State != heartbeat.Closing:
			sharing, silent = append(sharing, life), silent.Plus(machineOf(life))
		}
	}
	nodes, cores := shares(busy.Nodes, idle.Nodes, silent.Nodes), shares(busy.Cores, idle.Cores, silent.Cores)
	charge := func(subject Subject, machines grow.Capacity, since time.Time) {
		since = eventlog.Later(since, from)
		if seconds := l.history.Now.Sub(since).Seconds(); seconds > 0 && machines.Nodes > 0 {
			used := eventlog.Usage{Nodes: nodes.Times(seconds * float64(machines.Nodes)), Cores: cores.Times(seconds * float64(machines.Cores))}
			used.Estimated = used.Nodes.Busy + used.Nodes.Idle
			l.book(Charge{From: since, To: l.history.Now, Subject: subject, Usage: used})
		}
	}
	for _, life := range sharing {
		charge(subjectOf(life), machineOf(life), life.Stint.Since)
	}
	// Those that came since the last summary were not charged for as held.
	u := l.pools[line.Pool]
	charge(Subject{Pool: line.Pool}, rest.Minus(rest.Minus(u.machines)), u.since)
}

// shares divides one second.
func shares(busy, idle, among int) eventlog.Seconds {
	busy = min(max(busy, 0), among)
	return eventlog.Seconds{Busy: float64(busy), Idle: float64(min(max(idle, 0), among-busy))}.Times(1 / float64(max(among, 1)))
}
