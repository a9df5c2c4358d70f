package explain

import (
	"fmt"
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
func (v View) FindHeld(name string) (grow.NodeStatus, error) {
	n, found := findNode(v.Status, name)
	switch {
	case !found:
		return n, unknownMachine("node", name, v.NodeNames())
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

func (v View) machineNames() []string {
	found := v.NodeNames()
	for _, host := range v.Hosts {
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
