package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// nameShelfLife is how long the head's word on an offered name is trusted, from
// its answer on. So after a slow reply the machine can be taken at its next offer.
const nameShelfLife = 30 * time.Second

// nameCheck is what the head lists under the name of an offered machine. Only
// chosen machines are checked, so the head's whole list is never needed.
type nameCheck struct {
	name, host string
	// answeredAt is zero until the head has answered. It is confirmed by a second answer that agrees.
	answeredAt time.Time
	confirmed  bool
	entry      hpcclient.Node
}

func (check *nameCheck) agrees(entry hpcclient.Node) bool {
	last := check.entry
	return last.Phase == entry.Phase && last.Health == entry.Health && last.Activity == entry.Activity && slices.Equal(last.Groups, entry.Groups)
}

// nameChecked reports whether the head has recently answered for the name, and asks it if not.
func (c *Core) nameChecked(l *lot) bool {
	if l.check == nil {
		l.check = &nameCheck{name: l.name, host: l.Host}
		c.looks.names[l.name] = l.check
		if c.config.Pushed {
			l.check.answeredAt, l.check.confirmed = c.now, true
			c.looks.confirmed = append(c.looks.confirmed, l.check)
		} else {
			c.looks.pending = append(c.looks.pending, l.check)
		}
	}
	return l.check.confirmed
}

func (c *Core) answerNameChecks(byName map[string]hpcclient.Node) {
	l := &c.looks
	for _, check := range l.checked {
		if check.confirmed = !check.answeredAt.IsZero() && check.agrees(byName[check.name]); check.confirmed {
			l.confirmed = append(l.confirmed, check)
		}
		check.answeredAt, check.entry = c.now, byName[check.name]
	}
	l.checked = nil
	l.pending = slices.DeleteFunc(l.pending, func(check *nameCheck) bool { return check.confirmed })
}

func (c *Core) expireNameChecks() {
	l := &c.looks
	for len(l.confirmed) > 0 && c.now.Sub(l.confirmed[0].answeredAt) > nameShelfLife {
		if oldest := l.confirmed[0]; l.names[oldest.name] == oldest {
			delete(l.names, oldest.name)
		}
		l.confirmed[0], l.confirmed = nil, l.confirmed[1:]
	}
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

	if check == nil || !check.confirmed || check.entry.Phase == hpcclient.Missing {
		return ""
	}
	entry := check.entry
	if entry.Phase == hpcclient.Unapproved && (hpcclient.Node{Groups: c.config.DefaultGroups}).InGroups(entry.Groups...) {
		return ""
	}
	ours := entry.InGroups(c.config.OwnerGroup) || row != nil && row.OwnsEntry
	// A live entry in our group belongs to another controller, or has yet to notice its death.
	alive := entry.InService() && entry.Health != hpcclient.Failed || entry.Activity == hpcclient.Busy
	if !ours || alive || entry.Phase == hpcclient.Rejected {
		return nameCollision
	}
	return ""
}

// clearLeftover starts to remove a dead entry from the host's earlier life, so
// that the new life inherits neither its groups nor its state.
func (c *Core) clearLeftover(p *pool, l *lot) (started bool) {
	phase := l.check.entry.Phase
	if phase == hpcclient.Missing || phase == hpcclient.Unapproved || c.nodes.Get(l.name) != nil || c.config.DryRun {
		return false
	}
	_, err := c.add(heartbeat.Record{
		Host: l.Host, Pool: p.Name, AgentID: l.AgentID,
		State: heartbeat.Closing, Reason: leftover, OwnsEntry: true, TaskEnded: true,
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
