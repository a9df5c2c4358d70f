package mesos

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// objectionMends says how a machine that a pool can never take could be made to fit.
var objectionMends = map[heartbeat.Reason]string{
	grow.ReasonWrongOS:       "give the agents the attribute os with the pool's value, or change --os",
	grow.ReasonWrongGroup:    "give the agents the attribute node_group with the pool's group, or change --node-group",
	grow.ReasonConstraint:    "loosen the pool's --constraint, or give the agents those attributes",
	grow.ReasonTooSmall:      "lower --min-cores, --min-memory or --min-gpus",
	grow.ReasonAtMaximum:     "raise --max-cores to one machine's cores at least",
	grow.ReasonHasGPUs:       "set --min-gpus or --allow-gpus",
	grow.ReasonBadHostName:   "start the agents with a --hostname that is a DNS name, not an address",
	grow.ReasonNotWhole:      "make each agent's cores attribute equal to its cpus resource",
	grow.ReasonNameCollision: "rename the machine, or remove the entry of that name from the head",
}

func (e exam) checkAgents(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("agents", "")
	agents, err := e.operator.Agents(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Warn("the pools cannot be matched against them, and run would borrow only machines with a cores attribute, and keep none warm: %v", err).
			WithMend("let the login call GET_AGENTS on the master's operator API, or give every agent a cores attribute and try 'hpcpool run --dry-run'")}
	}
	if len(agents) == 0 {
		return []diagnosis.Finding{about.Fail("the master lists none").WithMend("start the agents, and check that --mesos names their cluster")}
	}
	var suitable []string
	for _, agent := range agents {
		if slices.ContainsFunc(e.Policy.Pools, func(p grow.Pool) bool { return objection(&p, agent, agent.Total) == "" }) {
			suitable = append(suitable, agent.Host)
		}
	}
	taken, nameFindings := e.CheckNames(ctx, suitable)
	found := []diagnosis.Finding{about.OK("the master lists %s", units.Counted(len(agents), "agent"))}
	for _, pool := range e.Policy.Pools {
		found = append(found, matchAgents(&pool, agents, taken).findings(pool.Name)...)
		found = append(found, checkConstraints(&pool, agents)...)
	}
	return append(found, nameFindings...)
}

// objection is what the pool would say to an offer of that much of the agent.
func objection(pool *grow.Pool, agent framework.Agent, offered framework.Resources) heartbeat.Reason {
	offer := Describe(framework.Offer{AgentID: agent.ID, Host: agent.Host, Attributes: agent.Attributes, Resources: offered}, agent.Total.CPUs)
	return pool.Objection(&offer)
}

// matching sorts the agents' hosts by what they are to one pool.
type matching struct {
	free, busy, inactive []string
	never                map[heartbeat.Reason][]string
}

func matchAgents(pool *grow.Pool, agents []framework.Agent, nameTaken map[string]bool) matching {
	m := matching{never: map[heartbeat.Reason][]string{}}
	for _, a := range agents {
		unused := framework.Resources{
			CPUs: a.Total.CPUs - a.Allocated.CPUs, MemoryMB: a.Total.MemoryMB - a.Allocated.MemoryMB, GPUs: a.Total.GPUs - a.Allocated.GPUs,
		}
		switch why := objection(pool, a, a.Total); {
		case why != "":
			m.never[why] = append(m.never[why], a.Host)
		case pool.Schedule == nil && math.Round(a.Total.CPUs) > float64(pool.Limits.MaxCores):
			m.never[grow.ReasonAtMaximum] = append(m.never[grow.ReasonAtMaximum], a.Host)
		case nameTaken[a.Host]:
			m.never[grow.ReasonNameCollision] = append(m.never[grow.ReasonNameCollision], a.Host)
		case !a.Active:
			m.inactive = append(m.inactive, a.Host)
		case objection(pool, a, unused) != "":
			m.busy = append(m.busy, a.Host)
		default:
			m.free = append(m.free, a.Host)
		}
	}
	return m
}

func (m matching) findings(pool string) []diagnosis.Finding {
	about := diagnosis.About("pool-agents", pool)
	// The commonest objection first, since its mend helps most.
	objections := slices.SortedFunc(maps.Keys(m.never), func(a, b heartbeat.Reason) int {
		return cmp.Or(len(m.never[b])-len(m.never[a]), cmp.Compare(a, b))
	})
	var found []diagnosis.Finding
	switch {
	case len(m.free) > 0:
		found = append(found, about.OK("%s could be borrowed now", units.Counted(len(m.free), "agent")).Naming(m.free))
	case len(m.busy)+len(m.inactive) > 0:
		found = append(found, about.Warn("agents match, but none is free now").
			WithMend("nothing if this pool holds them; otherwise wait, or have the lender free whole machines"))
	default:
		found = append(found, about.Fail("no agent can ever be borrowed, mostly for %s", objections[0]).
			WithMend("%s", cmp.Or(objectionMends[objections[0]], "see the reasons below")))
	}
	if len(m.busy) > 0 {
		found = append(found, diagnosis.About("pool-busy", pool).OK("%s would match, but in use now", units.Counted(len(m.busy), "agent")).Naming(m.busy))
	}
	if len(m.inactive) > 0 {
		found = append(found, diagnosis.About("pool-inactive", pool).OK("%s would match, but disconnected or deactivated now", units.Counted(len(m.inactive), "agent")).Naming(m.inactive))
	}
	for _, why := range objections {
		found = append(found, neverFinding(diagnosis.About("pool-never", pool), why, m.never[why]))
	}
	return found
}

// neverFinding warns of what is wrong with a machine. That it is another pool's kind is no fault.
func neverFinding(about diagnosis.Topic, why heartbeat.Reason, hosts []string) diagnosis.Finding {
	f := about.OK("%s, %s: %s", units.Counted(len(hosts), "agent"), why, meaning(why)).Naming(hosts)
	if why == grow.ReasonNotWhole || why == grow.ReasonBadHostName || why == grow.ReasonNameCollision {
		f.Outcome, f.Mend = diagnosis.Warning, objectionMends[why]
	}
	return f
}

// meaning differs from the log's where an objection is lasting only for one of its causes.
func meaning(why heartbeat.Reason) string {
	switch why {
	case grow.ReasonNotWhole:
		return "the machine declares fewer cpus than its cores attribute"
	case grow.ReasonAtMaximum:
		return "the machine alone has more cores than the pool may hold"
	}
	for _, reason := range grow.Reasons() {
		if reason.Reason == why {
			return reason.Meaning
		}
	}
	return ""
}
