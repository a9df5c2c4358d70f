package grow

import (
	"time"
)

// Window is a time in which a machine will be unavailable.
type Window struct {
	Start time.Time
	// Duration is zero for a window without an end.
	Duration time.Duration
}

// comingAt reports whether there is a window, and it is not over.
func (w *Window) comingAt(now time.Time) bool {
	return w != nil && (w.Duration == 0 || now.Before(w.Start.Add(w.Duration)))
}

// InverseOffer asks for a machine back by the start of a window.
type InverseOffer struct {
	ID      string
	AgentID string
	Window  Window
}

const (
	// inverseOfferGap is how soon Mesos should ask again.
	inverseOfferGap = time.Minute
	// Mesos does not say that a window is called off. It only stops asking.
	announcementShelfLife = 3 * inverseOfferGap
)

type announcedWindow struct {
	Window
	at time.Time
}

// AskedBack reports inverse offers.
func (c *Core) AskedBack(offers []InverseOffer, now time.Time) {
	c.tick(now)
	byAgent := map[string]*node{}
	for _, n := range c.nodes.All() {
		if !n.TaskEnded {
			byAgent[n.AgentID] = n
		}
	}
	for _, offer := range offers {
		answer := InverseAnswer{ID: offer.ID, Accept: true, For: inverseOfferGap}
		if n := byAgent[offer.AgentID]; n != nil {
			c.rouse(n)
			n.Notes.window = announcedWindow{offer.Window, c.now}
			// We end no job for a window, so we cannot promise a machine that has one.
			answer.Accept = !c.maintenanceNear(n) || !n.MayHoldJob()
		}
		c.plan.InverseAnswers = append(c.plan.InverseAnswers, answer)
	}
}

func (c *Core) hasWindow(n *node) bool {
	w := &n.Notes.window
	return !w.at.IsZero() && c.now.Sub(w.at) <= announcementShelfLife && w.comingAt(c.now)
}

func (c *Core) maintenanceNear(n *node) bool {
	return c.hasWindow(n) && c.due(n.Notes.window.Start.Add(-n.Notes.pool.MaintenanceNotice))
}

// leaveForMaintenance heeds neither pause nor budget: the window comes regardless.
func (c *Core) leaveForMaintenance(n *node) bool {
	if !c.maintenanceNear(n) || c.saves.err != nil {
		return false
	}
	c.drain(n, maintenance, false, "the window starts at "+n.Notes.window.Start.UTC().Format(time.RFC3339))
	return true
}
