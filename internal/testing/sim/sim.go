// Package sim runs the real decision code against a model of a lender, a head
// node and a disk, in virtual time and on one goroutine. It checks the
// invariants after every step. The same seed always gives the same run.
package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Start is the time at which every simulation begins.
var Start = time.Date(2030, time.March, 4, 9, 0, 0, 0, time.UTC)

// Sim is a controller and the world around it.
type Sim struct {
	Now      time.Time
	Machines *Machines
	// One of these two lends them, and the other is nil.
	Mesos *Mesos
	Kube  *Kube
	Head  *Head
	Disk  *Disk
	// Latency is the longest that a message or a write takes.
	Latency time.Duration

	// Core is nil while the controller is down. Call Poke after using it.
	Core   *grow.Core
	Config grow.Config
	Events []grow.Event
	// Violations lists the broken invariants.
	Violations []string
	// Deceived counts the jobs that were lost to a head that lied on every route.
	Deceived int
	// Unregistered is set once a teardown has finished.
	Unregistered bool

	poller *grow.Poller
	lender lender
	random *rand.Rand
	agenda agenda
	// nodeNames saves working out a host's name on the head at every look.
	nodeNames map[string]string
	// life counts the controller's starts, so that replies to a dead one are dropped.
	life        int
	wake        time.Time
	frozenUntil time.Time
	// unread are the inputs that have come during a freeze, in order.
	unread []func()
	judge  judge
}

// New returns a world with Mesos and no hosts, and a controller that has just started.
func New(config grow.Config, seed uint64) *Sim {
	s := newWorld(config, seed)
	s.Mesos = newMesos(s)
	s.lender = s.Mesos
	s.Restart()
	return s
}

// NewOnKubernetes is [New] with the other lender. Add the hosts before any time passes.
func NewOnKubernetes(config grow.Config, seed uint64) *Sim {
	s := newWorld(config, seed)
	s.Kube = &Kube{Machines: s.Machines}
	s.lender, s.Machines.lenderID = s.Kube, "namespace/hpcpool"
	s.Restart()
	return s
}

func newWorld(config grow.Config, seed uint64) *Sim {
	s := &Sim{Now: Start, Config: config, Latency: 10 * time.Millisecond, random: rand.New(rand.NewPCG(seed, 0)), nodeNames: map[string]string{}}
	s.Machines, s.Head, s.Disk, s.judge = &Machines{sim: s}, newHead(s), newDisk(), newJudge(s)
	return s
}

// Run lets time pass.
func (s *Sim) Run(d time.Duration) { s.RunUntil(d, func() bool { return false }) }

// RunUntil lets time pass until the condition holds, for the limit at most, and reports whether it held.
func (s *Sim) RunUntil(limit time.Duration, done func() bool) bool {
	end := s.Now.Add(limit)
	for !done() {
		if !s.agenda.hasStepBy(end) || len(s.Violations) > 0 {
			s.Now = end
			return false
		}
		var do func()
		s.Now, do = s.agenda.take()
		do()
		s.judge.afterStep()
	}
	return true
}

// After puts something on the agenda.
func (s *Sim) After(d time.Duration, do func()) { s.at(s.Now.Add(d), do) }

func (s *Sim) at(at time.Time, do func()) { s.agenda.add(at, do) }

func (s *Sim) delay() time.Duration { return s.upTo(s.Latency) }

func (s *Sim) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(longest) + 1))
}

func (s *Sim) chance(p float64) bool { return p > 0 && s.random.Float64() < p }

func (s *Sim) violate(invariant int, text string) {
	s.Violations = append(s.Violations, fmt.Sprintf("at %s, invariant %d: %s", s.Now.Sub(Start), invariant, text))
}
