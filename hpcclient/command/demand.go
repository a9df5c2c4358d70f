package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const (
	largestAmount = 1_000_000_000
	longestName   = 255
)

var errNoAmount = fmt.Errorf("is not a number from 0 to %d", largestAmount)

// Demand is all or nothing: a part that is not understood could be work that waits.
func (c *Client) Demand(ctx context.Context) (map[string]hpcclient.Demand, error) {
	output, err := c.call(ctx, demandVerb, request{})
	if err != nil {
		return nil, err
	}
	demand, err := parseDemand(output)
	if err != nil {
		return nil, c.fault(demandVerb, "%w", err)
	}
	return demand, nil
}

type demandReply struct {
	Demand map[string]groupDemand `json:"demand"`
	// Rest takes the other keys at the top, which alone may be unknown.
	Rest jsontext.Value `json:",embed"` //nolint:staticcheck // It knows only the option's former name.
}

type groupDemand struct {
	Cores   amount        `json:"cores"`
	Nodes   amount        `json:"nodes"`
	Sockets amount        `json:"sockets"`
	Jobs    given[shapes] `json:"jobs"`
}

type shapes []given[shape]

type shape struct {
	Count     amount      `json:"count"`
	Cores     amount      `json:"cores"`
	Nodes     amount      `json:"nodes"`
	GPUs      amount      `json:"gpus"`
	MemoryMB  amount      `json:"memory_mb"`
	Exclusive given[bool] `json:"exclusive"`
}

// given tells a key that is left out from a zero value, and does not let null pass for either.
type given[Value any] struct {
	value Value
	isSet bool
}

func (g *given[Value]) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	if stream.PeekKind() == 'n' {
		return errors.Join(stream.SkipValue(), errors.New("it is null"))
	}
	g.isSet = true
	return json.UnmarshalDecode(stream, &g.value)
}

type amount given[float64]

func (a *amount) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || value < 0 || value > largestAmount {
		return errNoAmount
	}
	*a = amount{value, true}
	return nil
}

func (a amount) whole() int { return int(math.Ceil(a.value)) }

func parseDemand(output []byte) (map[string]hpcclient.Demand, error) {
	reply, err := decode[demandReply](output, json.RejectUnknownMembers(true))
	if err != nil {
		return nil, err
	}
	if reply.Demand == nil {
		return nil, fmt.Errorf(`printed no "demand" object in %s: for none, print {"demand": {}}`, web.Excerpt(output))
	}
	demand := make(map[string]hpcclient.Demand, len(reply.Demand))
	for _, name := range slices.Sorted(maps.Keys(reply.Demand)) {
		group, key := reply.Demand[name], strings.ToLower(name)
		switch {
		case name == "" || len(name) > longestName:
			return nil, fmt.Errorf("printed the group %s, whose name does not have 1 to %d bytes", web.Excerpt(name), longestName)
		case !group.Cores.isSet && !group.Nodes.isSet && !group.Sockets.isSet && !group.Jobs.isSet:
			return nil, fmt.Errorf(`printed no amount for the group %s: for none, print {"cores": 0} or leave it out`, web.Excerpt(name))
		}
		demand[key] = group.addedTo(demand[key])
	}
	for key, d := range demand {
		d.Jobs = countAlike(d.Jobs)
		demand[key] = d
	}
	return demand, nil
}

func (g groupDemand) addedTo(d hpcclient.Demand) hpcclient.Demand {
	d.Cores, d.Nodes, d.Sockets = d.Cores+g.Cores.value, d.Nodes+g.Nodes.value, d.Sockets+g.Sockets.value
	for _, listed := range g.Jobs.value {
		if job := listed.value.job(); job.Count > 0 {
			d.Jobs = append(d.Jobs, job)
		}
	}
	return d
}

func (s shape) job() hpcclient.Job {
	count, nodes := 1, max(s.Nodes.whole(), 1)
	if s.Count.isSet {
		count = s.Count.whole()
	}
	return hpcclient.Job{
		Count: count, Nodes: nodes, MaxNodes: nodes, Cores: max(s.Cores.whole(), nodes), GPUs: s.GPUs.whole(),
		MemoryPerNodeMB: s.MemoryMB.whole(), Exclusive: s.Exclusive.value,
	}
}

// countAlike lets a program list its jobs one by one. It keeps the queue's order.
func countAlike(jobs []hpcclient.Job) (counted []hpcclient.Job) {
	places := map[hpcclient.Job]int{}
	for _, job := range jobs {
		kind := job
		kind.Count = 0
		if i, seen := places[kind]; seen {
			counted[i].Count = min(counted[i].Count+job.Count, largestAmount)
		} else {
			places[kind], counted = len(counted), append(counted, job)
		}
	}
	return counted
}
