package sim

import (
	"slices"
	"strconv"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// The head answers a look by two routes, as HPC Pack does. One gives each
// node's status, and the other lists the nodes that have no job.

// Lie is what a head gets wrong in its replies. Fields that are zero stay true.
type Lie struct {
	// Node is the one that it is about, or empty for all.
	Node string

	Phase  hpcclient.Phase
	Health hpcclient.Health
	// Omits leaves the node out of the status, and NoGroups its groups.
	Omits, NoGroups bool
	// Double lists a second entry in this phase, ahead of the true one.
	Double hpcclient.Phase

	// Activity is what the idle route implies.
	Activity hpcclient.Activity
}

func (h *Head) look(hosts []string) ([]hpcclient.Node, error) {
	h.Looks += len(hosts)
	if h.AfterLook != nil {
		defer h.AfterLook()
	}
	if h.Fault == Errors {
		return nil, errHead
	}
	answer := make([]hpcclient.Node, 0, len(hosts))
	lies := []Lie{h.faultAsLie(), h.Lie, h.LieOnce}
	for _, host := range hosts {
		if entry := h.Entries[h.sim.nodeName(host)]; entry != nil && !entry.Hidden && (h.Fault != PartialLists || h.sim.chance(0.5)) {
			answer = h.describe(answer, entry, lies)
			if h.LieOnce.isAbout(entry) {
				h.LieOnce = Lie{}
			}
		}
	}
	if len(answer) == 0 {
		return nil, nil
	}
	if h.Fault == IdleCheckFails {
		return answer, errHead
	}
	return answer, nil
}

func (h *Head) faultAsLie() (lie Lie) {
	if lie.Omits = h.Fault == EmptyLists; h.Fault == AllInError {
		lie.Health = hpcclient.Failed
	}
	return lie
}

func (l Lie) isAbout(entry *Entry) bool { return l.Node == "" || l.Node == entry.Name }

// describe adds what the head says of the entry to what it has shown so far.
func (h *Head) describe(shown []hpcclient.Node, entry *Entry, lies []Lie) []hpcclient.Node {
	status, first := h.status(entry), len(shown)
	listedIdle := entry.usedCores == 0 && (status.InService() || !h.IdleOmitsOffline) && (status.Health != hpcclient.Failed || h.Mourning > 0)
	for _, lie := range lies {
		switch {
		case !lie.isAbout(entry):
		case lie.Omits:
			return shown[:first]
		case lie.Phase != "":
			status.Phase = lie.Phase
		case lie.Health != "":
			status.Health = lie.Health
		case lie.NoGroups:
			status.Groups = nil
		case lie.Double != "":
			shown = append(shown, hpcclient.Node{Name: entry.Name, Phase: lie.Double})
		case lie.Activity != "":
			listedIdle = lie.Activity == hpcclient.Idle
		}
	}
	shown = append(shown, status)
	for i := first; i < len(shown); i++ {
		switch seen := &shown[i]; {
		case h.Fault == IdleCheckFails || seen.Phase == hpcclient.Rejected:
		case listedIdle:
			seen.Activity = hpcclient.Idle
		case seen.Health == hpcclient.Failed && h.Mourning == 0:
		case seen.InService() || seen.Health == hpcclient.Failed && entry.usedCores > 0:
			seen.Activity = hpcclient.Busy
		case seen.Health != hpcclient.Failed:
			seen.Activity, seen.Presumed = hpcclient.Idle, true
		}
	}
	return shown
}

func (h *Head) status(entry *Entry) hpcclient.Node {
	status := hpcclient.Node{Name: entry.Name, Phase: h.shownPhase(entry), Groups: slices.Clone(entry.Groups)}
	status.Fault, status.DrainedFor, status.Reservation, status.Referenced = entry.Fault, entry.DrainedFor, entry.Reservation, entry.Referenced
	status.Deadline = entry.Deadline
	for _, job := range h.Jobs {
		if h.KnowsEnds && !h.OmitsJobs && job.shares[entry] > 0 {
			running := hpcclient.RunningJob{ID: strconv.Itoa(job.ID), Nodes: len(job.shares), Started: job.Started, EndsBy: job.endsBy()}
			for _, cores := range job.shares {
				running.Cores += cores
			}
			status.Jobs = append(status.Jobs, running)
		}
	}
	if entry.host != nil {
		status.Size = entry.host.Usable
	}
	switch {
	case entry.Failed && (status.InService() || status.Phase == hpcclient.Offline):
		status.Health = hpcclient.Failed
	case status.Phase == hpcclient.Online || status.Phase == hpcclient.Offline:
		status.Health = hpcclient.Healthy
	}
	return status
}

func (h *Head) shownPhase(entry *Entry) hpcclient.Phase {
	if entry.Phase == hpcclient.Draining && h.OfflineAtOnce {
		return hpcclient.Offline
	}
	return entry.Phase
}

func (h *Head) showsInService(entry *Entry) bool {
	return (&hpcclient.Node{Phase: h.shownPhase(entry)}).InService()
}
