package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// machine is a unit of capacity: an offer, or a node.
type machine struct {
	// name is the machine's name on the head.
	name string
	// cores and sockets are the lender's figures, which limits and totals go by.
	cores, sockets int
	// usable is what jobs of known shape can have of it.
	usable hpcclient.Size
}

// maxMachineCores keeps a mistyped size from overflowing a sum.
const maxMachineCores = 1 << 20

func (o *Offer) machine(name string) machine {
	bounded := func(count, least int) int { return min(max(count, least), maxMachineCores) }
	size := hpcclient.Size{Cores: bounded(o.Cores, 1), MemoryMB: min(o.MemoryMB, Unlimited), GPUs: bounded(o.GPUs, 0)}
	return machine{name, size.Cores, bounded(o.Sockets, 1), size}
}

func asOffered(n *node) machine {
	return machine{n.Name, n.Cores, n.Sockets, hpcclient.Size{Cores: n.Cores, MemoryMB: n.MemoryMB, GPUs: n.GPUs}}
}

// machineOf believes the head over the lender.
func machineOf(n *node) machine {
	m := asOffered(n)
	if size := n.Entry().Size; size.Cores > 0 {
		m.usable = size
	} else {
		m, _ = n.Notes.pool.expect(m)
	}
	return m
}

// sizeMemory lets a machine that was mended or set up anew be tried again.
const sizeMemory = 24 * time.Hour

// knownSizes remembers what the head made of the machines that have joined a pool. The key is a
// machine as it was offered. Without its name, it stands for its like: all that are offered with that size.
type knownSizes map[machine]sizeReports

// sizeReports are the last two, of different hosts, the later one first.
type sizeReports [2]struct {
	name string
	size hpcclient.Size
	at   time.Time
}

func like(m machine) machine {
	m.name = ""
	return m
}

func (known knownSizes) learn(n *node, now time.Time) {
	entry := n.Entry()
	if entry.Size.Cores == 0 || entry.Fault != "" {
		return
	}
	for _, key := range []machine{asOffered(n), like(asOffered(n))} {
		reports := known[key]
		if reports[0].name != n.Name {
			reports[1] = reports[0]
		}
		reports[0].name, reports[0].size, reports[0].at = n.Name, entry.Size, now
		known[key] = reports
	}
}

func (known knownSizes) expire(now time.Time) {
	for key, reports := range known {
		if now.Sub(reports[0].at) > sizeMemory {
			delete(known, key)
		}
	}
}

// expect returns an offered machine as the head is likely to report it. If the only word against it is
// that of one other host, which may have been the odd one, it is taken as offered, but with doubt.
func (p *pool) expect(offered machine) (m machine, doubtful bool) {
	if len(p.sizes) == 0 {
		return offered, false
	}
	m = offered
	if own, found := p.sizes[offered]; found {
		m.usable = own[0].size
	} else if others, found := p.sizes[like(offered)]; found {
		m.usable = largerOfEach(others[0].size, others[1].size)
		if others[1].name == "" && !p.demand.canUse(m) && p.demand.canUse(offered) {
			return offered, true
		}
	}
	return m, false
}

func largerOfEach(a, b hpcclient.Size) hpcclient.Size {
	return hpcclient.Size{Cores: max(a.Cores, b.Cores), MemoryMB: max(a.MemoryMB, b.MemoryMB), GPUs: max(a.GPUs, b.GPUs), CoreUnit: a.CoreUnit}
}
