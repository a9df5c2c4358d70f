package grow

import (
	"cmp"
	"slices"
)

// choose picks the lots that fill the want with the least waste, however many
// may start at once, and returns
// what would be left of the want. Among equals, earlier lots go first.
func choose(candidates []*lot, w want) ([]*lot, want) {
	var sound, doubtful, chosen []*lot
	for _, l := range candidates {
		if l.doubtful {
			doubtful = append(doubtful, l)
		} else {
			sound = append(sound, l)
		}
	}
	for _, tier := range [][]*lot{sound, doubtful} {
		chosen = append(chosen, chooseFrom(shelve(tier), &w)...)
	}
	return chosen, w
}

func chooseFrom(shelves []shelf, w *want) (chosen []*lot) {
	takeFrom := func(s *shelf) {
		w.take(s.lots[0].machine)
		chosen, s.lots = append(chosen, s.lots[0]), s.lots[1:]
	}
	takeSmallestWhile := func(wanted func() bool) {
		for i := range shelves {
			for s := &shelves[i]; len(s.lots) > 0 && wanted() && w.slots > 0 && s.cores <= w.cores; {
				takeFrom(s)
			}
		}
	}

	takeSmallestWhile(func() bool { return w.lack.nodes > 0 || w.lack.sockets > 0 })
	for i, count := range cover(shelves, w.lack.cores, w.slots, w.cores) {
		for range count {
			takeFrom(&shelves[i])
		}
	}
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
		if s.useless >= len(s.lots) || s.cores > w.cores {
			continue
		}
		_, used := pack(w.lack.jobs, s.lots[s.useless].machine)
		if best == nil || used*best.cores >= bestUsed*s.cores {
			best, bestUsed = s, used
		}
	}
	if best != nil {
		best.lots[0], best.lots[best.useless] = best.lots[best.useless], best.lots[0]
	}
	return best
}

// shelf holds lots with the same number of cores.
type shelf struct {
	cores int
	lots  []*lot
	// useless counts the lots at the front that no job fits.
	useless int
}

// shelve sorts lots onto shelves, the smallest machines first.
func shelve(lots []*lot) []shelf {
	var shelves []shelf
	for _, l := range lots {
		i, found := slices.BinarySearchFunc(shelves, l.cores, func(s shelf, cores int) int { return cmp.Compare(s.cores, cores) })
		if !found {
			shelves = slices.Insert(shelves, i, shelf{cores: l.cores})
		}
		shelves[i].lots = append(shelves[i].lots, l)
	}
	return shelves
}

// exactCoverLimit bounds the cores that are searched exactly. Above it, the
// largest machines go first, and the search still makes the remainder fit.
const exactCoverLimit = 2048

// cover returns how many machines to take from each shelf to reach the cores
// with the least waste, then the fewest machines. If the shelves or the limits
// do not allow that, it takes the largest machines that they do allow.
func cover(shelves []shelf, cores, maxMachines, maxCores int) []int {
	counts := make([]int, len(shelves))
	takeLargestUntil := func(remainder int) {
		for i, s := range slices.Backward(shelves) {
			for counts[i] < len(s.lots) && cores > remainder && maxMachines > 0 && s.cores <= maxCores {
				counts[i]++
				cores, maxMachines, maxCores = cores-s.cores, maxMachines-1, maxCores-s.cores
			}
		}
	}
	takeLargestUntil(exactCoverLimit)
	if cores > 0 && cores <= exactCoverLimit && coverExactly(shelves, counts, cores, maxMachines, maxCores) {
		return counts
	}
	takeLargestUntil(0)
	return counts
}

// bundle is some machines of one shelf, taken all or not at all. Bundles of 1,
// 2, 4 and so on can make up any count, which keeps the search small.
type bundle struct {
	shelf, machines, cores int
	// improved marks the sums whose best answer so far includes this bundle.
	improved []bool
}

// coverExactly is a bounded knapsack. It adds its answer to counts, if there is one.
func coverExactly(shelves []shelf, counts []int, cores, maxMachines, maxCores int) bool {
	// One machine that is large enough is an answer, and bounds all better ones.
	alone := -1
	limit := min(maxCores, 2*cores)
	var bundles []bundle
	for i, s := range shelves {
		left := min(len(s.lots)-counts[i], (cores+s.cores-1)/s.cores)
		if s.cores >= cores {
			if left > 0 && alone < 0 && s.cores <= maxCores && maxMachines > 0 {
				alone, limit = i, min(limit, s.cores-1)
			}
			continue
		}
		for size := 1; left > 0; size, left = 2*size, left-size {
			bundles = append(bundles, bundle{shelf: i, machines: min(size, left), cores: min(size, left) * s.cores})
		}
	}

	fewest := fewestMachines(bundles, max(limit, 0))
	for sum := cores; sum <= limit; sum++ {
		if fewest[sum] > maxMachines || fewest[sum] == Unlimited {
			continue
		}
		for _, b := range slices.Backward(bundles) {
			if b.improved[sum] {
				counts[b.shelf] += b.machines
				sum -= b.cores
			}
		}
		return true
	}
	if alone >= 0 {
		counts[alone]++
	}
	return alone >= 0
}

// fewestMachines returns, for each sum of cores up to the limit, the fewest
// machines that make exactly that sum, or Unlimited.
func fewestMachines(bundles []bundle, limit int) []int {
	fewest := slices.Repeat([]int{Unlimited}, limit+1)
	fewest[0] = 0
	for i := range bundles {
		b := &bundles[i]
		b.improved = make([]bool, limit+1)
		for sum := limit; sum >= b.cores; sum-- {
			if rest := fewest[sum-b.cores]; rest != Unlimited && rest+b.machines < fewest[sum] {
				fewest[sum], b.improved[sum] = rest+b.machines, true
			}
		}
	}
	return fewest
}
