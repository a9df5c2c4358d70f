package grow

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// takeRead gives the head's answer to the nodes and the name checks that it is about.
func (l *lifecycle) takeRead(read NodeRead, entries []hpcclient.Node, err error) {
	head, askedAt := l.head, cmp.Or(read.AskedAt, l.now)
	head.nodesErr = err
	if err == nil {
		l.allowForGap(head.blindSince, "the nodes could not be read")
		head.blindSince = time.Time{}
	} else {
		head.blindSince = cmp.Or(head.blindSince, askedAt)
	}
	if err != nil && len(entries) == 0 {
		return
	}
	head.readTook = l.now.Sub(askedAt)

	byName := make(map[string]*hpcclient.Node, len(entries))
	for i := range entries {
		name, entry := l.table.Name(entries[i].Name), &entries[i]
		if double := byName[name]; double != nil {
			entry = new(entry.Merge(*double))
		}
		byName[name] = entry
	}
	var missing hpcclient.Node
	for _, host := range read.Hosts {
		name := l.table.Name(host)
		entry := cmp.Or(byName[name], &missing)
		head.answerCheck(name, entry, askedAt)
		// The row may be newer than the read, and a host may be named twice.
		if n := l.table.Named(name); n != nil && askedAt.After(n.ReadAt()) && !askedAt.Before(n.BorrowedAt) {
			l.observe(n, entry, askedAt)
		}
	}
	head.sweepAwaited = head.sweepAwaited && !read.Sweep
}

func (l *lifecycle) observe(n *node, entry *hpcclient.Node, askedAt time.Time) {
	wasDead := n.LooksDead()
	wasWaiting := n.Notes.kept && n.ReadAt().After(n.Notes.pool.figureChangedAt)
	who := l.policy.ownerOf(entry, n)
	l.recordOwner(n, entry, who)
	if who != ours {
		entry = new(hpcclient.Node)
	}
	if n.TaskID == "" && entry.Health == hpcclient.Failed && entry.DrainedFor != "" {
		// A dead entry from a life that we never saw is a leftover, whatever was noted on it.
		entry = new(*entry)
		entry.DrainedFor = ""
	}
	isResized := entry.Size != n.Entry().Size
	n.Observe(*entry, askedAt, l.now)
	if isResized {
		n.Notes.pool.sizes.learn(n, l.now)
	}
	entry = n.Entry()
	if n.LooksDead() && !wasDead && n.State == heartbeat.Running {
		l.head.sweepAwaited = true
	}
	if wasWaiting && entry.Activity == hpcclient.Busy {
		n.Notes.tookJobAt = l.now
	}
	if entry.IsPinned() {
		n.Notes.pinnedAt = l.now
	}
	n.Notes.jobsEndBy = jobsEndBy(n)
	n.Notes.order.followEntry(n)
	l.logActivity(n)

	switch isNew := entry.Phase == hpcclient.Unapproved || entry.Phase == hpcclient.Preparing; {
	case !n.WasReadSince(lastChange(n)):
	case n.Notes.reusesEntry && n.State == heartbeat.Provisioning && entry.Phase == hpcclient.Online && !entry.Ready():
		// The entry may go offline again when the node's services register.
	case n.Resuming && entry.Phase == hpcclient.Online:
		n.Update(func(r *heartbeat.Record) { r.Resuming = false })
		n.Notes.readyAt = l.now
	case n.State == heartbeat.Provisioning && n.WasInService && isNew:
		// A new entry passes through offline, which is no administrator's doing.
		n.Update(func(r *heartbeat.Record) { r.Resuming = true })
	case n.State == heartbeat.Closed && entry.Phase == hpcclient.Missing:
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = false })
	}
	l.head.awaited.put(n, false)
	l.wake(n)
}

// logActivity tells when a node that has joined goes from busy to idle, or back.
func (l *lifecycle) logActivity(n *node) {
	activity := n.Entry().Activity
	if activity == "" || activity == n.Notes.activity || n.State != heartbeat.Running && n.State != heartbeat.Draining {
		return
	}
	why := ReasonNoJob
	n.Notes.activity, n.Notes.activityAt = activity, l.now
	if activity == hpcclient.Busy {
		why = ReasonBusy
	}
	l.emit(Activity, why, about(n), "")
}

// owner is whose the entry under a node's name is.
type owner int

const (
	// ours also covers no entry, and one that says nothing.
	ours owner = iota
	// maybeOurs becomes ours if the next read says the same.
	maybeOurs
	someoneElses
)

func (pl *policy) ownerOf(entry *hpcclient.Node, n *node) owner {
	switch {
	case n.OwnsEntry || entry.Phase == hpcclient.Missing:
		return ours
	case pl.isForeign(entry, n):
		return someoneElses
	case isDisowned(n) || entry.Silent() || n.Notes.sighted:
		return ours
	case entry.InService():
		// It may get a job, which must count even if the head then leaves it out.
		return ours
	}
	return maybeOurs
}

func (l *lifecycle) recordOwner(n *node, entry *hpcclient.Node, who owner) {
	switch {
	case who == someoneElses && n.TaskEnded:
		// Or the host's next life would take this entry for one that an earlier life left in service.
		n.RuleOutJobs()
		n.Notes.reappearance = reappearance{}
	case who != ours:
	case isDisowned(n):
		n.Notes.reappearance.follow(entry, l.now)
	case !entry.Silent() && !n.OwnsEntry:
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = true })
	}
	n.Notes.clash, n.Notes.sighted = who == someoneElses, who == maybeOurs
}

// isForeign reports whether an entry outside the owner group shows someone else's hand.
func (pl *policy) isForeign(entry *hpcclient.Node, n *node) bool {
	if pl.OwnerGroup == "" || entry.InGroups(pl.OwnerGroup) {
		return false
	}
	usual := hpcclient.Node{Groups: slices.Concat(pl.DefaultGroups, n.Notes.pool.groups, []string{n.AddedGroup})}
	return entry.InService() || !usual.InGroups(entry.Groups...)
}
