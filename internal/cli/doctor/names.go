package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// CheckNames finds hosts that would share a node's name, and returns those whose
// name belongs to a node that was not borrowed.
func (s site) CheckNames(ctx context.Context, hosts []string) (taken map[string]bool, found []diagnosis.Finding) {
	if len(hosts) == 0 {
		return nil, nil
	}
	about := diagnosis.About("node-names", "")
	byName := map[string][]string{}
	var short []string
	for _, host := range hosts {
		// An agent that came back under a new id is listed twice.
		if name := heartbeat.Name(host, s.Policy.NameLength); !diagnosis.ContainsFold(byName[name], host) {
			byName[name] = append(byName[name], host)
			first, _, _ := strings.Cut(host, ".")
			short = append(short, first)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if alike := byName[name]; len(alike) > 1 {
			found = append(found, about.Warn("%d machines would all be the node %s, so only one can be borrowed at a time", len(alike), name).
				Naming(alike).WithMend("rename all but one"))
		}
	}

	nodes, err := s.Head.Nodes(ctx, short)
	if err != nil && !errors.Is(err, hpcclient.ErrActivityUnknown) {
		return nil, append(found, about.Fail("the head does not say whether the machines' names are free: %v", err).WithMend("mend the head's findings above"))
	}
	taken = map[string]bool{}
	isBorrowed := s.borrowedTest(ctx)
	for _, node := range nodes {
		if node.Phase == hpcclient.Rejected || node.Phase != hpcclient.Unapproved && !isBorrowed(node) {
			for _, host := range byName[heartbeat.Name(node.Name, s.Policy.NameLength)] {
				taken[host] = true
			}
		}
	}
	if len(found)+len(taken) == 0 {
		found = append(found, about.OK("no matching machine shares its name with another, or with one of the head's own nodes"))
	}
	return taken, found
}

// borrowedTest goes by the owner group or, on a head without groups, by the saved state.
func (s site) borrowedTest(ctx context.Context) func(hpcclient.Node) bool {
	if group := s.Policy.OwnerGroup; group != "" {
		return func(node hpcclient.Node) bool { return node.InGroups(group) }
	}
	state, _ := s.PeekState(ctx) // The lender's checks report its error.
	held := map[string]bool{}
	for _, record := range state.Nodes {
		held[heartbeat.Name(record.Host, s.Policy.NameLength)] = record.OwnsEntry || !record.TaskEnded
	}
	return func(node hpcclient.Node) bool { return held[heartbeat.Name(node.Name, s.Policy.NameLength)] }
}
