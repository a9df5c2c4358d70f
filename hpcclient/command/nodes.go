package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// UnknownPhase stands for a phase that is missing or not understood. Such a node may be taking
// jobs, so it must count as in service, and never as ready or drained. No program can give it.
const UnknownPhase = hpcclient.Starting

// Nodes gives the whole list with [hpcclient.ErrActivityUnknown] if some values are not
// understood, so that one odd node does not hold up the rest.
func (c *Client) Nodes(ctx context.Context, hosts []string) ([]hpcclient.Node, error) {
	if len(hosts) == 0 {
		return nil, ctx.Err()
	}
	output, err := c.call(ctx, nodesVerb, request{Hosts: slices.Compact(slices.Sorted(slices.Values(hosts)))})
	if err != nil {
		return nil, err
	}
	nodes, err := parseNodes(output, hosts)
	if err != nil {
		err = c.fault(nodesVerb, "%w", err)
	}
	return nodes, err
}

type nodesReply struct {
	Nodes []entry `json:"nodes"`
}

// entry takes values of any type, so that a wrong one spoils only itself.
type entry struct {
	Name     string         `json:"name"`
	Phase    jsontext.Value `json:"phase"`
	Health   jsontext.Value `json:"health"`
	Activity jsontext.Value `json:"activity"`
}

// unknowns describes the values that were not understood.
type unknowns []string

func (u unknowns) Error() string {
	const shown = 3
	text := "printed " + strings.Join(u[:min(len(u), shown)], "; ")
	if len(u) > shown {
		text += "; and " + units.Counted(len(u)-shown, "more such value")
	}
	return text
}

func (unknowns) Is(target error) bool { return target == hpcclient.ErrActivityUnknown }

func parseNodes(output []byte, hosts []string) (nodes []hpcclient.Node, err error) {
	reply, err := decode[nodesReply](output)
	if err != nil {
		return nil, err
	}
	if reply.Nodes == nil {
		return nil, fmt.Errorf(`printed no "nodes" list in %s: for none, print {"nodes": []}`, web.Excerpt(output))
	}
	const unlisted = -1
	places := make(map[string]int, len(hosts))
	for _, host := range hosts {
		places[keyOf(host)] = unlisted
	}
	var odd unknowns
	for _, e := range reply.Nodes {
		if e.Name == "" || len(e.Name) > longestName || oneLine([]byte(e.Name)) != e.Name {
			// It could be any of the hosts, and the only word of a job there.
			return nil, errors.New(`printed a node whose "name" is missing, or is no host's name`)
		}
		switch i, asked := places[keyOf(e.Name)]; {
		case !asked:
		case i == unlisted:
			places[keyOf(e.Name)], nodes = len(nodes), append(nodes, e.node(&odd))
		default:
			nodes[i] = merge(nodes[i], e.node(&odd))
		}
	}
	if odd != nil {
		return nodes, odd
	}
	return nodes, nil
}

func keyOf(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return strings.ToUpper(short)
}

func (e entry) node(odd *unknowns) hpcclient.Node {
	node := hpcclient.Node{
		Name:     e.Name,
		Phase:    oneOf(odd, e.Name, "phase", e.Phase, hpcclient.Online, hpcclient.Draining, hpcclient.Offline),
		Health:   oneOf(odd, e.Name, "health", e.Health, hpcclient.Healthy, hpcclient.Failed),
		Activity: oneOf(odd, e.Name, "activity", e.Activity, hpcclient.Idle, hpcclient.Busy),
	}
	if node.Phase == "" {
		node.Phase = UnknownPhase
		if node.Activity == hpcclient.Idle {
			// It could take a job at any moment.
			node.Activity = ""
		}
	}
	return node
}

// oneOf returns "" for any other value, and notes it.
func oneOf[Word ~string](odd *unknowns, name, key string, value jsontext.Value, words ...Word) Word {
	var word Word
	if json.Unmarshal(value, &word) == nil && slices.Contains(words, word) {
		return word
	}
	if len(value) == 0 {
		*odd = append(*odd, fmt.Sprintf("no %s for %s", key, name))
	} else {
		*odd = append(*odd, fmt.Sprintf("the %s %s for %s, which is not one of %v", key, web.Excerpt([]byte(value)), name, words))
	}
	return ""
}

// merge calls a node idle, or failed, only if both of its entries do.
func merge(a, b hpcclient.Node) hpcclient.Node {
	merged := a.Merge(b)
	if a.Activity != b.Activity && merged.Activity != hpcclient.Busy {
		merged.Activity = ""
	}
	if a.Health != b.Health && merged.Health == hpcclient.Failed {
		merged.Health = ""
	}
	return merged
}
