package grow

import (
	"fmt"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Many nodes that die at once more likely mean a sick head or network than sick nodes.
const (
	brakeLeastNodes   = 3
	brakeLeastPercent = 40
)

func tooManyDead(dead, of int) bool {
	return dead >= brakeLeastNodes && dead*100 >= of*brakeLeastPercent
}

// applyHealthBrake looks at each pool and at the whole site, since a fault of
// the head shows in many small pools at once.
func (c *Core) applyHealthBrake() {
	siteDead, siteJoined := 0, 0
	for _, p := range c.pools {
		siteDead += p.census.dead
		siteJoined += p.census.joined
	}
	for _, p := range c.pools {
		dead, of := p.census.dead, p.census.joined
		if dead > 0 && !tooManyDead(dead, of) {
			dead, of = siteDead, siteJoined
		}
		braked := tooManyDead(dead, of)
		if braked {
			c.raise(healthBrake, p.subject(), fmt.Sprintf("%d of %d nodes look dead; check the head node and the network", dead, of))
		} else if p.braked {
			c.excuseStragglers(p)
		}
		p.braked = braked
	}
}

// excuseStragglers gives time to the nodes that have not recovered yet, since
// they come back one by one.
func (c *Core) excuseStragglers(p *pool) {
	for _, n := range c.active {
		if _, dead := n.DeadClock(); dead && n.Notes.pool == p && n.State != heartbeat.Provisioning {
			n.RestartClocks(c.now)
		}
	}
}
