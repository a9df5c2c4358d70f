package grow

import (
	"cmp"
	"slices"
)

// choose picks the lots that fill the want with the least waste, however many
// may start at once, and returns what would be left of the want. Among equals,
// earlier lots go first.
func choose(candidates []*lot, w want) ([]*lot, want) {
	var sound, doubtful []*lot
	for _, l := range candidates {
		if l.doubtful {
			doubtful = append(doubtful, l)
		} else {
			sound = append(sound, l)
		}
	}
	rest := w
	chosen := append(chooseFrom(sound, &rest), chooseFrom(doubtful, &rest)...)
	if rest.lack.none() {
		return chosen, rest
	}
	// The sound ones may have used up the room that larger ones need. Those that
	// have failed get no such turn, or they would take every slot again and again.
	if others := withoutFailed(doubtful); len(others) > 0 {
		if mixed := chooseFrom(append(sound, others...), &w); w.lack.none() {
			return mixed, w
		}
	}
	return chosen, rest
}

func withoutFailed(lots []*lot) []*lot {
	return slices.DeleteFunc(slices.Clone(lots), func(l *lot) bool { return l.hasFailed })
}

func chooseFrom(lots []*lot, w *want) (chosen []*lot) {
	shelves := shelve(lots, coresOf)
	takeFrom := func(s *shelf) {
		w.take(s.lots[0].machine)
		chosen, s.lots = append(chosen, s.lots[0]), s.lots[1:]
	}
	takeSmallestWhile := func(wanted func() bool) {
		for i := range shelves {
			for s := &shelves[i]; len(s.lots) > 0 && wanted() && w.slots > 0 && s.size <= w.cores; {
				takeFrom(s)
			}
		}
	}
	takeCover := func(amount, room int) {
		for i, count := range cover(shelves, amount, w.slots, room) {
			for s := &shelves[i]; count > 0 && s.lots[0].cores <= w.cores; count-- {
				takeFrom(s)
			}
		}
	}

	takeSmallestWhile(func() bool { return w.lack.nodes > 0 })
	// Beside a demand for cores, sockets must go to the smallest machines, since absorb counts them so.
	if w.lack.sockets > 0 && w.lack.cores == 0 {
		shelves = shelve(unshelve(shelves), socketsOf)
		takeCover(w.lack.sockets, Unlimited)
		shelves = shelve(unshelve(shelves), coresOf)
	}
	takeSmallestWhile(func() bool { return w.lack.sockets > 0 })
	takeCover(w.lack.cores, w.cores)
	for w.slots > 0 && !w.lack.hasTotals() {
		s := bestForJobs(shelves, w)
		if s == nil {
			break
		}
		takeFrom(s)
	}
	takeSmallestWhile(w.belowStanding)
	return chosen
}

// bestForJobs returns the shelf whose first lot the jobs fill best, the larger
// among equals, or nil if they fit none.
func bestForJobs(shelves []shelf, w *want) (best *shelf) {
	bestUsed := 0
	for i := range shelves {
		s := &shelves[i]
		for s.useless < len(s.lots) && !w.lack.canUse(s.lots[s.useless].machine) {
			s.useless++
		}
		if s.useless >= len(s.lots) || s.size > w.cores {
			continue
		}
		_, used := pack(w.lack.jobs, s.lots[s.useless].machine)
		if best == nil || used*best.size >= bestUsed*s.size {
			best, bestUsed = s, used
		}
	}
	if best != nil {
		best.lots[0], best.lots[best.useless] = best.lots[best.useless], best.lots[0]
	}
	return best
}

// shelf holds lots with the same number of cores, or of sockets.
type shelf struct {
	size int
	lots []*lot
	// useless counts the lots at the front that no job fits.
	useless int
}

func coresOf(l *lot) int   { return l.cores }
func socketsOf(l *lot) int { return l.sockets }

// shelve sorts lots onto shelves, the smallest machines first.
func shelve(lots []*lot, sizeOf func(*lot) int) []shelf {
	var shelves []shelf
	for _, l := range lots {
		i, found := slices.BinarySearchFunc(shelves, sizeOf(l), func(s shelf, size int) int { return cmp.Compare(s.size, size) })
		if !found {
			shelves = slices.Insert(shelves, i, shelf{size: sizeOf(l)})
		}
		shelves[i].lots = append(shelves[i].lots, l)
	}
	return shelves
}

func unshelve(shelves []shelf) (lots []*lot) {
	for _, s := range shelves {
		lots = append(lots, s.lots...)
	}
	return lots
}
