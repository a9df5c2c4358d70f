package sim

import (
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// The head answers a look by two routes, as HPC Pack does. One gives each
// node's status, and the other lists the nodes that have no job.

// Lie is what a head gets wrong in its replies. Fields that are zero stay true.
type Lie struct {
	// Node is the one that it is about, or empty for all.
	Node string

	Phase  heartbeat.Phase
	Health heartbeat.Health
	// Omits leaves the node out of the status, and NoGroups its groups.
	Omits, NoGroups bool
	// Double lists a second entry in this phase, ahead of the true one.
	Double heartbeat.Phase

	// Activity is what the idle route implies.
	Activity heartbeat.Activity
}

func (h *Head) look(hosts []string) ([]heartbeat.Entry, error) {
	h.Looks += len(hosts)
	if h.AfterLook != nil {
		defer h.AfterLook()
	}
	if h.Fault == Errors {
		return nil, errHead
	}
	var answer []heartbeat.Entry
	lies := []Lie{h.faultAsLie(), h.Lie, h.LieOnce}
	for _, host := range hosts {
		if entry := h.Entries[nodeName(host)]; entry != nil && !entry.Hidden && (h.Fault != PartialLists || h.sim.chance(0.5)) {
			answer = append(answer, h.describe(entry, lies)...)
			if h.LieOnce.isAbout(entry) {
				h.LieOnce = Lie{}
			}
		}
	}
	if h.Fault == IdleCheckFails && answer != nil {
		return answer, errHead
	}
	return answer, nil
}

func (h *Head) faultAsLie() (lie Lie) {
	if lie.Omits = h.Fault == EmptyLists; h.Fault == AllInError {
		lie.Health = heartbeat.Failed
	}
	return lie
}

func (l Lie) isAbout(entry *Entry) bool { return l.Node == "" || l.Node == entry.Name }

func (h *Head) describe(entry *Entry, lies []Lie) []heartbeat.Entry {
	status, listedIdle := h.status(entry), h.listsAsIdle(entry)
	var shown []heartbeat.Entry
	for _, lie := range lies {
		switch {
		case !lie.isAbout(entry):
		case lie.Omits:
			return nil
		case lie.Phase != "":
			status.Phase = lie.Phase
		case lie.Health != "":
			status.Health = lie.Health
		case lie.NoGroups:
			status.Groups = nil
		case lie.Double != "":
			shown = append(shown, heartbeat.Entry{Name: entry.Name, Phase: lie.Double})
		case lie.Activity != "":
			listedIdle = lie.Activity == heartbeat.Idle
		}
	}
	shown = append(shown, status)
	for i := range shown {
		switch seen := &shown[i]; {
		case h.Fault == IdleCheckFails || seen.Phase == heartbeat.Barred:
		case listedIdle:
			seen.Activity = heartbeat.Idle
		case seen.Health == heartbeat.Failed && h.Mourning == 0:
		case seen.InService() || seen.Health == heartbeat.Failed && entry.usedCores > 0:
			seen.Activity = heartbeat.Busy
		case seen.Health != heartbeat.Failed:
			seen.Activity, seen.Presumed = heartbeat.Idle, true
		}
	}
	return shown
}

func (h *Head) status(entry *Entry) heartbeat.Entry {
	status := heartbeat.Entry{Name: entry.Name, Phase: entry.Phase, Groups: slices.Clone(entry.Groups)}
	if entry.Phase == heartbeat.Emptying && h.OfflineAtOnce {
		status.Phase = heartbeat.Offline
	}
	switch {
	case entry.Failed && (status.InService() || status.Phase == heartbeat.Offline):
		status.Health = heartbeat.Failed
	case status.Phase == heartbeat.Online || status.Phase == heartbeat.Offline:
		status.Health = heartbeat.Healthy
	}
	return status
}

func (h *Head) listsAsIdle(entry *Entry) bool {
	status := h.status(entry)
	return entry.usedCores == 0 && (status.InService() || !h.IdleOmitsOffline) && (status.Health != heartbeat.Failed || h.Mourning > 0)
}
