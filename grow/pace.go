package grow

import "time"

const longestReadWait = 10 * time.Second

// pace spaces the reads of one kind, and stretches the spacing for a head that
// is slow or failing.
type pace struct {
	busy     bool
	askedAt  time.Time
	took     time.Duration
	restTill time.Time
	failures int
}

func (p *pace) ask(now time.Time) { p.busy, p.askedAt = true, now }

func (p *pace) answered(now time.Time, ok bool, poll time.Duration) {
	// Resting as long as the reply took keeps the head at least half free of us.
	p.took = now.Sub(p.askedAt)
	rest := p.took
	if ok {
		p.failures = 0
	} else {
		rest = max(rest, doubled(poll, p.failures, longestReadWait))
		p.failures++
	}
	p.busy, p.restTill = false, now.Add(min(rest, max(poll, longestReadWait)))
}
