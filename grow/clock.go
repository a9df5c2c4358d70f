package grow

import "time"

// longestBlink is the longest time without a look that still leaves the clocks running.
const longestBlink = 30 * time.Second

// tick moves the core's time forward, by a nanosecond at least. No two inputs
// share an instant, so "asked after" is exact even on a coarse clock.
func (c *Core) tick(now time.Time) {
	if !now.After(c.now) {
		now = c.now.Add(time.Nanosecond)
	}
	c.now = now
}

// due reports whether the time has come, and otherwise asks to be woken then.
func (c *Core) due(at time.Time) bool {
	if !c.now.Before(at) {
		return true
	}
	if c.plan.Wake.IsZero() || at.Before(c.plan.Wake) {
		c.plan.Wake = at
	}
	return false
}

// noticeFreeze catches a suspended process or a paused virtual machine.
func (c *Core) noticeFreeze() {
	if !c.wake.IsZero() {
		c.excuseGap(c.wake, "hpcpool did not run")
	}
}

// excuseGap gives every node a fresh grace period if the gap was long enough
// for a deadline to have been missed unfairly.
func (c *Core) excuseGap(start time.Time, what string) {
	blink := longestBlink
	for _, p := range c.pools {
		blink = min(blink, p.HeartbeatTimeout, p.IdleTimeout)
	}
	gap := c.now.Sub(start)
	if gap >= max(blink, c.config.PollInterval) && len(c.nodes.All()) > 0 {
		c.excuseAll()
		c.tell(Noticed, freshGrace, Event{}, what+" for "+span(gap))
	}
}

func (c *Core) excuseAll() {
	for _, n := range c.nodes.All() {
		n.RestartClocks(c.now)
	}
}

// backoff spaces the repeats of something that gets no answer.
type backoff struct {
	tries int
	next  time.Time
}

func (b *backoff) tried(now time.Time, first, longest time.Duration) {
	b.next = now.Add(doubled(first, b.tries, longest))
	b.tries++
}

// doubled doubles first the given number of times, up to longest. It never
// returns less than first.
func doubled(first time.Duration, times int, longest time.Duration) time.Duration {
	wait := first
	for ; times > 0 && wait < longest; times-- {
		wait = min(2*wait, longest)
	}
	return wait
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
