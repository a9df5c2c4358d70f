package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const longestName = 64

// plainName leaves out what Slurm would read as a list, a range or an expression.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// change is one thing done to nodes. The zero change deletes them.
type change struct {
	state, reason string
	// These replace the nodes' lists, and have commas between their items.
	features, activeFeatures string
}

var (
	resume   = change{state: "RESUME"}
	drain    = change{state: "DRAIN", reason: "hpcpool is returning this machine"}
	setDown  = change{state: "DOWN", reason: "hpcpool lost this machine"}
	deletion = change{}
)

// Apply implements [hpcclient.Head].
func (c *Client) Apply(ctx context.Context, order hpcclient.Order) error {
	// Without a deadline there is no stray one. The end of an order that sets one puts it on the last list.
	if last := c.lastReservations.Load(); last == nil || len(deadlinesAmong(*last)) > 0 || order.Step == hpcclient.SetDeadline {
		defer c.liftStrayDeadlines(ctx)
	}
	switch order.Step {
	case hpcclient.Admit:
		// Slurm has no approval.
		return nil
	case hpcclient.Group:
		return c.addToGroups(ctx, order.Names, order.Groups)
	case hpcclient.Ungroup:
		return c.takeFromGroups(ctx, order.Names, order.Groups)
	case hpcclient.Resume:
		return c.resume(ctx, order.Names)
	case hpcclient.SetDeadline:
		return c.setDeadline(ctx, order.Names, order.Deadline)
	case hpcclient.Drain:
		return c.drain(ctx, order.Names)
	case hpcclient.Remove:
		return c.remove(ctx, order.Names)
	}
	return fmt.Errorf("there is no step %q", order.Step)
}

// resume is safe to repeat. It undoes no drain but ours, and the one with which a node joins.
func (c *Client) resume(ctx context.Context, names []string) error {
	return c.alter(ctx, names, nil, func(n nodeRecord) ([]change, error) {
		if why := cmp.Or(n.othersReasons()); why != "" {
			return nil, errors.New("stays out of service, for: " + why)
		}
		if n.drained() {
			return []change{resume}, nil
		}
		return nil, nil
	})
}

// drain is safe to repeat, and keeps an administrator's
// reason. It replaces one of Slurm's, which would bar a record that has to stay. A name that is not listed is sent too, since a list can hide a node.
func (c *Client) drain(ctx context.Context, names []string) error {
	err := c.alter(ctx, names, []change{drain}, func(n nodeRecord) ([]change, error) {
		switch fault, byAdministrator := n.othersReasons(); {
		case n.drained() && fault == "":
			return nil, nil
		case byAdministrator != "":
			return []change{{state: drain.state, reason: n.Reason}}, nil
		}
		return []change{drain}, nil
	})
	if err != nil && strings.Contains(err.Error(), "Invalid node name") {
		return fmt.Errorf("%w: %w", hpcclient.ErrUnknownName, err)
	}
	return err
}

// alter reads the nodes, and makes the changes that plan finds each to need,
// since Slurm refuses one that was made already. It returns the first failure,
// but a node that is refused holds up no other. A name that is not listed gets
// the changes ifUnlisted, and is an error if that is nil.
func (c *Client) alter(ctx context.Context, names []string, ifUnlisted []change, plan func(nodeRecord) ([]change, error)) error {
	if len(names) == 0 {
		return nil
	}
	records, err := c.nodes.readWhole(ctx, c)
	if err != nil {
		return err
	}
	defer c.nodes.forget()
	byName := make(map[string]nodeRecord, len(records))
	for _, record := range records {
		byName[record.Name] = record
	}

	var first error
	due := map[change][]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var changes []change
		var err error
		record, listed := byName[name]
		switch {
		case !plainName.MatchString(name) || len(name) > longestName || strings.EqualFold(name, "ALL"):
			err = errors.New("has a name that Slurm could take for several nodes, so it is left alone")
		case !listed && ifUnlisted != nil:
			changes = ifUnlisted
		case !listed:
			err = errors.New("is not listed")
		case !c.owns(record):
			err = fmt.Errorf("is not a dynamic node with the feature %s, so it is left alone", c.config.OwnerFeature)
		default:
			changes, err = plan(record)
		}
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("node %s %w", quote(name), err))
		}
		for _, k := range changes {
			due[k] = append(due[k], name)
		}
	}
	// A deletion has no state, and so comes last.
	for _, k := range slices.SortedFunc(maps.Keys(due), func(a, b change) int {
		return cmp.Or(cmp.Compare(b.state, a.state), cmp.Compare(a.reason, b.reason), cmp.Compare(a.features, b.features))
	}) {
		first = cmp.Or(first, c.apply(ctx, k, due[k]))
	}
	return first
}

func (c *Client) apply(ctx context.Context, k change, names []string) error {
	used, err := c.findAPI(ctx)
	if err != nil {
		return err
	}
	if !used.version.changesNodes() {
		return c.applyByScontrol(ctx, k, names)
	}
	request := call{method: http.MethodDelete}
	if k != deletion {
		request.method = http.MethodPost
		if request.body, err = json.Marshal(struct {
			State          []string `json:"state,omitempty"`
			Reason         string   `json:"reason,omitempty"`
			Features       []string `json:"features,omitempty"`
			ActiveFeatures []string `json:"features_act,omitempty"`
		}{commaList(k.state), k.reason, commaList(k.features), commaList(k.activeFeatures)}); err != nil {
			return err
		}
	}
	var first error
	for _, name := range names {
		request.route = "node/" + name
		_, err := c.do(ctx, request)
		if first = cmp.Or(first, err); err != nil && !isRefusal(err) {
			break
		}
	}
	return first
}
