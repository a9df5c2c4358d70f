package framework

// Event is something that the scheduler tells its caller. It is a value, not a
// pointer: [Subscribed], [Disconnected], [Removed], [Offers], [Rescinded],
// [InverseOffers], [Update] or [CallFailed]. More may be added.
type Event interface{ event() }

// Subscribed opens a subscription. Offers made before it are void, and every
// role is suppressed until [Scheduler.Revive].
type Subscribed struct {
	FrameworkID string
	Master      string // host:port of the leader
}

// Disconnected follows every failed attempt to subscribe and every lost
// subscription, after which the scheduler tries again.
type Disconnected struct {
	Err error // why, in an operator's words
}

// Removed says that the master has removed the framework and killed its tasks.
// The scheduler goes on to register under a new id.
type Removed struct{ FrameworkID string }

// Offers holds resources for the caller until it launches on them or declines them.
type Offers struct{ Offers []Offer }

// Rescinded withdraws an offer.
type Rescinded struct{ OfferID string }

// InverseOffers asks for machines back ahead of their maintenance.
type InverseOffers struct{ Offers []InverseOffer }

// Update gives a task's state, and may be a repeat. If the master expects an
// acknowledgement, the scheduler sends it once the handler has returned.
type Update struct {
	TaskID  string
	AgentID string // empty if the master does not know it
	State   TaskState
	Reason  string // a Mesos REASON_* name, or empty
	Message string
}

// CallFailed says that a queued call was refused or may not have arrived.
type CallFailed struct {
	Call string // its Mesos name, such as ACCEPT
	Err  error
}

func (Subscribed) event()    {}
func (Disconnected) event()  {}
func (Removed) event()       {}
func (Offers) event()        {}
func (Rescinded) event()     {}
func (InverseOffers) event() {}
func (Update) event()        {}
func (CallFailed) event()    {}
