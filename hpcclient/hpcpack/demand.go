package hpcpack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

// demandLimit is far beyond any cluster, so a larger figure is a fault.
const demandLimit = 1e9

type growDecision struct {
	CoresToGrow, NodesToGrow, SocketsToGrow *float64
}

// Demand implements [hpcclient.Head]. Its keys are node groups.
func (c *Client) Demand(ctx context.Context) (map[string]hpcclient.Demand, error) {
	return read(ctx, c.heads, call{method: http.MethodPost, route: DemandRoute}, decodeDemand)
}

func decodeDemand(reply []byte) (map[string]hpcclient.Demand, error) {
	decisions, err := unmarshal[map[string]*growDecision](reply)
	if err != nil {
		return nil, err
	}
	demand := make(map[string]hpcclient.Demand, len(decisions))
	anyFigure := false
	// Sorted, because a sum of floats depends on its order.
	for _, group := range slices.Sorted(maps.Keys(decisions)) {
		decision := decisions[group]
		if decision == nil {
			return nil, fmt.Errorf("the demand of %s is null", web.Excerpt(group))
		}
		anyFigure = anyFigure || *decision != growDecision{}

		key := strings.ToLower(group)
		sum := demand[key]
		sum.Cores += amount(decision.CoresToGrow)
		sum.Nodes += amount(decision.NodesToGrow)
		sum.Sockets += amount(decision.SocketsToGrow)
		if most := max(sum.Cores, sum.Nodes, sum.Sockets); most > demandLimit {
			return nil, fmt.Errorf("the demand of %s is %g, over the limit of %g", web.Excerpt(group), most, demandLimit)
		}
		demand[key] = sum
	}
	if !anyFigure && hasOtherContent(reply) {
		return nil, errors.New("it has no CoresToGrow, NodesToGrow or SocketsToGrow")
	}
	return demand, nil
}

func amount(figure *float64) float64 {
	if figure == nil {
		return 0
	}
	return max(*figure, 0)
}

// hasOtherContent tells a reply without demand from one that is about something
// else, such as {"error":{"code":5}}.
func hasOtherContent(reply []byte) bool {
	entries, err := unmarshal[map[string]map[string]json.RawMessage](reply)
	for _, fields := range entries {
		for _, value := range fields {
			if string(value) != "null" {
				return true
			}
		}
	}
	return err != nil
}
