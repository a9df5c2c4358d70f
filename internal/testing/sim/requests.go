package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

var errHead = errors.New("500 Internal Server Error")

func (h *Head) obey(order grow.Order) error {
	if h.Orders[order.Step] == nil {
		h.Orders[order.Step] = map[string]int{}
	}
	for _, name := range order.Names {
		h.Orders[order.Step][h.sim.nodeName(name)]++
		h.sim.judge.orderArrives(order, h.Entries[h.sim.nodeName(name)])
	}
	if h.Fault == Errors || h.Fault == ChangesFail {
		return errHead
	}
	var changes []func()
	known := 0
	for _, name := range order.Names {
		entry := h.Entries[h.sim.nodeName(name)]
		if entry != nil {
			known++
		}
		if change := h.change(order, entry); change != nil {
			changes = append(changes, change)
		} else if h.RefusesWholeBatch {
			return fmt.Errorf("%w: cannot %s %s", hpcclient.ErrRefused, order.Step, name)
		}
	}
	switch {
	case known > 0 || h.AcceptsUnknownNames:
	case h.KnowsShapes:
		// Slurm says why, and HPC Pack does not.
		return hpcclient.ErrUnknownName
	default:
		return fmt.Errorf("%w: no such node", hpcclient.ErrRefused)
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
	case hpcclient.Admit:
		if phase == hpcclient.Unapproved {
			return func() { h.admit(entry) }
		}
	case hpcclient.Group:
		return func() {
			entry.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Groups, order.Groups))))
		}
	case hpcclient.Ungroup:
		return func() {
			entry.Groups = slices.DeleteFunc(entry.Groups, func(group string) bool { return slices.Contains(order.Groups, group) })
		}
	case hpcclient.SetDeadline:
		if h.KnowsEnds {
			return func() { entry.Deadline = order.Deadline }
		}
	case hpcclient.Resume:
		if entry.Fault == "" && entry.DrainedFor == "" && (phase == hpcclient.Offline || phase == hpcclient.Draining && h.ResumesWhileDrained) {
			return func() { h.BringOnline(entry) }
		}
	case hpcclient.Drain:
		if phase == hpcclient.Online {
			return func() { h.TakeOffline(entry) }
		}
	case hpcclient.Remove:
		if !new(h.status(entry)).IsPinned() && (phase != hpcclient.Online || h.RemovesOnlineNodes) {
			return func() { entry.Frozen = false; h.remove(entry) }
		}
	}
	return nil
}
