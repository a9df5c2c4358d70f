package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func (v *statusView) hosts() {
	var rows []statusRow
	for _, host := range v.status.FailedHosts {
		if host.Quarantined {
			rows = append(rows, statusRow{nil, []string{host.Host, v.clock(host.Until), fmt.Sprint(host.Failures), host.Cause}})
		}
	}
	v.table("QUARANTINED UNTIL FAILURES CAUSE", rows, mostHostsShown, "hosts")
}

func (v *statusView) nodes() {
	nodes, total := slices.Clone(v.status.Nodes), 0
	for _, p := range v.status.Pools {
		total += p.States.Total() + p.States.Closed
	}
	if total > mostNodesShown {
		v.stateCounts()
	}
	// Of more than are shown, the controller has sent the most urgent first.
	if len(nodes) >= total {
		slices.SortFunc(nodes, func(a, b api.Node) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name)) })
	}

	rows := make([]statusRow, len(nodes))
	for i, n := range nodes {
		rows[i].cells = []string{
			n.Name, n.Pool, string(n.State), string(n.Reason), units.Span(v.status.Time.Sub(n.Since)), v.ago(n.LastHeartbeat), onTheHead(n), v.next(n),
		}
		if n.Outdated {
			rows[i].cells[2] += " (older setup)"
		}
		if n.Troubled {
			rows[i].colour = plain.Yellow
		} else if n.State == heartbeat.Closed {
			rows[i].colour = plain.Dim
		}
	}
	v.table("NODE POOL STATE REASON AGE HEARTBEAT HEAD NEXT", rows, len(rows), "nodes")
	v.noteHidden(total-len(rows), "nodes")
}

func (v *statusView) stateCounts() {
	var rows []statusRow
	for _, p := range v.status.Pools {
		c := p.States
		rows = append(rows, statusRow{nil, append([]string{p.Name}, strings.Fields(fmt.Sprint(c.Provisioning, c.Running, c.Draining, c.Closing, c.Closed))...)})
	}
	v.table("POOL PROVISIONING RUNNING DRAINING CLOSING CLOSED", rows, len(rows), "pools")
}

func onTheHead(n api.Node) string {
	if n.Health == hpcclient.Failed {
		return string(n.Phase) + " failed"
	}
	return strings.TrimSpace(string(n.Phase) + " " + string(n.Activity))
}

// timeoutFor names a deadline by its flag, where its reason would read as the node's state.
var timeoutFor = map[heartbeat.Reason]string{grow.ReasonIdle: "idle-timeout", grow.ReasonUnhealthy: "heartbeat-timeout"}

func (v *statusView) next(n api.Node) string {
	timeout := cmp.Or(timeoutFor[n.DeadlineReason], string(n.DeadlineReason))
	switch {
	case n.KeptFor == grow.ReasonLease:
		return "kept (lease " + n.Lease + ")"
	case n.Hedge:
		return "back if others are free first"
	case !n.DueBack.IsZero():
		return "due back " + v.clock(n.DueBack)
	case n.Warm:
		return "warm for up to " + units.Span(n.Deadline.Sub(v.status.Time))
	case n.KeptFor != "":
		return "kept (" + string(n.KeptFor) + ")"
	case n.Deadline.IsZero():
		return ""
	case !n.Deadline.After(v.status.Time):
		return timeout + " due"
	}
	return timeout + " in " + units.Span(n.Deadline.Sub(v.status.Time))
}
