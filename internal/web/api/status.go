package api

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// mostUrgent bounds ?limit=, whose nodes are sorted on the control loop.
const mostUrgent = 500

func (s *Server) status(r *http.Request) (*body, error) {
	selection, err := selectionIn(r.URL.Query())
	if err != nil {
		return nil, err
	}
	taken := s.snapshot(question{nodes: selection})
	if taken.stuck() {
		return nil, taken.err
	}
	return taken.reply(), nil
}

func selectionIn(query url.Values) (selection grow.Selection, err error) {
	given := slices.DeleteFunc([]string{"nodes", "node", "limit"}, func(key string) bool { return !query.Has(key) })
	switch {
	case len(given) > 1:
		err = refuse(BadRequest, "give only one of nodes, node and limit")
	case query.Has("nodes"):
		if selection.All, err = strconv.ParseBool(query.Get("nodes")); err != nil {
			err = refuse(BadRequest, "nodes must be true or false")
		}
	case query.Has("node"):
		if selection.Name = query.Get("node"); selection.Name == "" {
			err = refuse(BadRequest, "node must be the name of a node or its host")
		}
	case query.Has("limit"):
		if selection.Urgent, err = strconv.Atoi(query.Get("limit")); err != nil || selection.Urgent < 1 || selection.Urgent > mostUrgent {
			err = refuse(BadRequest, "limit must be a whole number from 1 to %d", mostUrgent)
		}
	default:
		selection.All = true
	}
	return selection, err
}

// queryFor is the reverse of selectionIn.
func queryFor(selection grow.Selection) url.Values {
	switch {
	case selection.All:
		return nil
	case selection.Urgent > 0:
		return url.Values{"limit": {strconv.Itoa(selection.Urgent)}}
	case selection.Name != "":
		return url.Values{"node": {selection.Name}}
	}
	return url.Values{"nodes": {"false"}}
}

// StatusOf puts an active controller's status in the API's terms, without its version and its lender.
func StatusOf(s grow.Status) Status {
	status := Status{
		Time: s.Time.UTC(), Role: Active, TearingDown: s.TearingDown,
		Mesos:      Mesos{Subscribed: s.Connected, FrameworkID: s.LenderID},
		Head:       Head{DemandKnown: s.DemandKnown, DemandReadAt: s.DemandReadAt.UTC(), NodesKnown: !alerted(s, grow.ReasonNodesUnknown)},
		StateSaved: !alerted(s, grow.ReasonStateUnsaved),
		Alerts:     each(s.Alerts, alertOf), Pools: each(s.Pools, poolOf), Nodes: each(s.Nodes, nodeOf),
		Unserved: s.Unserved, MaxTotalNodes: maximum(s.MaxTotalNodes), Leases: each(s.Leases, leaseOf), Reclaims: each(s.Reclaims, reclaimOf),
		FailedHosts: each(s.Hosts, func(h grow.HostRecord) FailedHost {
			return FailedHost{Host: h.Host, Failures: h.Failures, Quarantined: h.Until.After(s.Time), Until: h.Until.UTC(), Cause: h.Cause, ByHand: h.ByHand}
		}),
	}
	status.Ready = len(status.obstacles()) == 0
	return status
}

// obstacles lists what keeps an active controller from being ready.
func (s Status) obstacles() (found []string) {
	if !s.Mesos.Subscribed {
		found = append(found, eventlog.Meaning(grow.ReasonMesosDisconnected))
	}
	if !s.Head.DemandKnown {
		found = append(found, "the head's demand is not known")
	}
	if !s.StateSaved {
		found = append(found, "the state cannot be saved")
	}
	return found
}

func alerted(s grow.Status, why heartbeat.Reason) bool {
	return slices.ContainsFunc(s.Alerts, func(alert grow.Event) bool { return alert.Reason == why })
}

// each never returns nil, which JSON would show as null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func alertOf(event grow.Event) Alert {
	line := eventlog.LineOf(event)
	return Alert{
		Reason: line.Reason, Meaning: eventlog.Meaning(line.Reason), Since: event.Time.UTC(),
		Pool: line.Pool, Node: line.Node, Detail: line.Detail,
	}
}

func poolOf(p grow.PoolStatus) Pool {
	return Pool{
		Name: p.Name, Removed: p.Removed, Paused: p.Paused, OnlyBorrowing: p.OnlyBorrowing, PausedUntil: p.PausedUntil.UTC(), Braked: p.Braked, Probing: p.Probing,
		Limits: Limits{
			MinNodes: p.Limits.MinNodes, MaxNodes: maximum(p.Limits.MaxNodes), MaxCores: maximum(p.Limits.MaxCores),
			SpareNodes: p.Limits.Spares, Window: p.Window,
		},
		Recycling: !p.RecycleBefore.IsZero(), Outdated: p.Outdated, Warm: p.WarmNodes, JoinSeconds: units.Rounded(p.JoinTime.Seconds()), BelowLeases: p.BelowLeases,
		Demand: p.Demand, Lack: p.Lack, Held: p.Held, Arriving: p.Arriving, Busy: p.Busy, Unhealthy: p.Unhealthy, Idle: p.Idle, States: p.States,
		BelowMinimum: p.BelowMinimum, BelowSpares: p.BelowSpares, WantingSince: p.WantingSince.UTC(), Blocked: p.Blocked,
		Refusals: each(p.Refusals, func(r grow.Refusal) grow.Refusal {
			r.Until = r.Until.UTC()
			return r
		}),
		Ignored: append([]hpcclient.Ignored{}, p.Ignored...),
	}
}

func maximum(limit int) *int {
	if limit >= grow.Unlimited {
		return nil
	}
	return &limit
}

func nodeOf(n grow.NodeStatus) Node {
	if n.State != heartbeat.Draining {
		n.Departure = heartbeat.Departure{}
	}
	return Node{
		Name: n.Name, Host: n.Host, Pool: n.Pool, TaskID: n.TaskID, Cores: n.Cores,
		State: n.State, Reason: n.Reason, Since: n.Since.UTC(), BorrowedAt: n.BorrowedAt.UTC(), LastHeartbeat: n.SeenAt.UTC(),
		Phase: n.Entry.Phase, Health: n.Entry.Health, Activity: n.Entry.Activity,
		MayHoldJob: n.MayHoldJob, Unreachable: n.Unreachable, Troubled: n.Troubled,
		Deadline: n.Deadline.UTC(), DeadlineReason: n.DeadlineReason, KeptFor: n.KeptFor,
		Lease: n.Lease, Warm: n.Warm, Outdated: n.Outdated, DueBack: n.Departure.Due.UTC(), Hedge: n.Departure.Hedge,
	}
}
