package grow

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// headView holds what the head last said, and the reads that decisions wait for.
// What it said of each node is in the node's row.
type headView struct {
	*round

	demand map[string]hpcclient.Demand
	// demandAskedAt is when the last good figure was asked for.
	demandAskedAt time.Time
	// keysAddedAt outdates earlier figures, since a head may check only the work that someone serves.
	keysAddedAt time.Time
	demandErr   error
	// demandStale is set while the next figure is long overdue.
	demandStale   bool
	demandAwaited bool
	// unserved describes the demand that no pool serves.
	unserved       string
	unservedAmount Amount

	awaited nodeSet
	// sweepAwaited is set from a node's death until all have been read, since the brake must know whether it is alone.
	sweepAwaited bool
	// readTook is of the last read that was answered.
	readTook time.Duration
	nodesErr error
	// blindSince is when the first of the reads that keep failing was asked.
	blindSince time.Time

	// checks are by node name. The lists are oldest first, and may hold checks that were dropped.
	checks             map[string]*nameCheck
	pending, confirmed []*nameCheck
}

func newHeadView(r *round) *headView {
	return &headView{round: r, demandAwaited: true, awaited: nodeSet{slot: awaitedSlot}, checks: map[string]*nameCheck{}}
}

func (v *headView) isDemandKnown() bool {
	return v.demandErr == nil && !v.demandStale && v.demandAskedAt.After(v.keysAddedAt)
}

func (v *headView) takeDemand(byKey map[string]hpcclient.Demand, err error, askedAt time.Time) {
	v.demandErr = err
	if err == nil {
		v.demand, v.demandAskedAt, v.demandStale = byKey, cmp.Or(askedAt, v.now), false
		v.demandAwaited = !v.isDemandKnown()
	}
}

// awaitDemand asks for a figure from that time on, unless there is one.
func (v *headView) awaitDemand(from time.Time) {
	if v.demandAskedAt.Before(from) {
		v.demandAwaited = v.demandAwaited || v.reached(from)
		v.wakeAt(from)
	}
}

// awaitNode asks for a read of the node from that time on, unless there is one.
func (v *headView) awaitNode(n *node, from time.Time) {
	switch {
	case n.WasReadSince(from):
	case v.reached(from):
		v.awaited.put(n, true)
	default:
		v.wakeAt(from)
	}
}

// read asks about the nodes, and about the names that are being checked.
func (v *headView) read(nodes iter.Seq[*node], sweep bool) NodeRead {
	read := NodeRead{Sweep: sweep, AskedAt: v.now}
	for n := range nodes {
		read.Hosts = append(read.Hosts, shortName(n.Host))
	}
	checks := v.pending[:min(len(v.pending), mostAtOnce)]
	read.Hosts = slices.Grow(read.Hosts, len(checks))
	for _, check := range checks {
		read.Hosts = append(read.Hosts, shortName(check.host))
	}
	return read
}

func shortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

func (v *headView) endRound(rows int) {
	v.expireChecks()
	if rows == 0 && len(v.pending) == 0 {
		// With nothing to read, there is nothing that we fail to see.
		v.nodesErr, v.blindSince, v.sweepAwaited = nil, time.Time{}, false
	}
	v.raiseFor(ReasonDemandUnknown, v.demandErr)
	v.raiseFor(ReasonNodesUnknown, v.nodesErr)
	if v.unserved != "" {
		v.raise(ReasonUnservedDemand, Event{}, v.unserved)
	}
}
