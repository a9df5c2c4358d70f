package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Head is the head node: its list of nodes, and its queue.
type Head struct {
	Quirks
	Fault   Fault
	Entries map[string]*Entry
	Jobs    []*Job
	// FixedDemand, if set, is reported whatever is queued.
	FixedDemand map[string]grow.Demand
	// Orders counts the changes asked for by step and node name, Looks the names read.
	Orders map[grow.Step]map[string]int
	Looks  int
	// AfterLook, if set, runs when a look has been answered.
	AfterLook func()

	sim    *Sim
	demand map[string]grow.Demand
}

// Quirks are the ways in which heads may differ.
type Quirks struct {
	SubtractsFreeCores bool
	// KnowsShapes reports jobs rather than totals.
	KnowsShapes         bool
	ResumesWhileDrained bool
	RefusesWholeBatch   bool
	RemovesOnlineNodes  bool
	AdmitsByItself      bool
	// StepTime is how long a change of phase takes, and DeadAfter how long a death takes to show.
	StepTime, DeadAfter time.Duration
	DemandLag           time.Duration
	// Linger is how long a node's services outlive its task.
	Linger time.Duration
	// Slowness is added to every reply.
	Slowness time.Duration
}

// Fault is a way in which the head misbehaves.
type Fault string

// The zero Fault is none.
const (
	Hangs          Fault = "hangs"
	Errors         Fault = "answers 500"
	IdleCheckFails Fault = "cannot say who is idle"
	DemandFails    Fault = "cannot say what it lacks"
	ChangesFail    Fault = "refuses changes"
	EmptyLists     Fault = "lists nothing"
	PartialLists   Fault = "lists some nodes"
	AllInError     Fault = "shows every node in error"
)

// Entry is a node on the head.
type Entry struct {
	Name   string
	Phase  heartbeat.Phase
	Failed bool
	Groups []string
	// Frozen entries never finish a change of phase.
	Frozen bool

	host      *Host
	foreign   bool
	usedCores int
	changes   int
}

var errHead = errors.New("500 Internal Server Error")

func newHead(s *Sim) *Head {
	return &Head{
		sim: s, Entries: map[string]*Entry{}, Orders: map[grow.Step]map[string]int{},
		Quirks: Quirks{StepTime: 200 * time.Millisecond, DeadAfter: 10 * time.Second},
	}
}

// AddForeignNode lists a node that hpcpool did not borrow. It takes no jobs.
func (h *Head) AddForeignNode(name string, groups ...string) *Entry {
	h.Entries[name] = &Entry{Name: name, Phase: heartbeat.Online, Groups: groups, foreign: true}
	return h.Entries[name]
}

// AddLeftover lists a host as an earlier controller left it: online, and dead.
func (h *Head) AddLeftover(host *Host, groups ...string) *Entry {
	entry := &Entry{Name: host.NodeName(), Phase: heartbeat.Online, Failed: true, Groups: groups, host: host}
	h.Entries[entry.Name] = entry
	return entry
}

// BorrowedEntries counts the entries that are not foreign.
func (h *Head) BorrowedEntries() int {
	count := 0
	for _, entry := range h.Entries {
		if !entry.foreign {
			count++
		}
	}
	return count
}

func (h *Head) register(host *Host) {
	entry := h.Entries[host.NodeName()]
	switch {
	case !host.servicesUp || entry != nil && entry.foreign:
	case entry == nil:
		entry = &Entry{Name: host.NodeName(), Phase: heartbeat.Unapproved, host: host}
		h.Entries[entry.Name] = entry
		if h.AdmitsByItself {
			h.admit(entry)
		}
	default:
		entry.host, entry.Failed = host, host.Setup == StaysInError
		h.schedule()
	}
}

func (h *Head) missHeartbeats(host *Host) {
	entry := host.Entry()
	if entry == nil {
		return
	}
	h.sim.After(h.DeadAfter, func() {
		if entry.host == host {
			entry.Failed = entry.Failed || !host.servicesUp
			h.schedule()
		}
	})
	h.doomJobs(entry)
}

// pass takes an entry through a passing phase.
func (h *Head) pass(entry *Entry, through heartbeat.Phase, finish func()) {
	entry.Phase = through
	entry.changes++
	change := entry.changes
	h.sim.After(h.StepTime, func() {
		if entry.changes == change && !entry.Frozen {
			finish()
			h.schedule()
		}
	})
}

func (h *Head) admit(entry *Entry) {
	h.pass(entry, heartbeat.Preparing, func() {
		entry.Phase, entry.Failed = heartbeat.Offline, entry.host.Setup == StaysInError || !entry.host.servicesUp
		if entry.host.Setup == TemplateFails {
			entry.Phase = heartbeat.Unapproved
		}
	})
}

// TakeOffline drains a node, as an administrator or an order would.
func (h *Head) TakeOffline(entry *Entry) {
	h.pass(entry, heartbeat.Emptying, func() {
		if entry.usedCores == 0 {
			entry.Phase = heartbeat.Offline
		}
	})
}

// BringOnline lets a node take jobs, as an administrator or an order would.
func (h *Head) BringOnline(entry *Entry) {
	h.pass(entry, heartbeat.Starting, func() { entry.Phase = heartbeat.Online })
}

func (h *Head) remove(entry *Entry) {
	h.sim.judge.removeArrives(entry)
	h.doomJobs(entry)
	h.pass(entry, heartbeat.Removing, func() {
		delete(h.Entries, entry.Name)
		h.sim.After(time.Second, func() { h.register(entry.host) })
	})
}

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
		if entry != nil && h.Fault != EmptyLists && (h.Fault != PartialLists || h.sim.chance(0.5)) {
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
	case listedForWork && h.Fault == IdleCheckFails, seen.InService() && seen.Health == heartbeat.Failed:
	case entry.usedCores > 0:
		seen.Activity = heartbeat.Busy
	default:
		seen.Activity = heartbeat.Idle
	}
	return seen
}
