package doctor

import (
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// checkGroups looks for the group that marks borrowed nodes, and for each pool's.
func (s site) checkGroups(existing []string) []Finding {
	var found []Finding
	if about := (topic{"group", s.Policy.OwnerGroup}); containsFold(existing, about.subject) {
		found = append(found, about.ok("it exists"))
	} else {
		found = append(found, about.ok("it will be created when the first node joins"))
	}
	seen := []string{"", s.Policy.OwnerGroup}
	for _, pool := range s.Policy.Pools {
		if containsFold(seen, pool.NodeGroup) {
			continue
		}
		seen = append(seen, pool.NodeGroup)
		if about := (topic{"group", pool.NodeGroup}); containsFold(existing, about.subject) {
			found = append(found, about.ok("it exists"))
		} else {
			found = append(found, about.warn("it will be created when pool %s's first node joins, but until then the head may refuse a job that names it", pool.Name).
				mend("check the spelling, or create it on the head with New-HpcGroup"))
		}
	}
	return found
}

// checkOwned lists the entries that bear the mark of a borrowed node.
func (s site) checkOwned(nodes []statusRecord) []Finding {
	var alive, dead []string
	for _, n := range nodes {
		switch {
		case n.Groups == nil || !containsFold(*n.Groups, s.Policy.OwnerGroup):
		case strings.EqualFold(n.NodeHealth, "Error"):
			dead = append(dead, n.Name)
		default:
			alive = append(alive, n.Name)
		}
	}
	about := topic{"group-members", s.Policy.OwnerGroup}
	var found []Finding
	if len(alive) > 0 {
		found = append(found, about.warn("it already has %s", units.Counted(len(alive), "live node")).naming(alive).
			mend("nothing if 'hpcpool status' lists them; if they are hpcpack-mesos's, stop that first, or both will borrow for the same jobs; if the state was lost, start with --framework-id"))
	}
	if len(dead) > 0 {
		found = append(found, about.warn("it has %s in Error", units.Counted(len(dead), "node")).naming(dead).
			mend("unless 'hpcpool status' lists them, remove them with Remove-HpcNode; otherwise each stays until its machine is next borrowed"))
	}
	return found
}
