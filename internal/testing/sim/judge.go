package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// judge checks the invariants from what is true in the world and what the
// controller was told. It takes the controller's word for nothing.
type judge struct {
	sim *Sim
	// pools keeps each pool's last settings, which outlive its removal.
	pools map[string]*grow.Pool
	// told follows the head's replies about each node.
	told map[string]*testimony
	// recentDemand holds the last few figures that the controller was given.
	recentDemand []map[string]hpcclient.Demand
	// No offer in unanswered is late before offersDue.
	unanswered map[string]openOffer
	offersDue  time.Time
	// booksChanged is set by a new task, and by any change of the saved state.
	booksChanged bool
	// forced and untracked hold the ids of tasks that an operator ended, or whose saved state was thrown away.
	forced, untracked map[string]bool
	// lastWord is what the lender last said of each task. Of one that a lost state held, it has said nothing that is known.
	lastWord map[string]grow.TaskStatus
	// mayForce has, for each machine that a reclaim may take by force and has not yet, when it may.
	mayForce []time.Time
	// reclaimed are the tasks whose jobs were ended for those.
	reclaimed []*Task
	// standing is the most machines that leases and recycles have asked of each pool.
	standing map[string]int

	roundsAt     time.Time
	roundsAtOnce int
}

type testimony struct {
	// denials counts the replies in a row in which no route showed a job, or a way to get one.
	denials int
	// misledAt is when a kill last went out on such replies. A truer one cannot call it back.
	misledAt time.Time
	// failedReads counts those that showed it in error, and isBusy is set if the very last showed a job.
	failedReads int
	isBusy      bool
	// refusals counts the drains that were refused since the last that was not.
	refusals int
	// servedAt is when the node was last shown in service, and lastBusy whether it had a job when the head last said.
	servedAt time.Time
	lastBusy bool
	// silentAt is when the head last gave no word on the node while that was offline, and had yet to serve.
	silentAt time.Time
	// drainAskedAt starts the drain that the node is in.
	drainAskedAt time.Time
	// reprieves counts the releases taken back since reprievesFrom.
	reprieves     int
	reprievesFrom time.Time
}

func newJudge(s *Sim) judge {
	return judge{
		sim: s, pools: map[string]*grow.Pool{}, told: map[string]*testimony{}, unanswered: map[string]openOffer{},
		forced: map[string]bool{}, untracked: map[string]bool{}, standing: map[string]int{}, lastWord: map[string]grow.TaskStatus{},
	}
}

func (j *judge) about(name string) *testimony {
	t := j.told[name]
	if t == nil {
		t = &testimony{}
		j.told[name] = t
	}
	return t
}

func (j *judge) toldDemand(demand map[string]hpcclient.Demand, err error) {
	const remembered = 8
	if err != nil && !errors.Is(err, errTimeout) {
		return
	}
	// A launch that waits for a hung disk rests on a figure from before.
	if s := j.sim; s.Now.After(s.Disk.HungUntil.Add(2 * s.Latency)) {
		j.recentDemand = j.recentDemand[max(0, len(j.recentDemand)-remembered):]
	}
	j.recentDemand = append(j.recentDemand, demand)
}

// Invariant 5: a node that was not borrowed is never changed.
func (j *judge) orderArrives(order grow.Order, entry *Entry) {
	if entry != nil && entry.foreign {
		j.sim.violate(5, fmt.Sprintf("%s of %s, which is not ours", order.Step, entry.Name))
	}
}

func (j *judge) review(plan *grow.Plan) {
	s := j.sim
	for i := range s.Config.Pools {
		j.pools[s.Config.Pools[i].Name] = &s.Config.Pools[i]
	}
	for _, event := range plan.Events {
		// A task that comes back goes on with the drain in which it was given up, as far as a restart may know.
		if event.To == heartbeat.Draining && (event.Reason != grow.ReasonTaskCameBack || s.Disk.Nodes[event.Node].Reason != grow.ReasonDrainTimeout) {
			j.about(event.Node).drainAskedAt = s.Now
		}
		if event.Kind == grow.Transition && event.From == heartbeat.Closing && event.To == heartbeat.Draining {
			j.reviewReprieve(event.Node)
		}
		if event.Reason == "" {
			s.violate(0, fmt.Sprintf("an event has no reason: %+v", event))
		}
	}
	for _, launch := range plan.Lender.Launches {
		j.reviewLaunch(launch)
		// A job of the host's last life ended with that task.
		j.about(s.nodeName(launch.Host)).lastBusy = false
	}
	j.killsGoOut(plan.Lender.Kills)

	const busyLoop = 200
	if s.Now.Sub(j.roundsAt) > time.Millisecond {
		j.roundsAt, j.roundsAtOnce = s.Now, 0
	}
	if j.roundsAtOnce++; j.roundsAtOnce > busyLoop || plan.Wake.IsZero() {
		s.violate(0, "the controller spins, or would sleep for ever")
	}
}

// reviewReprieve catches two rules that undo each other.
func (j *judge) reviewReprieve(name string) {
	const most = 5
	t := j.about(name)
	if j.sim.Now.Sub(t.reprievesFrom) > 30*time.Second {
		t.reprieves, t.reprievesFrom = 0, j.sim.Now
	}
	if t.reprieves++; t.reprieves > most {
		j.sim.violate(0, name+" flaps between closing and draining")
	}
}

func (j *judge) offered(offerID string) {
	// An offer may wait a second for its size and one for its name, and a launch for two writes.
	limit := 2*time.Second + 2*j.sim.Latency + 100*time.Millisecond
	for i := range j.sim.Config.Pools {
		limit += j.sim.Config.Pools[i].GatherTime
	}
	if due := j.sim.Now.Add(limit); len(j.unanswered) == 0 || due.Before(j.offersDue) {
		j.offersDue = due
	}
	j.unanswered[offerID] = openOffer{j.sim.Now, limit}
}

type openOffer struct {
	since time.Time
	limit time.Duration
}

func (j *judge) answered(offerIDs ...string) {
	for _, id := range offerIDs {
		delete(j.unanswered, id)
	}
}

func (j *judge) forgetOffers() { clear(j.unanswered) }

func (j *judge) afterStep() {
	if j.booksChanged {
		j.booksChanged = false
		j.checkBooks()
	}
	if len(j.unanswered) > 0 && j.sim.Now.After(j.offersDue) {
		j.checkOffers()
	}
}

// Invariant 2: every machine borrowed is in the saved state.
func (j *judge) checkBooks() {
	s := j.sim
	for _, h := range s.Machines.Hosts {
		if task := h.holder(); j.mustBeKnown(task) {
			if record := s.Disk.Nodes[h.NodeName()]; record.TaskID != task.ID || s.Disk.FrameworkID != task.lenderID {
				s.violate(2, task.ID+" runs but is not in the saved state")
			}
		}
	}
}

func (j *judge) mustBeKnown(task *Task) bool {
	return task != nil && task.lenderID == j.sim.Machines.lenderID && !j.untracked[task.ID] && !task.cameLate
}

// Invariant 4: every offer is answered promptly.
func (j *judge) checkOffers() {
	s := j.sim
	for id, offer := range j.unanswered {
		// The core gives up on a write that hangs after a minute at the latest, and a launch may wait for two.
		if s.Now.Sub(offer.since) > offer.limit+min(max(s.Disk.HungUntil.Sub(offer.since), 0), 2*time.Minute) {
			s.violate(4, "offer "+id+" is not answered")
			return
		}
	}
}
