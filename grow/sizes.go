package grow

import "time"

const (
	// sizeShelfLife allows for an agent that restarts with more CPUs under its old id.
	sizeShelfLife = 5 * time.Minute
	// sizeReadGap spares the master, for which the list of agents is costly.
	sizeReadGap = 5 * time.Second
)

// sizeBook has the total CPUs of agents, for those without a cores attribute.
type sizeBook struct {
	cpus            map[string]float64
	busy            bool
	askedAt, readAt time.Time
	err             error
}

// sizeAwaited reports whether the lot's size may be known soon, and asks for it.
func (c *Core) sizeAwaited(l *lot) bool {
	s := &c.sizes
	if !s.busy && s.askedAt.Before(l.heldSince) && c.now.Sub(s.askedAt) >= sizeReadGap {
		s.busy, s.askedAt = true, c.now
		c.plan.ReadSizes = true
	}
	return s.busy
}

// SizesRead reports the answer to [Plan.ReadSizes]: total CPUs by agent id.
func (c *Core) SizesRead(cpus map[string]float64, err error, now time.Time) {
	c.tick(now)
	s := &c.sizes
	s.busy, s.err = false, err
	if err == nil {
		s.cpus, s.readAt = cpus, c.now
	}
}

func (c *Core) expireSizes() {
	if c.now.Sub(c.sizes.readAt) > sizeShelfLife {
		c.sizes.cpus = nil
	}
}
