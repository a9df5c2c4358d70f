package grow

import "time"

const (
	longestReadWait = 10 * time.Second
	slowReadMemory  = time.Minute

	// A read that keeps taking costlyRead or more is repeated only after costFactor times as long, so a long
	// queue takes under a tenth of the head's time, and of our own. For a quicker read the factor is smaller in proportion.
	costlyRead     = 1500 * time.Millisecond
	costFactor     = 12
	longestSpacing = 2 * time.Minute
)

// pace spaces the reads of one kind, and stretches the spacing for a head that is slow or failing.
type pace struct {
	busy    bool
	askedAt time.Time
	// longestTook is of the last slow read, and is remembered until longestTill. Most may be quick, if the head tells that nothing has changed.
	longestTook time.Duration
	longestTill time.Time
	restTill    time.Time
	failures    int
}

func (p *pace) ask(now time.Time) { p.busy, p.askedAt = true, now }

// answered returns what such reads cost: no more than this one took, nor than another did lately.
func (p *pace) answered(now time.Time, ok bool, poll time.Duration) (cost time.Duration) {
	took := now.Sub(p.askedAt)
	remembers := !p.askedAt.After(p.longestTill)
	if remembers {
		cost = min(took, p.longestTook)
	}
	if 2*took >= p.longestTook || !remembers {
		p.longestTook, p.longestTill = took, now.Add(slowReadMemory)
	}

	// Resting as long as the reply took keeps the head at least half free of us.
	rest := took
	if ok {
		p.failures = 0
	} else {
		rest = max(rest, doubled(poll, p.failures, longestReadWait))
		p.failures++
	}
	p.busy, p.restTill = false, now.Add(min(rest, max(poll, longestReadWait)))
	return cost
}

// spaceOut puts off the next read by what they cost, and returns until when.
func (p *pace) spaceOut(cost time.Duration) time.Time {
	factor := costFactor * min(cost.Seconds()/costlyRead.Seconds(), 1)
	until := p.askedAt.Add(min(time.Duration(factor*float64(cost)), longestSpacing))
	p.restTill = later(p.restTill, until)
	if cost >= costlyRead {
		p.longestTill = until.Add(slowReadMemory)
	}
	return until
}
