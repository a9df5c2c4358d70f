package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// unknownError is a [grow.ErrNotFound] in words that help to find the right name.
type unknownError string

func (e unknownError) Error() string { return string(e) }
func (unknownError) Unwrap() error   { return grow.ErrNotFound }

func unknown(format string, args ...any) error { return unknownError(fmt.Sprintf(format, args...)) }

// FindPool takes a name in any case.
func FindPool(status grow.Status, name string) (grow.PoolStatus, error) {
	for _, p := range status.Pools {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	pools := poolNames(status)
	if guess := suggestion(name, pools); guess != "" {
		return grow.PoolStatus{}, unknown("there is no pool %.80q; %s", name, guess)
	}
	return grow.PoolStatus{}, unknown("there is no pool %.80q, only %s", name, firstFew(pools))
}

// FindLease takes a name in any case.
func FindLease(leases []grow.LeaseStatus, name string) (grow.LeaseStatus, error) {
	var known []string
	for _, l := range leases {
		if strings.EqualFold(l.Name, name) {
			return l, nil
		}
		known = append(known, l.Name)
	}
	return grow.LeaseStatus{}, unknown("%s", plain.Join("; ", fmt.Sprintf("there is no lease %.80q", name), suggestion(name, known)))
}

// FindHeld finds a node whose machine is still borrowed, by its name or its host's.
func FindHeld(status grow.Status, name string) (grow.NodeStatus, error) {
	n, found := findNode(status, name)
	switch {
	case !found:
		var held []string
		for _, other := range status.Nodes {
			if other.State != heartbeat.Closed {
				held = append(held, other.Name)
			}
		}
		return n, unknownMachine("node", name, held)
	case n.State == heartbeat.Closed || n.TaskEnded:
		return n, unknown("%s is no longer borrowed, so there is nothing to drain", n.Name)
	}
	return n, nil
}

// FindFailed finds the hosts of a name that have failed. A short name may fit several.
func FindFailed(status grow.Status, name string) ([]grow.HostRecord, error) {
	if n, found := findNode(status, name); found && !isHost(n.Host, name) {
		// The head cut the name short.
		name = n.Host
	}
	var found []grow.HostRecord
	var others []string
	for _, host := range status.Hosts {
		if isHost(host.Host, name) || host.ByHand && isHost(name, host.Host) {
			found = append(found, host)
		}
		others = append(others, host.Host)
	}
	switch guess := suggestion(name, others); {
	case len(found) > 0:
		return found, nil
	case len(others) == 0:
		return nil, unknown("%.80q is not quarantined, and neither is any other host", name)
	case guess != "":
		return nil, unknown("%.80q is not quarantined; %s", name, guess)
	}
	return nil, unknown("%.80q is not quarantined; the hosts that have failed are %s", name, firstFew(others))
}

func findNode(status grow.Status, name string) (grow.NodeStatus, bool) {
	for _, n := range status.Nodes {
		if strings.EqualFold(n.Name, name) || isHost(n.Host, name) {
			return n, true
		}
	}
	return grow.NodeStatus{}, false
}

// isHost takes a short name too, but not that of another domain.
func isHost(host, name string) bool {
	short, _, _ := strings.Cut(host, ".")
	return strings.EqualFold(host, strings.TrimSuffix(name, ".")) || strings.EqualFold(short, name)
}

func poolNames(status grow.Status) (found []string) {
	for _, p := range status.Pools {
		found = append(found, p.Name)
	}
	return found
}

func machineNames(status grow.Status) (found []string) {
	for _, n := range status.Nodes {
		found = append(found, n.Name)
	}
	for _, host := range status.Hosts {
		found = append(found, host.Host)
	}
	return found
}

func unknownMachine(what, name string, known []string) error {
	lead := fmt.Sprintf("there is no %s %.80q now", what, name)
	if guess := suggestion(name, known); guess != "" {
		return unknown("%s; %s", lead, guess)
	}
	return unknown("%s\n%s", lead, names{node: name}.fill("'hpcpool status' lists the machines that are borrowed, and 'hpcpool log --node NODE' has this one's past."))
}

// suggestion asks after the known name that is fewest slips of the hand away, or else
// the first that begins so. With neither, it is empty.
func suggestion(name string, known []string) string {
	const longestName = 63
	typed, _, _ := strings.Cut(strings.ToLower(name), ".")
	if len(typed) > longestName {
		return ""
	}
	best, begun, fewest := "", "", min(2+len(typed)/6, 4)
	for _, candidate := range known {
		short, _, _ := strings.Cut(strings.ToLower(candidate), ".")
		if slips := countSlips(typed, short); slips < fewest && !differInNumber(typed, short) {
			best, fewest = candidate, slips
		}
		if begun == "" && len(typed) >= 2 && strings.HasPrefix(short, typed) && !differInNumber(typed, short) {
			begun = candidate
		}
	}
	if best = cmp.Or(best, begun); best == "" {
		return ""
	}
	return "did you mean " + best + "?"
}

var number = regexp.MustCompile(`[1-9][0-9]*`)

// differInNumber tells cn06 from cn01, which is no slip but another machine, and must not be proposed for a drain.
func differInNumber(a, b string) bool {
	inA, inB := number.FindAllString(a, -1), number.FindAllString(b, -1)
	return len(inA) > 0 && len(inB) > 0 && !slices.Equal(inA, inB)
}

// countSlips is the edit distance, with two swapped letters as one slip.
func countSlips(a, b string) int {
	width := len(b) + 1
	cost := make([]int, (len(a)+1)*width)
	for at := range cost {
		i, j := at/width, at%width
		if i == 0 || j == 0 {
			cost[at] = i + j
			continue
		}
		cost[at] = 1 + min(cost[at-1], cost[at-width], cost[at-width-1])
		if a[i-1] == b[j-1] {
			cost[at] = cost[at-width-1]
		} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
			cost[at] = min(cost[at], 1+cost[at-2*width-2])
		}
	}
	return cost[len(cost)-1]
}
