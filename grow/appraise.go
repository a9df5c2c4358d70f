package grow

import "time"

// appraise works out what holds for the lot whichever pool looks at it.
func (c *Core) appraise(l *lot) {
	l.awaited, l.chosen, l.taken, l.holdUntil = false, false, false, time.Time{}
	l.row, l.check = c.nodes.Get(l.name), c.looks.names[l.name]
	history := c.hostRecord(l.Host)
	l.hasFailed = history != nil
	l.doubtful = l.hasFailed || l.Maintenance.comingAt(c.now)

	wholeness := l.measure(c.sizes.cpus[l.AgentID])
	switch conflict := c.nameConflict(l); {
	case !usableHostName(l.Host):
		l.unfit = badHostName
	case conflict == alreadyHeld && wholeness == "":
		// The whole machine is free, so the news of our task's end is late or lost.
		l.unfit = cleaningUp
		c.doubt(l.row)
	case conflict == alreadyHeld:
		l.unfit = alreadyHeld
	case wholeness != "":
		l.unfit = wholeness
	case history != nil && c.now.Before(history.Until):
		l.unfit = quarantined
	default:
		l.unfit = conflict
	}
	l.awaited = l.unfit == cleaningUp || l.unfit == sizeUnknown && c.sizeAwaited(l)
}
