package heartbeat

import (
	"slices"
	"strings"
)

// Entry is what the head said about a node in one reply.
// The zero Entry means that the reply left the node out.
type Entry struct {
	// Name is spelt as the head spells it.
	Name     string
	Phase    Phase
	Health   Health
	Activity Activity
	// Presumed marks a node that is called idle only for being out of service.
	Presumed bool
	Groups   []string
}

// Phase is where a node stands in the head's own life cycle.
type Phase string

// The phases, in the order a node passes through them. Barred covers a node
// that an administrator rejected, and any phase that is not understood.
const (
	Missing    Phase = ""
	Unapproved Phase = "unapproved"
	Preparing  Phase = "preparing"
	Offline    Phase = "offline"
	Starting   Phase = "starting"
	Online     Phase = "online"
	Emptying   Phase = "draining"
	Removing   Phase = "removing"
	Barred     Phase = "barred"
)

// Health is the head's opinion of a node. The zero value is "no opinion".
type Health string

// The opinions a head can hold.
const (
	Healthy Health = "healthy"
	Failed  Health = "failed"
)

// Activity says whether a node has a job. The zero value is "not known".
type Activity string

// The answers a head can give.
const (
	Idle Activity = "idle"
	Busy Activity = "busy"
)

// Ready reports whether the head would give the node a job now.
func (e Entry) Ready() bool { return e.Phase == Online && e.Health == Healthy }

// InService reports whether the node is in a phase in which it can have jobs.
func (e Entry) InService() bool {
	return e.Phase == Starting || e.Phase == Online || e.Phase == Emptying
}

// Silent reports whether the entry says nothing that can be trusted about jobs.
func (e Entry) Silent() bool { return e.Phase == Missing || e.Phase == Barred }

// InGroups reports whether the node is in all the groups, in any case.
func (e Entry) InGroups(groups ...string) bool {
	for _, group := range groups {
		if !slices.ContainsFunc(e.Groups, func(g string) bool { return g == group || strings.EqualFold(g, group) }) {
			return false
		}
	}
	return true
}

func (e Entry) looksDead() bool { return e.Silent() || e.Health == Failed || e.Phase == Unapproved }

func (e Entry) sameAs(other Entry) bool {
	return e.Phase == other.Phase && e.Health == other.Health && e.Activity == other.Activity && e.Presumed == other.Presumed
}

// byRisk lists the phases from the least to the most likely to have a job.
var byRisk = []Phase{Missing, Unapproved, Preparing, Removing, Barred, Offline, Starting, Emptying, Online}

// Merge makes one entry of two that have the same name. It keeps every sign of life or of a job.
func (e Entry) Merge(other Entry) Entry {
	risk := slices.Index(byRisk, other.Phase) - slices.Index(byRisk, e.Phase)
	if risk > 0 || risk == 0 && e.Health == Failed {
		e, other = other, e
	}
	if other.Activity == Busy {
		e.Activity, e.Presumed = Busy, false
	}
	return e
}
