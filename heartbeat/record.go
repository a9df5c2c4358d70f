package heartbeat

import "time"

// Record is the part of a node that survives a restart. Its JSON is the saved form.
type Record struct {
	// Name is the table's key: see [Table.Name].
	Name string `json:"name"`
	// Host is the name that the lender offered the machine under.
	Host      string `json:"host"`
	Pool      string `json:"pool"`
	TaskID    string `json:"task_id"`
	MachineID string `json:"agent_id"`
	Cores     int    `json:"cores"`
	Sockets   int    `json:"sockets"`
	// MemoryMB and GPUs are 0 for a node that was adopted.
	MemoryMB int `json:"memory_mb,omitzero"`
	GPUs     int `json:"gpus,omitzero"`

	State State `json:"state"`
	// Reason and Since tell why and when the node entered its state.
	Reason     Reason    `json:"reason"`
	Since      time.Time `json:"since,omitzero"`
	BorrowedAt time.Time `json:"borrowed_at,omitzero"`

	// OwnsEntry means that the head's entry of this name is known to be this
	// machine, and not someone else's node.
	OwnsEntry bool `json:"claimed,omitzero"`
	// WasInService means that the head may have given the node a job.
	WasInService bool `json:"exposed,omitzero"`
	// Resuming means that the node is to go online and has not been seen there
	// yet. An offline node without it was put there by an administrator.
	Resuming bool `json:"resuming,omitzero"`
	// NeedsIdleAnswer means that the head's silence on the offline node is no sign
	// that it is idle. It holds unless the head was silent on it before its first job.
	NeedsIdleAnswer bool `json:"vouched,omitzero"`
	// MayHideJob means that the head fell silent on the node right after showing a job, and has not spoken since.
	MayHideJob bool `json:"may_hide_job,omitzero"`
	TaskEnded  bool `json:"task_ended,omitzero"`
	// SetupFailed means that the node was given up before it had joined.
	SetupFailed bool `json:"setup_failed,omitzero"`

	// InheritsEntry is set if an earlier machine of this name left the entry offline, perhaps with a job.
	InheritsEntry bool `json:"inherits_entry,omitzero"`
	// Admits counts the templates assigned, the last at AdmittedAt. Each is counted before it is sent.
	Admits     int       `json:"admits,omitzero"`
	AdmittedAt time.Time `json:"admitted_at,omitzero"`
	Departure  Departure `json:"departure"`

	// Setup is the digest of the settings that the node was set up with, if that is known.
	Setup string `json:"setup,omitzero"`
	Lease string `json:"lease,omitzero"`
	// AddedGroup is one that the node may have been put in for a lease. It is recorded before that is asked.
	AddedGroup string `json:"added_group,omitzero"`
}

// Departure holds the terms on which a node leaves. It is zero for one that stays.
type Departure struct {
	// Cancellable means that demand may bring the node back.
	Cancellable bool `json:"cancellable,omitzero"`
	// Excess means that some of the nodes must go, and this one comes back if others go in its place.
	// A Hedge is one beyond the number that must go, in case it is free before them.
	Excess bool `json:"excess,omitzero"`
	Hedge  bool `json:"hedge,omitzero"`
	// Due is when the machine is wanted back, if there is such a time. Until OpenUntil,
	// the head may start jobs on the node that end by then.
	Due       time.Time `json:"due,omitzero"`
	OpenUntil time.Time `json:"open_until,omitzero"`
	// Force means that jobs may be ended at By, or at once if that is zero. Restarts do not move it.
	By    time.Time `json:"by,omitzero"`
	Force bool      `json:"force,omitzero"`
}

// IsImmediate reports whether the node leaves without a word from the head.
func (d Departure) IsImmediate() bool { return d.Force && d.By.IsZero() }

// Stricter returns the terms that satisfy both departures. Those of an excess give way to any others.
func (d Departure) Stricter(other Departure) Departure {
	if other.Force && (!d.Force || other.By.Before(d.By)) {
		d.By, d.Force = other.By, true
	}
	if other.OpenUntil.Before(d.OpenUntil) || d.Excess && other.Excess && !other.Due.Equal(d.Due) {
		d.OpenUntil = other.OpenUntil
	}
	switch {
	case d.Excess:
		d.Excess, d.Hedge, d.Due = other.Excess, other.Hedge, other.Due
	case !other.Excess && other.Due.Before(d.Due):
		d.Due = other.Due
	}
	d.Cancellable = d.Cancellable && other.Cancellable
	return d
}
