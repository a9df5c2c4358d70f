package slurm

import (
	"cmp"
	"errors"
	"slices"
)

// partitionRecord has v0.0.38's flat fields, and the nested ones of later versions.
type partitionRecord struct {
	Name string `json:"name"`

	FlatState    words  `json:"state"`
	FlatMaxNodes number `json:"maximum_nodes_per_job"`
	FlatMinNodes number `json:"min nodes per job"`
	FlatMaxTime  number `json:"max_time_limit"`

	// Partition is missing from v0.0.39.
	Partition struct {
		State words `json:"state"`
	} `json:"partition"`
	Maximums struct {
		Nodes number `json:"nodes"`
		Time  number `json:"time"`
	} `json:"maximums"`
	Minimums struct {
		Nodes number `json:"nodes"`
	} `json:"minimums"`
}

func (p partitionRecord) admit() (bool, error) {
	if p.Name == "" {
		return false, errors.New("has no name")
	}
	return true, nil
}

// closed leaves out DRAIN, in which jobs that are queued already still start.
func (p partitionRecord) closed() bool {
	return slices.Concat(p.FlatState, p.Partition.State).has("DOWN", "INACTIVE")
}

// The limits are 0 where there is none.
func (p partitionRecord) maxNodes() int   { return cmp.Or(p.FlatMaxNodes, p.Maximums.Nodes).count() }
func (p partitionRecord) minNodes() int   { return cmp.Or(p.FlatMinNodes, p.Minimums.Nodes).count() }
func (p partitionRecord) maxMinutes() int { return cmp.Or(p.FlatMaxTime, p.Maximums.Time).count() }
