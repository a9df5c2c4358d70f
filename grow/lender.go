package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// This file is all that the core and a lender say to each other. A lender offers
// machines, and runs one task on each machine that is borrowed.

// LenderEvent is one of [Connected], [Disconnected], [Offered], [Withdrawn], [TaskChanged],
// [Recalled], [TasksListed], [RoomChanged] and [TaskOutput], or an [Event] of the lender's own for the log.
type LenderEvent interface{ lenderEvent() }

// Connected starts a connection, in which no offer is open and none is wanted yet.
type Connected struct {
	// LenderID is the name under which the lender knows our tasks.
	LenderID string
	// Detail is for the log, where an operator who has lost the state finds that name.
	Detail string
}

// Disconnected voids every offer.
type Disconnected struct {
	Cause error
	// Standby is set if another controller may be in charge of the nodes. The head is then left alone too.
	Standby bool
	// AnotherIsActive is set if one is known to be. Until the next connection, the nodes are that one's to read and to account for.
	AnotherIsActive bool
}

// Offered machines are each answered by a [Launch] or a [Decline]. The core keeps the slice.
type Offered struct{ Offers []Offer }

// Withdrawn voids one offer. A launch that crosses it is reported as [TaskLost] or [TaskRefused].
type Withdrawn struct{ OfferID string }

// TaskChanged gives a task's status. It may come late or twice, and for a task that the core does not know.
type TaskChanged struct {
	Task    Task
	Status  TaskStatus
	Message string
}

// Recalled asks for machines back. Each recall gets a [RecallAnswer].
type Recalled struct{ Recalls []Recall }

// TasksListed answers [LenderPlan.ListTasks], after a [TaskChanged] for every task that runs.
type TasksListed struct{}

// RoomChanged tells of the pools in [LenderPlan.WatchRoom], within seconds of a change. It
// replaces the last one, and leaves out a pool whose room is not known. A disconnection voids it.
type RoomChanged struct{ Pools []Room }

// Room counts the machines that suit a pool, without holding any.
type Room struct {
	Pool string
	// Total includes those that are in use, by us too. Free are wholly free.
	Total, Free int
	// OwnerWaits is set while the owner has work that waits for such a machine.
	OwnerWaits bool
}

// LongestOutput is how many bytes of a [TaskOutput] are kept, from its end.
const LongestOutput = 2048

// TaskOutput answers [LenderPlan.ReadOutput] with the end of what a task wrote, or with why that cannot be had.
type TaskOutput struct {
	Task Task
	Text string
	Err  error
}

func (TaskOutput) lenderEvent()   {}
func (Connected) lenderEvent()    {}
func (Disconnected) lenderEvent() {}
func (Offered) lenderEvent()      {}
func (Withdrawn) lenderEvent()    {}
func (TaskChanged) lenderEvent()  {}
func (Recalled) lenderEvent()     {}
func (TasksListed) lenderEvent()  {}
func (RoomChanged) lenderEvent()  {}
func (Event) lenderEvent()        {}

// Offer is one machine that could be borrowed.
type Offer struct {
	ID        string
	MachineID string
	Host      string
	// Role is the share that the machine is offered from. Only pools of that role take it.
	Role string

	Cores, Sockets, MemoryMB, GPUs int
	Attributes                     []Attribute
	// Maintenance is the machine's next window, if it has one.
	Maintenance *Window

	// Unfit, if set, says why no pool can have the machine, as when only part of it
	// is free. The sizes then mean nothing. Detail is for the log.
	Unfit  heartbeat.Reason
	Detail string
	// Objections say why some pools cannot have it.
	Objections []Objection
}

// Objection keeps a machine from one pool.
type Objection struct {
	Pool   string
	Reason heartbeat.Reason
}

// Attribute describes a machine. Numbers are written in their shortest form.
type Attribute struct{ Name, Value string }

// Window is a time in which a machine will be unavailable.
type Window struct {
	Start time.Time
	// Duration is zero for a window without an end.
	Duration time.Duration
}

// comingAt reports whether there is a window, and it is not over.
func (w *Window) comingAt(now time.Time) bool {
	return w != nil && (w.Duration == 0 || now.Before(w.Start.Add(w.Duration)))
}

// Recall asks for a machine back by the start of a window.
type Recall struct {
	ID        string
	MachineID string
	Window    Window
	// Until is when the recall lapses, unless it is repeated.
	Until time.Time
}

// Task names the task on a borrowed machine.
type Task struct{ ID, MachineID string }

// TaskStatus sorts a lender's task states by what they mean for a node.
type TaskStatus string

const (
	// TaskPending tasks are known to the lender and have not started.
	TaskPending TaskStatus = "pending"
	// TaskRunning tasks have started, and may be being killed.
	TaskRunning TaskStatus = "running"
	// TaskUnreachable tasks are on a machine that the lender has lost touch with.
	TaskUnreachable TaskStatus = "unreachable"
	// TaskUnknown tasks are on a machine that the lender has no record of.
	TaskUnknown TaskStatus = "unknown"
	// TaskLost tasks never arrived, or vanished. They may come back. Only several in a row during setup quarantine the host.
	TaskLost TaskStatus = "lost"
	// TaskRefused tasks were not started, for a cause that is not the host's. The lender spaces further tries.
	TaskRefused TaskStatus = "refused"
	// TaskKilled tasks were ended by us or by the lender's operator.
	TaskKilled TaskStatus = "killed"
	// TaskFailed tasks could not start, or exited with any status. That quarantines the host.
	TaskFailed TaskStatus = "failed"
)

// IsAlive reports whether the task is known to hold its machine.
func (s TaskStatus) IsAlive() bool { return s == TaskPending || s == TaskRunning }

// LenderPlan is what one round asks of the lender, in the order of its fields.
type LenderPlan struct {
	// Held follows each [Connected]. The lender tells what has become of these tasks.
	Held     []Task
	Launches []Launch
	Declines []Decline
	Answers  []RecallAnswer
	// Kills are repeated by the core until it hears that the task has ended.
	Kills []Task
	// ListTasks asks for a [TasksListed].
	ListTasks bool
	// Wanted is whole in every plan: with none, the lender should stop offering.
	Wanted []Want
	// WatchRoom is whole in every plan too. It asks for a [RoomChanged] now, and at each change, for these pools.
	WatchRoom []string
	// ReadOutput asks for a [TaskOutput] of each, whose setup has failed. The task may have ended, or be killed next.
	ReadOutput []Task
	// Leave says that a teardown has given everything back.
	Leave bool
}

// Launch starts a pool's setup on an offered machine.
type Launch struct {
	Task    Task
	Pool    string
	Host    string
	OfferID string
}

// Decline refuses offers, and asks not to see those machines again for a while.
type Decline struct {
	OfferIDs []string
	Reason   heartbeat.Reason
	For      time.Duration
}

// RecallAnswer tells the lender whether a job may outlast the start of the window.
type RecallAnswer struct {
	ID   string
	Late bool
}

// Want is a pool that takes offers now.
type Want struct {
	Pool, Role string
	// Reason and Shortfall say what for.
	Reason    heartbeat.Reason
	Shortfall string
	// Afresh ends the declines that still hold, since those machines may be welcome now.
	Afresh bool
}
