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

	// Claimed means that the head's entry of this name is known to be this
	// machine, and not someone else's node.
	Claimed bool
	// Exposed means that the head may have given the node a job.
	Exposed bool
	// Resuming means that the node was asked to go online and has not been seen
	// there yet. An offline node without it was put there by an administrator.
	Resuming bool
	// Vouched means that the head has called the node idle while it was offline,
	// so that its silence on the offline node means a job.
	Vouched   bool
	TaskEnded bool
}
