package grow

import (
	"cmp"
	"slices"
)

// choose picks the offers that fill the deficit with the least waste, however many
// may start at once, and returns what would be left of the deficit. Among equals,
// earlier offers go first.
func choose(candidates []*candidate, d deficit) ([]*candidate, deficit) {
	var sound, doubtful []*candidate
	for _, c := range candidates {
		if c.doubtful {
			doubtful = append(doubtful, c)
		} else {
			sound = append(sound, c)
		}
	}
	rest := d
	chosen := append(chooseFrom(sound, &rest), chooseFrom(doubtful, &rest)...)
	if rest.lack.none() {
		return chosen, rest
	}
	// The sound ones may have used up the room that larger ones need. Those that
	// have failed get no such turn, or they would take every slot again and again.
	if others := withoutFailed(doubtful); len(others) > 0 {
		if mixed := chooseFrom(append(sound, others...), &d); d.lack.none() {
			return mixed, d
		}
	}
	return chosen, rest
}

// fillsPoolWithJobs reports whether the choice starts some job, and the pool's maximum has room for no more machines like those.
func fillsPoolWithJobs(p *pool, chosen []*candidate, rest deficit) bool {
	hasRoom := rest.slots > 0 && slices.ContainsFunc(chosen, func(c *candidate) bool { return c.cores <= rest.cores })
	return !hasRoom && rest.lack.amount().Jobs < p.deficit.lack.amount().Jobs
}

func withoutFailed(offers []*candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(offers), func(c *candidate) bool { return c.hasFailed })
}

func chooseFrom(offers []*candidate, d *deficit) (chosen []*candidate) {
	shelves := shelve(offers, coresOf)
	takeFrom := func(s *shelf) {
		d.take(s.offers[0].machine)
		chosen, s.offers = append(chosen, s.offers[0]), s.offers[1:]
	}
	takeSmallestWhile := func(wanted func() bool) {
		for i := range shelves {
			for s := &shelves[i]; len(s.offers) > 0 && wanted() && d.slots > 0 && s.size <= d.cores; {
				takeFrom(s)
			}
		}
	}
	takeCover := func(amount, room int) {
		for i, count := range cover(shelves, amount, d.slots, room) {
			for s := &shelves[i]; count > 0 && s.offers[0].cores <= d.cores; count-- {
				takeFrom(s)
			}
		}
	}

	takeSmallestWhile(func() bool { return d.lack.nodes > 0 })
	// Beside a demand for cores, sockets must go to the smallest machines, since coverDemand counts them so.
	if d.lack.sockets > 0 && d.lack.cores == 0 {
		shelves = shelve(unshelve(shelves), socketsOf)
		takeCover(d.lack.sockets, Unlimited)
		shelves = shelve(unshelve(shelves), coresOf)
	}
	takeSmallestWhile(func() bool { return d.lack.sockets > 0 })
	takeCover(d.lack.cores, d.cores)
	for d.slots > 0 && !d.lack.hasTotals() {
		s := bestForJobs(shelves, d)
		if s == nil {
			break
		}
		takeFrom(s)
	}
	takeSmallestWhile(d.isBelowStanding)
	return chosen
}

// bestForJobs returns the shelf whose first offer the jobs fill best, the larger
// among equals, or nil if they fit none.
func bestForJobs(shelves []shelf, d *deficit) (best *shelf) {
	bestUsed := 0
	for i := range shelves {
		s := &shelves[i]
		for s.useless < len(s.offers) && !d.lack.canUse(s.offers[s.useless].machine) {
			s.useless++
		}
		if s.useless >= len(s.offers) || s.size > d.cores {
			continue
		}
		_, used := pack(d.lack.jobs, s.offers[s.useless].machine)
		if best == nil || d.wantsLargest || used*best.size >= bestUsed*s.size {
			best, bestUsed = s, used
		}
	}
	if best != nil {
		best.offers[0], best.offers[best.useless] = best.offers[best.useless], best.offers[0]
	}
	return best
}

// shelf holds offers with the same number of cores, or of sockets.
type shelf struct {
	size   int
	offers []*candidate
	// useless counts the offers at the front that no job fits.
	useless int
}

func coresOf(c *candidate) int   { return c.cores }
func socketsOf(c *candidate) int { return c.sockets }

// shelve sorts offers onto shelves, the smallest machines first.
func shelve(offers []*candidate, sizeOf func(*candidate) int) []shelf {
	var shelves []shelf
	for _, c := range offers {
		i, found := slices.BinarySearchFunc(shelves, sizeOf(c), func(s shelf, size int) int { return cmp.Compare(s.size, size) })
		if !found {
			shelves = slices.Insert(shelves, i, shelf{size: sizeOf(c)})
		}
		shelves[i].offers = append(shelves[i].offers, c)
	}
	return shelves
}

func unshelve(shelves []shelf) (offers []*candidate) {
	for _, s := range shelves {
		offers = append(offers, s.offers...)
	}
	return offers
}
