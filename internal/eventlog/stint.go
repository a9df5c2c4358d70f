package eventlog

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// Use is what a machine's time goes to. It is empty for one that is not held.
type Use string

// The uses.
const (
	Booting    Use = "booting"
	Busy       Use = "busy"
	Idle       Use = "idle"
	Leaving    Use = "leaving"
	Unobserved Use = "unobserved"
)

// Stint is a time in which a machine has one use, under one lease or none.
type Stint struct {
	Since time.Time
	Use   Use
	Lease string
}

func (l *Life) use(blind bool) Use {
	switch {
	case l.elsewhere, l.State == heartbeat.Closed, l.State == "" && l.activity == "" && l.Stint.Use == "":
		return ""
	case blind, l.stale:
		return Unobserved
	case l.State == heartbeat.Provisioning:
		return Booting
	case l.State == heartbeat.Closing:
		return Leaving
	case l.activity == grow.ReasonBusy:
		return Busy
	case l.activity == grow.ReasonNoJob:
		return Idle
	case l.neverJoined:
		return Leaving
	}
	return Unobserved
}

// confirm takes a line as proof that the node is this controller's, and in the lease that the line names.
func (l *Life) confirm(line Line) {
	l.stale, l.elsewhere, l.lease = false, false, line.Lease
	if line.Reason == grow.ReasonLeaseEnded || l.State != "" && l.State != heartbeat.Provisioning && l.State != heartbeat.Running {
		l.lease = ""
	}
}
