package grow

import (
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
	} else if !n.Notes.isSample {
		m, _ = n.Notes.pool.sizes.expect(m)
	}
	return m
}
