package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

var errHead = errors.New("500 Internal Server Error")

func (h *Head) obey(order grow.Order) error {
	if h.Orders[order.Step] == nil {
		h.Orders[order.Step] = map[string]int{}
	}
	var changes []func()
	for _, name := range order.Names {
		h.Orders[order.Step][nodeName(name)]++
		entry := h.Entries[nodeName(name)]
		h.sim.judge.orderArrives(order, entry)
		if change := h.change(order, entry); change != nil {
			changes = append(changes, change)
		} else if h.RefusesWholeBatch {
			return fmt.Errorf("400 cannot %s %s", order.Step, name)
		}
	}
	if h.Fault == Errors || h.Fault == ChangesFail {
		return errHead
	}
	for _, change := range changes {
		change()
	}
	h.schedule()
	return nil
}

// change returns what the order does to the entry, or nil if its phase forbids it.
func (h *Head) change(order grow.Order, entry *Entry) func() {
	if entry == nil || entry.foreign {
		return nil
	}
	phase := entry.Phase
	switch order.Step {
	case grow.Admit:
		if phase == heartbeat.Unapproved {
			return func() { h.admit(entry) }
		}
	case grow.Group:
		return func() {
			entry.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Groups, order.Groups))))
		}
	case grow.Resume:
		if phase == heartbeat.Offline || phase == heartbeat.Emptying && h.ResumesWhileDrained {
			return func() { h.BringOnline(entry) }
		}
	case grow.Drain:
		if phase == heartbeat.Online {
			return func() { h.TakeOffline(entry) }
		}
	case grow.Remove:
		if phase != heartbeat.Online || h.RemovesOnlineNodes {
			return func() { entry.Frozen = false; h.remove(entry) }
		}
	}
	return nil
}

type lookAnswer = []heartbeat.Entry

func (h *Head) look(hosts []string) (lookAnswer, error) {
	h.Looks += len(hosts)
	if h.AfterLook != nil {
		defer h.AfterLook()
	}
	if h.Fault == Errors {
		return nil, errHead
	}
	var answer lookAnswer
	for _, host := range hosts {
		entry := h.Entries[nodeName(host)]
		if entry != nil && !entry.Hidden && h.Fault != EmptyLists && (h.Fault != PartialLists || h.sim.chance(0.5)) {
			answer = append(answer, h.describe(entry))
		}
	}
	if h.Fault == IdleCheckFails && answer != nil {
		return answer, errHead
	}
	return answer, nil
}

func (h *Head) describe(entry *Entry) heartbeat.Entry {
	seen := heartbeat.Entry{Name: entry.Name, Phase: entry.Phase, Groups: entry.Groups}
	listedForWork := seen.InService() || entry.Phase == heartbeat.Offline
	switch {
	case listedForWork && (entry.Failed || h.Fault == AllInError):
		seen.Health = heartbeat.Failed
	case entry.Phase == heartbeat.Online || entry.Phase == heartbeat.Offline:
		seen.Health = heartbeat.Healthy
	}
	switch {
	case listedForWork && h.Fault == IdleCheckFails, seen.InService() && seen.Health == heartbeat.Failed && h.Mourning == 0:
	case entry.usedCores > 0:
		seen.Activity = heartbeat.Busy
	default:
		seen.Activity = heartbeat.Idle
	}
	return seen
}
