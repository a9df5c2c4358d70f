package grow

import (
	"sort"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// nameShelfLife is how long the head's word on an offered name is trusted. It
// outlasts a slow reply, so that the machine can be taken at its next offer.
const nameShelfLife = 30 * time.Second

// nameCheck is what the head lists under the name of an offered machine. Only
// chosen machines are checked, so the head's whole list is never needed.
type nameCheck struct {
	name, host string
	wantedAt   time.Time
	// readAt is zero until the head has answered.
	readAt time.Time
	entry  heartbeat.Entry
}

// nameChecked reports whether the head has recently answered for the name, and asks it if not.
func (c *Core) nameChecked(l *lot) bool {
	if l.check == nil {
		l.check = &nameCheck{name: l.name, host: l.Host, wantedAt: c.now}
		c.looks.names[l.name] = l.check
		c.looks.checks = append(c.looks.checks, l.check)
		if c.config.Pushed {
			l.check.readAt = c.now
		}
	}
	return !l.check.readAt.IsZero()
}

func (c *Core) expireNameChecks() {
	l := &c.looks
	for len(l.checks) > 0 && c.now.Sub(l.checks[0].wantedAt) > nameShelfLife {
		if oldest := l.checks[0]; l.names[oldest.name] == oldest {
			delete(l.names, oldest.name)
		}
		l.checks[0], l.checks = nil, l.checks[1:]
	}
}

// unansweredChecks are the newest, because every look asks about all of them.
func (c *Core) unansweredChecks() []*nameCheck {
	checks := c.looks.checks
	first := sort.Search(len(checks), func(i int) bool { return checks[i].readAt.IsZero() })
	return checks[first:]
}

// nameConflict says why a machine's name cannot be used now, as far as is known.
func (c *Core) nameConflict(l *lot) reason {
	row, check := l.row, l.check
	switch {
	case row == nil:
	case !row.TaskEnded && !strings.EqualFold(row.Host, l.Host):
		return nameCollision
	case !row.TaskEnded && (row.State != heartbeat.Closed || row.AgentID == l.AgentID):
		// A lost task does not bar a host that has come back as a new agent.
		return alreadyHeld
	case row.State == heartbeat.Closing && c.now.Before(row.Since.Add(row.Notes.pool.SettleTime)):
		// After that, an entry that will not go is reused instead.
		return cleaningUp
	}

	if check == nil || check.entry.Phase == heartbeat.Missing || check.entry.Phase == heartbeat.Unapproved {
		return ""
	}
	entry := check.entry
	ours := entry.InGroups(c.config.OwnerGroup) || row != nil && row.Claimed
	// A live entry in our group belongs to another controller, or has yet to notice its death.
	alive := entry.InService() && entry.Health != heartbeat.Failed || entry.Activity == heartbeat.Busy
	if !ours || alive || entry.Phase == heartbeat.Barred {
		return nameCollision
	}
	return ""
}

// clearLeftover starts to remove a dead entry from the host's earlier life, so
// that the new life inherits neither its groups nor its state.
func (c *Core) clearLeftover(p *pool, l *lot) (started bool) {
	phase := l.check.entry.Phase
	if phase == heartbeat.Missing || phase == heartbeat.Unapproved || c.nodes.Get(l.name) != nil || c.config.DryRun {
		return false
	}
	_, err := c.add(heartbeat.Record{
		Host: l.Host, Pool: p.Name, AgentID: l.AgentID,
		State: heartbeat.Closing, Reason: leftover, Claimed: true, TaskEnded: true,
	}, "")
	return err == nil
}

// usableHostName admits what can go unescaped into a task id, and so into a
// folder name on any agent. An address would give a node name of digits only.
func usableHostName(host string) bool {
	const longestHostName = 180
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	}
	return len(host) <= longestHostName && !strings.ContainsFunc(host, odd) &&
		strings.Trim(shortName(host), "0123456789") != "" && host[0] != '-'
}
