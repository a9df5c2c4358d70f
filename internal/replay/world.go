package replay

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// never is the time of an event that is not going to happen.
const never = time.Duration(math.MaxInt64)

const (
	ownerGroup = "Mesos"
	demandKey  = "default"
	role       = "*"
)

// world is one run. Its times count from the trace's start.
type world struct {
	*Scenario
	pool grow.Pool
	core *grow.Core
	now  time.Duration
	// wake is when the core wants its next round, and heard is set by any input since its last.
	wake  time.Duration
	heard bool

	head     head
	queue    queue
	lender   lender
	room     room
	meter    meter
	watchdog watchdog
}

func newWorld(s *Scenario, settings Settings) (*world, error) {
	// The machines are taken to be ones that the pool accepts.
	pool := s.Pool
	pool.DemandKeys, pool.Role, pool.OS, pool.NodeGroup, pool.Constraints = []string{demandKey}, role, "", "", nil
	pool.MinMemoryMB, pool.MinGPUs = 0, 0
	pool.IdleTimeout, pool.Limits.Spares, pool.KeepWarm = settings.IdleTimeout, settings.Spares, settings.KeepWarm
	if pool.Schedule != nil {
		pool.Schedule = &rememberedSchedule{Schedule: pool.Schedule, until: s.start, noticesUntil: s.start}
	}

	config := grow.Config{Pools: []grow.Pool{pool}, MaxTotalNodes: s.MaxTotalNodes, PollInterval: time.Second, OwnerGroup: ownerGroup}
	core, err := grow.New(config, grow.State{}, s.start)
	if err != nil {
		return nil, err
	}
	w := &world{Scenario: s, pool: pool, core: core, meter: meter{width: firstWidth}}
	w.head = head{coresPerNode: s.CoresPerNode, byName: map[string]*node{}, toldDemand: -1}
	w.queue.waits = make([]time.Duration, 0, len(s.jobs))
	core.HandleLenderEvent(grow.Connected{LenderID: "replay"}, s.start)
	return w, nil
}

// rememberedSchedule keeps the last answer for one run, since the runs of a
// sweep are at different times and would keep displacing a shared one.
type rememberedSchedule struct {
	grow.Schedule
	limits grow.Limits
	window string
	until  time.Time

	notices      []grow.Notice
	noticesUntil time.Time
}

func (s *rememberedSchedule) At(now time.Time, usual grow.Limits) (grow.Limits, string, time.Time) {
	if !s.until.IsZero() && !now.Before(s.until) {
		s.limits, s.window, s.until = s.Schedule.At(now, usual)
	}
	return s.limits, s.window, s.until
}

func (s *rememberedSchedule) Notices(now time.Time, usual grow.Limits) ([]grow.Notice, time.Time) {
	if !s.noticesUntil.IsZero() && !now.Before(s.noticesUntil) {
		s.notices, s.noticesUntil = s.Schedule.Notices(now, usual)
	}
	return s.notices, s.noticesUntil
}

func (w *world) clock() time.Time { return w.start.Add(w.now) }

func (w *world) limits() grow.Limits {
	if w.pool.Schedule == nil {
		return w.pool.Limits
	}
	limits, _, _ := w.pool.Schedule.At(w.clock(), w.pool.Limits)
	return limits
}

// Run replays the trace with these settings in place of the pool's. It goes on
// for one idle timeout or keep-warm time after the last job, so that the cost of the last nodes counts.
func (s *Scenario) Run(ctx context.Context, settings Settings) (*Result, error) {
	w, err := newWorld(s, settings)
	if err != nil {
		return nil, err
	}
	end := never
	for step := 0; w.now < end; step++ {
		if step%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := w.settle(); err != nil {
			return nil, err
		}
		if end == never && w.allJobsEnded() {
			end = w.now + max(w.pool.IdleTimeout, w.pool.KeepWarm)
		}
		next := min(end, w.wake, w.nextSubmit(), w.queue.nextEnd(), w.lender.nextEvent(w.now))
		if err := w.checkProgress(next); err != nil {
			return nil, err
		}
		next = w.passRoom(next)
		w.meter.pass(w.now, next, w.lender.held, w.head.busyNodes, w.queue.runningCores)
		w.now = next
	}
	return w.result(settings), nil
}

// settle does all that happens at this instant. The head is quicker than the
// controller, so a job that can start at once is never seen as demand.
func (w *world) settle() error {
	const mostRounds = 10 * maxNodes
	w.endJobs()
	w.submitJobs()
	for range mostRounds {
		w.finishBoots()
		w.startJobs()
		w.reportHead()
		w.offerMachines()
		w.reportRoom()
		if !w.heard && w.now < w.wake {
			return nil
		}
		w.decide()
	}
	return errors.New("the decisions never come to rest, which is a fault in hpcpool")
}

func (w *world) decide() {
	now := w.clock()
	plan := w.core.Decide(now)
	w.heard, w.wake = plan.Save != nil || len(plan.Orders) > 0 || len(plan.ReadNodes.Hosts) > 0, never
	if !plan.Wake.IsZero() {
		// The core's clock runs nanoseconds ahead when inputs share an instant.
		w.wake = min(max(plan.Wake.Sub(w.start), w.now), never-time.Microsecond) + time.Microsecond
	}

	if plan.Save != nil {
		w.core.Saved(nil, now)
	}
	for _, order := range plan.Orders {
		w.head.obey(order)
		w.core.OrderDone(order.ID, nil, now)
	}
	if plan.ReadDemand {
		w.head.toldDemand = -1
	}
	if read := plan.ReadNodes; len(read.Hosts) > 0 {
		read.AskedAt = time.Time{}
		w.core.NodesRead(read, w.head.read(read.Hosts), nil, now)
	}
	w.callLender(plan.Lender)
	w.room.watch(len(plan.Lender.WatchRoom) > 0)
}

// reportHead tells of each change at once, in place of polls. It gives as demand the cores of all waiting jobs, with nothing taken
// off for free cores: the core itself counts idle and booting nodes against it.
func (w *world) reportHead() {
	if cores := w.queue.waitingCores; cores != w.head.toldDemand {
		w.head.toldDemand, w.heard = cores, true
		w.core.DemandRead(map[string]hpcclient.Demand{demandKey: {Cores: float64(cores)}}, nil, time.Time{}, w.clock())
	}
	if hosts := w.head.takeChanged(); len(hosts) > 0 {
		w.core.NodesRead(grow.NodeRead{Hosts: hosts}, w.head.read(hosts), nil, w.clock())
		w.heard = true
	}
}
