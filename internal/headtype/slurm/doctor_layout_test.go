package slurm

import (
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
)

func TestPlaceholdersStandForTheWidestJobOnEachShape(t *testing.T) {
	machines := []grow.Offer{
		{Cores: 8, MemoryMB: 15990}, {Cores: 8, MemoryMB: 16000}, {Cores: 8, MemoryMB: 15980},
		{Cores: 32, MemoryMB: 64000}, {Cores: 4, MemoryMB: 8000, GPUs: 2},
	}
	features := []string{"Mesos", "burst", "ib"}
	huge := slurm.OtherNode{Name: "burst-shape1-1", Features: []string{"burst", "ib"}, CPUs: 64, MemoryMB: 99000, GPUs: 4}
	plain := huge
	plain.Features = []string{"burst"}
	for name, c := range map[string]struct {
		maxNodes int
		nodes    []slurm.OtherNode
		want     []string
	}{
		"no node": {grow.Unlimited, nil, []string{
			"NodeName=burst-shape1-[1-1] CPUs=4 RealMemory=8000 Gres=gpu:2 Feature=burst,ib State=FUTURE",
			"NodeName=burst-shape2-[1-1] CPUs=32 RealMemory=64000 Feature=burst,ib State=FUTURE",
			"NodeName=burst-shape3-[1-3] CPUs=8 RealMemory=16000 Feature=burst,ib State=FUTURE",
		}},
		"too few": {2, []slurm.OtherNode{huge}, []string{"NodeName=burst-shape2-[1-1] CPUs=8 RealMemory=16000 Feature=burst,ib State=FUTURE"}},
		"enough":  {2, []slurm.OtherNode{huge, huge}, nil},
		"a feature is missing": {1, []slurm.OtherNode{plain}, []string{
			"NodeName=burst-shape2-[1-1] CPUs=4 RealMemory=8000 Gres=gpu:2 Feature=burst,ib State=FUTURE",
			"NodeName=burst-shape3-[1-1] CPUs=32 RealMemory=64000 Feature=burst,ib State=FUTURE",
		}},
	} {
		lines, nodes := placeholders("burst", features, machines, c.maxNodes, c.nodes)
		if !slices.Equal(lines, c.want) {
			t.Errorf("%s: got %q, want %q", name, lines, c.want)
		}
		if more, _ := placeholders("burst", features, machines, c.maxNodes, nodes); more != nil {
			t.Errorf("%s: with those added it asks for %q", name, more)
		}
	}
}
