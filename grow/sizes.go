package grow

import (
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// sizeMemory lets a machine that was mended or set up anew be tried again.
const sizeMemory = 24 * time.Hour

// knownSizes is what a pool has learnt of the machines that it could borrow.
type knownSizes struct {
	// reports are the head's last, by the machine as it was offered. Without
	// its name, a machine stands for its like: all that are offered with that size.
	reports map[machine]sizeReport
	// offered has, without names, the machines that no other on offer outdid in everything.
	offered []machine
	// sampling spaces the tries of machines that only their like speak against.
	sampling Backoff
}

type sizeReport struct {
	size hpcclient.Size
	at   time.Time
}

func newKnownSizes() knownSizes { return knownSizes{reports: map[machine]sizeReport{}} }

func like(m machine) machine {
	m.name = ""
	return m
}

func (k *knownSizes) learn(n *node, now time.Time) {
	if entry := n.Entry(); entry.Size.Cores > 0 && entry.Fault == "" {
		report := sizeReport{entry.Size, now}
		k.reports[asOffered(n)], k.reports[like(asOffered(n))] = report, report
	}
}

func (k *knownSizes) noteOffer(m machine) {
	if !slices.ContainsFunc(k.offered, func(other machine) bool { return isWithin(m.usable, other.usable) }) {
		k.offered = append(slices.DeleteFunc(k.offered, func(other machine) bool { return isWithin(other.usable, m.usable) }), like(m))
	}
}

func (k *knownSizes) expire(now time.Time) {
	maps.DeleteFunc(k.reports, func(_ machine, report sizeReport) bool { return now.Sub(report.at) > sizeMemory })
}

// expect returns an offered machine as the head is likely to report it. That is a guess if it rests on another host.
func (k *knownSizes) expect(offered machine) (m machine, isGuess bool) {
	if len(k.reports) == 0 {
		return offered, false
	}
	report, found := k.reports[offered]
	if !found {
		report, found = k.reports[like(offered)]
		isGuess = found
	}
	if found {
		offered.usable = report.size
	}
	return offered, isGuess
}

func (k *knownSizes) largest() (sizes []hpcclient.Size) {
	for _, offered := range k.offered {
		m, _ := k.expect(offered)
		sizes = append(sizes, m.usable)
	}
	return sizes
}

// isWorthSampling reports whether the pool could use the machine but for a guess. The other host may have been the odd one.
func (p *pool) isWorthSampling(offered machine) bool {
	m, isGuess := p.sizes.expect(offered)
	return isGuess && !p.deficit.canUse(m) && p.deficit.canUse(offered)
}

// countSample allows a few at once, and then ever fewer, since each is a machine borrowed on a slim hope.
func (p *pool) countSample(now time.Time) {
	if p.sizes.sampling.Tries++; p.sizes.sampling.Tries >= maxTopUps {
		p.sizes.sampling.Next = now.Add(doubled(p.patience(), p.sizes.sampling.Tries-maxTopUps, longestDeferral))
	}
}

func isWithin(a, b hpcclient.Size) bool { return largerOfEach(b, a) == b }

func largerOfEach(a, b hpcclient.Size) hpcclient.Size {
	return hpcclient.Size{Cores: max(a.Cores, b.Cores), MemoryMB: max(a.MemoryMB, b.MemoryMB), GPUs: max(a.GPUs, b.GPUs), CoreUnit: a.CoreUnit}
}
