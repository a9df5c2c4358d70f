package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Head is the head node: its list of nodes, and its queue.
type Head struct {
	Quirks
	Fault Fault
	// OmitsJobs leaves the running jobs out, as a head may while its list of them is stale.
	OmitsJobs bool
	// Lie is in every reply, and LieOnce in the next that it is about.
	Lie, LieOnce Lie
	Entries      map[string]*Entry
	Jobs         []*Job
	// FixedDemand, if set, is reported whatever is queued.
	FixedDemand map[string]hpcclient.Demand
	// Orders counts the changes asked for by step and node name, Looks the names read.
	Orders map[hpcclient.Step]map[string]int
	Looks  int
	// AfterLook, if set, runs when a look has been answered.
	AfterLook func()

	sim       *Sim
	lastJobID int
	demand    map[string]hpcclient.Demand
}

// Quirks are the ways in which heads may differ.
type Quirks struct {
	SubtractsFreeCores bool
	// KnowsShapes reports jobs rather than totals.
	KnowsShapes bool
	// KnowsEnds reports the running jobs, with their time limits.
	KnowsEnds           bool
	ResumesWhileDrained bool
	RefusesWholeBatch   bool
	RemovesOnlineNodes  bool
	AdmitsByItself      bool
	AcceptsUnknownNames bool
	// OfflineAtOnce shows a draining node as offline. IdleOmitsOffline calls no node idle that is out of service.
	OfflineAtOnce, IdleOmitsOffline bool
	// StepTime is how long a change of phase takes, and DeadAfter how long a death takes to show.
	StepTime, DeadAfter time.Duration
	DemandLag           time.Duration
	// Mourning, if set, is how long a dead node is still shown with its job. Otherwise nothing is said of its jobs.
	Mourning time.Duration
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
	Phase  hpcclient.Phase
	Failed bool
	Groups []string
	// Frozen entries never finish a change of phase.
	Frozen bool
	// Hidden entries are left out of replies, and work on.
	Hidden bool
	// These are as in [hpcclient.Node]. The head keeps such an entry out of service, or on its list.
	Fault, DrainedFor, Reservation string
	Referenced                     bool
	Deadline                       time.Time

	since     time.Time
	host      *Host
	foreign   bool
	usedCores int
	changes   int
}

func newHead(s *Sim) *Head {
	return &Head{
		sim: s, Entries: map[string]*Entry{}, Orders: map[hpcclient.Step]map[string]int{},
		Quirks: Quirks{StepTime: 200 * time.Millisecond, DeadAfter: 10 * time.Second},
	}
}

// AddForeignNode lists a node that hpcpool did not borrow. It takes no jobs.
func (h *Head) AddForeignNode(name string, groups ...string) *Entry {
	h.Entries[name] = &Entry{Name: name, Phase: hpcclient.Online, Groups: groups, foreign: true}
	return h.Entries[name]
}

// AddLeftover lists a host as an earlier controller left it: online, and dead.
func (h *Head) AddLeftover(host *Host, groups ...string) *Entry {
	entry := &Entry{Name: host.NodeName(), Phase: hpcclient.Online, Failed: true, Groups: groups, host: host}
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
		entry = &Entry{Name: host.NodeName(), Phase: hpcclient.Unapproved, host: host, since: h.sim.Now}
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
func (h *Head) pass(entry *Entry, through hpcclient.Phase, finish func()) {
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
	h.pass(entry, hpcclient.Preparing, func() {
		entry.Phase, entry.Failed = hpcclient.Offline, entry.host.Setup == StaysInError || !entry.host.servicesUp
		if entry.host.Setup == TemplateFails {
			entry.Phase = hpcclient.Unapproved
		}
	})
}

// TakeOffline drains a node, as an administrator or an order would.
func (h *Head) TakeOffline(entry *Entry) {
	h.pass(entry, hpcclient.Draining, func() {
		if entry.usedCores == 0 {
			entry.Phase = hpcclient.Offline
		}
	})
}

// BringOnline lets a node take jobs, as an administrator or an order would.
func (h *Head) BringOnline(entry *Entry) {
	h.pass(entry, hpcclient.Starting, func() { entry.Phase = hpcclient.Online })
}

// Delete removes an entry at once, as an administrator would. Services that still run bring it back.
func (h *Head) Delete(entry *Entry) {
	for _, job := range h.Jobs {
		if job.shares[entry] > 0 {
			job.Lost++
			h.vacate(job)
		}
	}
	entry.changes++
	delete(h.Entries, entry.Name)
	h.schedule()
	h.sim.After(time.Second, func() { h.register(entry.host) })
}

func (h *Head) remove(entry *Entry) {
	h.sim.judge.removeArrives(entry)
	h.doomJobs(entry)
	h.pass(entry, hpcclient.Removing, func() {
		delete(h.Entries, entry.Name)
		h.sim.After(time.Second, func() { h.register(entry.host) })
	})
}
