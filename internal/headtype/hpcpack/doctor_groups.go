package hpcpack

import (
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// checkGroups looks for the group that marks borrowed nodes, and for each pool's.
func (s exam) checkGroups(existing []string) []diagnosis.Finding {
	var found []diagnosis.Finding
	if about := diagnosis.About("group", s.Policy.OwnerGroup); diagnosis.ContainsFold(existing, s.Policy.OwnerGroup) {
		found = append(found, about.OK("it exists"))
	} else {
		found = append(found, about.OK("it will be created when the first node joins"))
	}
	seen := []string{"", s.Policy.OwnerGroup}
	for _, pool := range s.Policy.Pools {
		if diagnosis.ContainsFold(seen, pool.NodeGroup) {
			continue
		}
		seen = append(seen, pool.NodeGroup)
		if about := diagnosis.About("group", pool.NodeGroup); diagnosis.ContainsFold(existing, pool.NodeGroup) {
			found = append(found, about.OK("it exists"))
		} else {
			found = append(found, about.Warn("it will be created when pool %s's first node joins, but until then the head may refuse a job that names it", pool.Name).
				WithMend("check the spelling, or create it on the head with New-HpcGroup"))
		}
	}
	return found
}

// checkOwned lists the entries that bear the mark of a borrowed node.
func (s exam) checkOwned(nodes []hpcpack.StatusRecord) []diagnosis.Finding {
	var alive, dead []string
	for _, n := range nodes {
		switch {
		case !diagnosis.ContainsFold(n.Groups, s.Policy.OwnerGroup):
		case strings.EqualFold(n.NodeHealth, "Error"):
			dead = append(dead, n.Name)
		default:
			alive = append(alive, n.Name)
		}
	}
	about := diagnosis.About("group-members", s.Policy.OwnerGroup)
	var found []diagnosis.Finding
	if len(alive) > 0 {
		found = append(found, about.Warn("it already has %s", units.Counted(len(alive), "live node")).Naming(alive).
			WithMend("nothing if 'hpcpool status' lists them; if they are hpcpack-mesos's, stop that first, or both will borrow for the same jobs; if the state was lost on Mesos, start with --framework-id"))
	}
	if len(dead) > 0 {
		found = append(found, about.Warn("it has %s in Error", units.Counted(len(dead), "node")).Naming(dead).
			WithMend("unless 'hpcpool status' lists them, remove them with Remove-HpcNode; otherwise each stays until its machine is next borrowed"))
	}
	return found
}
