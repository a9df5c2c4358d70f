package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// callTimeout is how long a call to a hung head takes to fail.
const callTimeout = 10 * time.Second

var errTimeout = errors.New("the head did not answer in time")

// Crash ends the controller. What it has sent may still arrive.
func (s *Sim) Crash() {
	s.life++
	s.Core = nil
	s.Disk.interrupt(s)
	s.lender.detach()
	s.judge.forgetOffers()
}

// Restart crashes the controller if it runs, and starts it from what is on the disk.
func (s *Sim) Restart() {
	s.Crash()
	core, err := grow.New(s.Config, s.Disk.load(), s.Now)
	if err != nil {
		s.violate(2, "the saved state does not load: "+err.Error())
		return
	}
	s.Core, s.poller, s.wake, s.frozenUntil = core, grow.NewPoller(core), time.Time{}, time.Time{}
	s.lender.attach(func(event grow.LenderEvent) {
		s.judge.toldOfTask(event)
		core.HandleLenderEvent(event, s.Now)
		s.Poke()
	})
	s.lender.setPools(s.Config.Pools)
	s.Poke()
}

// Freeze suspends the controller's process for a while.
func (s *Sim) Freeze(d time.Duration) {
	if until := s.Now.Add(d); until.After(s.frozenUntil) {
		s.frozenUntil = until
		s.at(until, s.thaw)
	}
	s.judge.forgetOffers()
}

func (s *Sim) thaw() {
	inputs := s.unread
	s.unread = nil
	for _, input := range inputs {
		input()
	}
}

// Reconfigure gives the controller a new policy.
func (s *Sim) Reconfigure(config grow.Config) {
	s.Config = config
	if s.Core != nil {
		s.Core.Reconfigure(config, s.Now)
		s.lender.setPools(config.Pools)
		s.Poke()
	}
}

// SetPools changes the pools, and leaves the rest of the policy.
func (s *Sim) SetPools(pools ...grow.Pool) {
	config := s.Config
	config.Pools = pools
	s.Reconfigure(config)
}

// KnowEnds makes the head one like Slurm, which knows when jobs end and can hold a node to a deadline.
func (s *Sim) KnowEnds() {
	s.Head.KnowsEnds, s.Head.KnowsShapes, s.Head.ResumesWhileDrained = true, true, true
	s.Config.OptionalSteps = []hpcclient.Step{hpcclient.Ungroup, hpcclient.SetDeadline}
	s.Restart()
}

// Poke has the controller run a round now.
func (s *Sim) Poke() { s.wakeAt(s.Now) }

func (s *Sim) wakeAt(at time.Time) {
	if at.Before(s.Now) {
		at = s.Now
	}
	if !s.wake.IsZero() && !at.Before(s.wake) {
		return
	}
	s.wake = at
	life := s.life
	s.at(at, func() {
		if s.wake.Equal(at) {
			s.whenAwake(life, s.round)
		}
	})
}

// report returns a function that gives an input to this life of the controller.
func (s *Sim) report(input func()) func() {
	life := s.life
	return func() {
		s.whenAwake(life, func() {
			input()
			s.Poke()
		})
	}
}

func (s *Sim) whenAwake(life int, do func()) {
	switch {
	case life != s.life || s.Core == nil:
	case s.Now.Before(s.frozenUntil):
		s.unread = append(s.unread, func() { s.whenAwake(life, do) })
	default:
		do()
	}
}

func (s *Sim) round() {
	s.lender.step()
	plan := s.poller.Decide(s.Now)
	s.Events = append(s.Events, plan.Events...)
	s.judge.review(&plan)
	s.wake = time.Time{}
	// The core's clock runs nanoseconds ahead when inputs share an instant.
	s.wakeAt(plan.Wake.Add(time.Microsecond))

	if plan.Save != nil {
		s.Disk.save(s, *plan.Save)
	}
	s.callHead(&plan)
	s.lender.apply(plan.Lender)
	if next := s.lender.step(); !next.IsZero() {
		s.wakeAt(next)
	}
	if plan.Lender.Leave && !s.Unregistered && !slices.ContainsFunc(s.Machines.Live(), s.holdsUpTeardown) {
		s.Unregistered = true
		s.lender.leave()
		s.Crash()
	}
}

func (s *Sim) callHead(plan *grow.Plan) {
	if plan.ReadDemand {
		var demand map[string]hpcclient.Demand
		s.roundTrip(func() (err error) {
			demand, err = s.Head.readDemand()
			return err
		}, func(err error) {
			s.judge.toldDemand(demand, err)
			s.poller.DemandRead(demand, err, s.Now)
		})
	}
	if len(plan.ReadNodes.Hosts) > 0 {
		var answer []hpcclient.Node
		hosts := slices.Clone(plan.ReadNodes.Hosts)
		s.roundTrip(func() (err error) {
			answer, err = s.Head.look(hosts)
			return err
		}, func(err error) {
			if errors.Is(err, errTimeout) {
				answer = nil
			}
			s.judge.toldEntries(hosts, answer, err)
			s.poller.NodesRead(answer, err, s.Now)
		})
	}
	for _, order := range plan.Orders {
		s.roundTrip(func() error { return s.Head.obey(order) }, func(err error) {
			s.judge.toldOutcome(order, err)
			s.Core.OrderDone(order.ID, err, s.Now)
		})
	}
}

// roundTrip makes a call to the head. A call that hangs may still take effect.
func (s *Sim) roundTrip(call func() error, answer func(error)) {
	var err error
	reply := s.report(func() { answer(err) })
	hangs := s.Head.Fault == Hangs
	s.After(s.delay(), func() {
		if !hangs {
			err = call()
			s.After(s.delay()+s.Head.Slowness, reply)
			return
		}
		if s.chance(0.5) {
			_ = call()
		}
		err = errTimeout
		s.After(callTimeout, reply)
	})
}
