package heartbeat

import "time"

// Record is the part of a node that survives a restart.
type Record struct {
	// Name is the table's key: see [Table.Name].
	Name string
	// Host is the name that Mesos offered the machine under.
	Host    string
	Pool    string
	TaskID  string
	AgentID string
	Cores   int
	Sockets int
	// MemoryMB and GPUs are 0 for a node that was adopted.
	MemoryMB int
	GPUs     int

	State State
	// Reason and Since tell why and when the node entered its state.
	Reason     Reason
	Since      time.Time
	BorrowedAt time.Time

	// OwnsEntry means that the head's entry of this name is known to be this
	// machine, and not someone else's node.
	OwnsEntry bool
	// WasInService means that the head may have given the node a job.
	WasInService bool
	// Resuming means that the node was asked to go online and has not been seen
	// there yet. An offline node without it was put there by an administrator.
	Resuming bool
	// NeedsIdleAnswer means that the head's silence on the offline node is no sign
	// that it is idle. It holds until the head has been silent on it before its first job.
	NeedsIdleAnswer bool
	// SetupFailed means that the node was given up before it had joined.
	SetupFailed bool
	TaskEnded   bool

	// Admits counts the templates assigned, the last at AdmittedAt. Each is counted before it is sent.
	Admits     int
	AdmittedAt time.Time
	Departure  Departure
}

// Departure holds the terms on which a node leaves. It is zero for one that stays.
type Departure struct {
	// Cancellable means that demand may bring the node back.
	Cancellable bool
	// By is the deadline, or zero. Restarts do not move it.
	By time.Time
	// Force means that jobs may be ended at By.
	Force bool
}
