package grow

import "slices"

// exactCoverLimit bounds the amount that is searched exactly. Above it, the
// largest machines go first, and the search still makes the remainder fit.
const exactCoverLimit = 2048

// cover returns how many machines to take from each shelf to reach the amount
// with the least waste, then the fewest machines. If the shelves or the limits
// do not allow that, it comes as near as they do allow.
func cover(shelves []shelf, amount, maxMachines, maxAmount int) []int {
	counts := make([]int, len(shelves))
	amount = min(amount, maxAmount)
	for i, s := range slices.Backward(shelves) {
		for counts[i] < len(s.offers) && amount > exactCoverLimit && maxMachines > 0 && s.size <= maxAmount {
			counts[i]++
			amount, maxMachines, maxAmount = amount-s.size, maxMachines-1, maxAmount-s.size
		}
	}
	if amount > 0 && amount <= exactCoverLimit && maxMachines > 0 {
		coverExactly(shelves, counts, amount, maxMachines, maxAmount)
	}
	return counts
}

// bundle is some machines of one shelf, taken all or not at all. Bundles of 1,
// 2, 4 and so on can make up any count, which keeps the search small.
type bundle struct {
	shelf, machines, size int
	// improved marks the sums whose best answer so far includes this bundle.
	improved []bool
}

// coverExactly is a bounded knapsack. It adds its answer to counts.
func coverExactly(shelves []shelf, counts []int, amount, maxMachines, maxAmount int) {
	// One machine that is large enough is an answer, and bounds all better ones.
	alone := -1
	limit := min(maxAmount, 2*amount)
	var bundles []bundle
	for i, s := range shelves {
		left := min(len(s.offers)-counts[i], ceilDiv(amount, s.size))
		if s.size >= amount {
			if left > 0 && alone < 0 && s.size <= maxAmount {
				alone, limit = i, min(limit, s.size-1)
			}
			continue
		}
		for machines := 1; left > 0; machines, left = 2*machines, left-machines {
			bundles = append(bundles, bundle{shelf: i, machines: min(machines, left), size: min(machines, left) * s.size})
		}
	}

	fewest := fewestMachines(bundles, limit)
	isReached := func(machines int) bool { return machines <= maxMachines && machines != Unlimited }
	sum := amount + slices.IndexFunc(fewest[amount:], isReached)
	if sum < amount && alone >= 0 {
		counts[alone]++
		return
	}
	for !isReached(fewest[sum]) {
		sum--
	}
	for _, b := range slices.Backward(bundles) {
		if b.improved[sum] {
			counts[b.shelf] += b.machines
			sum -= b.size
		}
	}
}

// fewestMachines returns, for each sum up to the limit, the fewest machines that
// make exactly that sum, or Unlimited.
func fewestMachines(bundles []bundle, limit int) []int {
	fewest := slices.Repeat([]int{Unlimited}, limit+1)
	fewest[0] = 0
	for i := range bundles {
		b := &bundles[i]
		b.improved = make([]bool, limit+1)
		for sum := limit; sum >= b.size; sum-- {
			if rest := fewest[sum-b.size]; rest != Unlimited && rest+b.machines < fewest[sum] {
				fewest[sum], b.improved[sum] = rest+b.machines, true
			}
		}
	}
	return fewest
}
