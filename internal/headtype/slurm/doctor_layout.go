package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// oldestRelease, unlike today's, accepts a plain job into a partition that has no node.
const oldestRelease = "22.05"

func nodeSetLine(partition string) string {
	return fmt.Sprintf("NodeSet=%[1]s-nodes Feature=%[1]s", partition)
}

// checkNodeSets finds partitions that a node would not enter by its feature.
func (s exam) checkNodeSets(layout slurm.Layout) (found []diagnosis.Finding) {
	for _, name := range s.partitions() {
		outside := slices.IndexFunc(layout.Nodes, func(n slurm.OtherNode) bool {
			return slices.Contains(n.Features, name) && !diagnosis.ContainsFold(n.Partitions, name)
		})
		const mend = "add this to slurm.conf, add %s-nodes to the partition's Nodes" + thenRestart
		switch sets, exists := anyCase(layout.NodeSets, name); {
		case exists && outside >= 0:
			found = append(found, slurmSetting("NodeSet").Fail("%s has the feature %s but is not in that partition, so no borrowed node would be", layout.Nodes[outside].Name, name).
				WithMend(mend, name).WithLines(nodeSetLine(name)))
		case exists && len(sets) == 0:
			found = append(found, slurmSetting("NodeSet").Warn("partition %s takes its nodes from no node set, so a borrowed node may not enter it", name).
				WithMend("nothing if it has Nodes=ALL, which Slurm does not show; otherwise "+mend, name).WithLines(nodeSetLine(name)))
		}
	}
	return found
}

// borrowable returns the lender's machines that are of a pool's kind.
func (s exam) borrowable(pool grow.Pool) []grow.Offer {
	return slices.DeleteFunc(slices.Clone(s.machines), func(machine grow.Offer) bool { return pool.Objection(&machine) != "" })
}

// checkPlaceholders finds jobs that a pool could run but that Slurm would reject. It
// returns the nodes with the placeholders that it proposes.
func (s exam) checkPlaceholders(release string, nodes []slurm.OtherNode) (found []diagnosis.Finding, all []slurm.OtherNode) {
	for _, pool := range s.Policy.Pools {
		about, setup, machines := diagnosis.About("placeholders", pool.Name), s.Setups[pool.Name], s.borrowable(pool)
		empty := !slices.ContainsFunc(nodes, func(n slurm.OtherNode) bool { return diagnosis.ContainsFold(n.Partitions, setup.Partition) })
		var lines []string
		lines, nodes = placeholders(setup.Partition, setup.Features, machines, pool.Limits.MaxNodes, nodes)
		mend := "add these to slurm.conf" + thenRestart
		if slices.ContainsFunc(machines, func(m grow.Offer) bool { return m.GPUs > 0 }) {
			mend += "; where gres.conf gives GPUs a type, write Gres=gpu:TYPE:COUNT"
		}
		if len(machines) == 0 {
			mend = "mend the lender's findings, and run this again for the State=FUTURE lines to add to slurm.conf"
		}
		switch {
		case empty && !strings.HasPrefix(release, oldestRelease):
			found = append(found, about.Fail("partition %s has no node of its own, so Slurm rejects every job, and nothing is ever borrowed", setup.Partition).
				WithMend("%s", mend).WithLines(lines...))
		case len(machines) == 0:
			found = append(found, about.Unchecked("whether Slurm accepts the jobs that the pool could run, since none of its machines is known").WithMend("%s", mend))
		case len(lines) > 0:
			found = append(found, about.Warn("Slurm may reject jobs that the pool's machines could run, since partition %s has too few nodes of their size and features", setup.Partition).
				WithMend("%s", mend).WithLines(lines...))
		default:
			found = append(found, about.OK("the partition has nodes that stand for the pool's %s", units.Counted(len(machines), "machine")))
		}
	}
	return found, nodes
}

// placeholders returns the lines that the widest job on each shape of machine needs, and the nodes with those added.
func placeholders(partition string, features []string, machines []grow.Offer, maxNodes int, nodes []slurm.OtherNode) (lines []string, all []slurm.OtherNode) {
	features = slices.DeleteFunc(slices.Clone(features), func(name string) bool { return name == config.OwnerGroup })
	// The largest come first, since they stand for smaller ones too. Of alike machines, the one with most memory speaks.
	largestFirst := slices.SortedFunc(slices.Values(machines), func(a, b grow.Offer) int {
		return cmp.Or(b.GPUs-a.GPUs, b.Cores-a.Cores, b.MemoryMB-a.MemoryMB)
	})
	for _, shape := range slices.CompactFunc(largestFirst, func(a, b grow.Offer) bool { return a.GPUs == b.GPUs && a.Cores == b.Cores }) {
		missing := min(maxNodes, count(machines, func(m grow.Offer) bool { return m.Cores >= shape.Cores && m.GPUs >= shape.GPUs }))
		missing -= count(nodes, func(n slurm.OtherNode) bool {
			lacks := func(feature string) bool { return !slices.Contains(n.Features, feature) }
			// One with the feature that is outside the partition is a fault of the node set.
			return n.CPUs >= shape.Cores && n.MemoryMB >= shape.MemoryMB && n.GPUs >= shape.GPUs && !slices.ContainsFunc(features, lacks)
		})
		if missing <= 0 {
			continue
		}
		prefix, gres := unusedPrefix(partition, nodes), ""
		if shape.GPUs > 0 {
			gres = fmt.Sprintf(" Gres=gpu:%d", shape.GPUs)
		}
		lines = append(lines, fmt.Sprintf("NodeName=%s[1-%d] CPUs=%d RealMemory=%d%s Feature=%s State=FUTURE",
			prefix, missing, shape.Cores, max(shape.MemoryMB, 1), gres, strings.Join(features, ",")))
		placeholder := slurm.OtherNode{Name: prefix, Features: features, CPUs: shape.Cores, MemoryMB: shape.MemoryMB, GPUs: shape.GPUs}
		nodes = slices.Concat(nodes, slices.Repeat([]slurm.OtherNode{placeholder}, missing))
	}
	return lines, nodes
}

func unusedPrefix(partition string, nodes []slurm.OtherNode) string {
	for i := 1; ; i++ {
		prefix := fmt.Sprintf("%s-shape%d-", partition, i)
		if !slices.ContainsFunc(nodes, func(n slurm.OtherNode) bool { return strings.HasPrefix(n.Name, prefix) }) {
			return prefix
		}
	}
}

func count[Item any](items []Item, counts func(Item) bool) (total int) {
	for _, item := range items {
		if counts(item) {
			total++
		}
	}
	return total
}
