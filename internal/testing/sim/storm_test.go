package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// storm is one random run: a site, a workload and faults, and then a calm in
// which every job must finish and every machine must go back.
type storm struct {
	*Sim
	dice     *rand.Rand
	forecast forecast
	// groups are those whose jobs can run. A broken pool's jobs never do.
	groups []string
	jobs   []*Job
	// hoggers wait or run for as long as the other jobs do, to show that they hold up nobody.
	hoggers []*Job
	diary   []string
}

const (
	stormTime = 5 * time.Minute
	calmLimit = 3 * time.Hour
	// Each pool has this many machines of its own, with 4 cores at least, which fits any job.
	ownHosts = 4
)

func newStorm(f forecast) *storm {
	st := &storm{dice: rand.New(rand.NewPCG(f.seed, 1)), forecast: f}
	st.groups = [][]string{{""}, {"Red"}, {"Red", "Blue"}, {"Red", "Blue", "Green"}}[st.dice.IntN(4)]
	var pools []grow.Pool
	for _, group := range st.groups {
		pools = append(pools, st.randomPool(group))
	}
	hasBrokenPool := len(st.groups) > 1 && st.flip()
	if hasBrokenPool {
		pools = append(pools, st.randomPool("Broken"))
	}
	st.begin(pools...)
	st.Latency = pick(st, time.Millisecond, 20*time.Millisecond, 300*time.Millisecond)
	st.Machines.LossRate = pick(st, 0, 0.02, 0.2)
	st.Head.Quirks = Quirks{
		SubtractsFreeCores: st.flip(), ResumesWhileDrained: st.flip(), RefusesWholeBatch: st.flip(),
		RemovesOnlineNodes: st.flip(), AdmitsByItself: st.flip(), KnowsShapes: st.dice.IntN(3) == 0,
		StepTime: pick(st, 0, 300*time.Millisecond, 3*time.Second), DeadAfter: pick(st, time.Second, 15*time.Second),
		DemandLag: pick(st, 0, 0, 3*time.Second), Linger: pick(st, 0, 0, 4*time.Second),
		Mourning: pick(st, 0, 0, 80*time.Second), AcceptsUnknownNames: st.dice.IntN(4) == 0,
	}
	// A head with both of these hides a job on every route.
	*pick(st, &st.Head.OfflineAtOnce, &st.Head.IdleOmitsOffline) = st.flip()
	if st.Head.KnowsShapes && st.flip() {
		st.KnowEnds()
	}
	st.addHosts()
	if hasBrokenPool {
		for _, h := range st.AddHosts("broken", 3, 4, "node_group:Broken") {
			h.Setup = pick(st, SetupFails, SetupHangs, StaysInError, TemplateFails)
		}
		st.hoggers = append(st.hoggers, st.Head.Submit(Job{Cores: 8, Group: "Broken"}))
	}
	return st
}

func (st *storm) begin(pools ...grow.Pool) {
	if st.forecast.lender == onMesos {
		st.Sim = New(Config(pools...), st.forecast.seed)
		return
	}
	for i := range pools {
		pools[i].Role = "*"
	}
	st.Sim = NewOnKubernetes(Config(pools...), st.forecast.seed)
	st.Kube.StopTime = pick(st, 0, 0, 2*time.Second, 30*time.Second)
}

func (st *storm) flip() bool { return st.dice.IntN(2) == 0 }

func pick[T any](st *storm, choices ...T) T { return choices[st.dice.IntN(len(choices))] }

func (st *storm) within(longest time.Duration) time.Duration {
	return time.Duration(1 + st.dice.Int64N(int64(longest)))
}

func (st *storm) randomPool(group string) grow.Pool {
	p := Pool(group)
	p.SettleTime, p.IdleTimeout = 5*time.Second, pick(st, 8*time.Second, 30*time.Second)
	p.ProvisionTimeout, p.HeartbeatTimeout, p.QuarantineTime = time.Minute, 30*time.Second, 10*time.Second
	p.MaintenanceNotice = 20 * time.Second
	p.DrainTimeout = pick(st, 0, 0, 0, 50*time.Second)
	p.Priority, p.Role = st.dice.IntN(2), pick(st, "*", "*", "hpc")
	p.Limits.MaxNodes = pick(st, grow.Unlimited, ownHosts, ownHosts+2)
	p.Limits.MaxCores = pick(st, grow.Unlimited, grow.Unlimited, 64)
	p.MaxDraining, p.MaxProvisioning = pick(st, 500, 500, 1), pick(st, grow.Unlimited, grow.Unlimited, 2)
	p.MaxAge, p.KeepWarm = pick(st, 0, 0, 0, 4*time.Minute), pick(st, 0, 0, 0, 2*time.Minute)
	p.GatherTime = pick(st, 0, 0, 0, 0, 5*time.Second)
	if st.dice.IntN(3) == 0 {
		from := Start.Add(st.within(stormTime))
		p.Schedule = window{from, from.Add(st.within(90 * time.Second)), pick(st, 0, 3), pick(st, 0, 1, ownHosts), pick(st, 0, time.Minute)}
	}
	if group != "Broken" {
		p.Limits.MinNodes, p.Limits.Spares = pick(st, 0, 0, 1), pick(st, 0, 0, 0, 1)
	}
	return p
}

func (st *storm) addHosts() {
	var shared []string
	for _, group := range st.groups {
		shared = append(shared, "node_group:"+group)
		for i := range ownHosts + 2 {
			st.AddHost(fmt.Sprintf("%s%d-with-a-long-name.corp", group, i), pick(st, 4, 8, 16), "node_group:"+group)
		}
	}
	st.AddHosts("shared", st.dice.IntN(5), 8, shared...)
	st.AddHost("unsized.corp", 8, append(slices.Clone(shared), "cores:")...)
	for _, h := range st.Machines.Hosts {
		h.BootTime, h.Split = st.within(15*time.Second), st.dice.IntN(8) == 0
	}
	st.Head.AddLeftover(pick(st, st.Machines.Hosts...), "Mesos", "Old")
	// These have the names of two nodes that are not ours, and of one of ours.
	st.Head.AddForeignNode(st.AddHost("parked.corp", 4, shared...).NodeName(), "ComputeNodes", "Finance").Phase = hpcclient.Offline
	st.Head.AddForeignNode(st.AddHost("theirs.corp", 4, shared...).NodeName(), "ComputeNodes")
	st.AddHost("unsized.other", 8, shared...)
}

func (st *storm) note(text string) {
	st.diary = append(st.diary, fmt.Sprintf("%12s %s", st.Now.Sub(Start).Round(time.Millisecond), text))
}

// rage runs the faults and the workload.
func (st *storm) rage() {
	for range 5 + st.dice.IntN(25) {
		st.After(st.within(stormTime), func() {
			job := Job{Group: pick(st, st.groups...), Duration: st.within(pick(st, 5*time.Second, 5*time.Second, 45*time.Second, 45*time.Second, 4*time.Minute))}
			if st.dice.IntN(4) == 0 {
				job.Nodes = 1 + st.dice.IntN(2)
			} else {
				job.Cores = 1 + st.dice.IntN(12)
			}
			job.Limit = pick(st, 0, job.Duration, 3*job.Duration)
			if st.Head.KnowsEnds && len(st.jobs) > 0 {
				job.Begin, job.After = st.Now.Add(pick(st, 0, 0, 0, time.Minute)), pick(st, nil, nil, nil, pick(st, st.jobs...))
			}
			st.note(fmt.Sprintf("submit %d cores, %d nodes to %q for %s", job.Cores, job.Nodes, job.Group, job.Duration))
			st.jobs = append(st.jobs, st.Head.Submit(job))
		})
	}
	faults := st.chooseFaults()
	for range st.dice.IntN(30) {
		st.After(st.within(stormTime), func() {
			fault, h := pick(st, faults...), pick(st, st.Machines.Hosts...)
			if live := st.Machines.Live(); len(live) > 0 {
				h = pick(st, live...).Host
			}
			st.note(fault.name + ", " + h.Name)
			fault.strike(st, h, st.within(pick(st, 5*time.Second, 25*time.Second, 90*time.Second)))
		})
	}
	// Crashing on a count of events reaches the moments between two steps, which a random time would miss.
	for end := st.Now.Add(stormTime); st.Now.Before(end); {
		crashAt := len(st.Events) + 1 + st.dice.IntN(150)
		if st.RunUntil(end.Sub(st.Now), func() bool { return len(st.Events) >= crashAt }) {
			st.Run(st.upTo(2 * st.Latency))
			st.note("crash and restart")
			st.Restart()
		}
	}
}

// settle mends the world, and reports what is then left undone.
func (st *storm) settle() []string {
	st.note("calm")
	st.Machines.LossRate, st.Head.LieOnce = 0, Lie{}
	st.Run(100 * time.Second)
	st.helpOnAlerts()

	if !st.RunUntil(calmLimit, func() bool { return len(st.Head.Jobs) == len(st.hoggers) }) {
		return append(st.Violations, "invariant 6: a job never ran")
	}
	for _, job := range st.hoggers {
		st.Head.Finish(job)
	}
	kept := 0
	for _, p := range st.Config.Pools {
		kept += max(p.Limits.MinNodes, p.Limits.Spares)
	}
	atRest := func() bool {
		return len(st.Machines.Live()) == kept && st.entriesLeft() == kept && st.lender.isAtRest()
	}
	if !st.RunUntil(calmLimit, atRest) {
		return append(st.Violations, fmt.Sprintf("invariant 2: %d tasks and %d entries are left, and %d should be (lender at rest: %t)",
			len(st.Machines.Live()), st.entriesLeft(), kept, st.lender.isAtRest()))
	}
	if left := st.marksLeft(); left != "" {
		return append(st.Violations, left)
	}
	// A teardown of the storm may have finished before it was interrupted.
	st.Unregistered = false
	st.TearDown(false)
	if !st.RunUntil(calmLimit, func() bool { return st.Unregistered }) {
		return append(st.Violations, "the teardown never finished")
	}
	return st.Violations
}

// marksLeft names a node in service on which a lease or a reclaim has left something behind.
func (st *storm) marksLeft() (left string) {
	st.RunUntil(calmLimit, func() bool {
		left = ""
		for _, entry := range inOrder(st.Head.Entries) {
			isInGroup := slices.Contains(entry.Groups, "Lab") || slices.Contains(entry.Groups, "Class")
			// What a lost state or the host's last life did, the controller cannot know.
			isKnown := len(st.judge.untracked) == 0 && entry.host != nil && entry.host.task != nil && entry.since.After(entry.host.task.Launched)
			if entry.Phase == hpcclient.Online && (!entry.Deadline.IsZero() && entry.host.Borrowed() || isInGroup && isKnown && st.Head.KnowsEnds) {
				left = fmt.Sprintf("%s is left in %v with the deadline %s", entry.Name, entry.Groups, entry.Deadline)
			}
		}
		return left == ""
	})
	return left
}

// entriesLeft leaves out what the head will not remove, and what no controller could know to be its own: a leftover
// that was never on the way, and a dead host's entry after the state was lost.
func (st *storm) entriesLeft() int {
	count := 0
	for _, entry := range st.Head.Entries {
		stuck := entry.Frozen && entry.Phase == hpcclient.Removing
		if !entry.foreign && !stuck && (entry.host.Borrowed() || !slices.Contains(entry.Groups, "Old") && len(st.judge.untracked) == 0) {
			count++
		}
	}
	return count
}

// helpOnAlerts plays the operator, for the three cases that the controller leaves to a person.
func (st *storm) helpOnAlerts() {
	if st.Core == nil {
		return
	}
	for _, alert := range st.Core.Status().Alerts {
		if alert.Reason == "not-enough" && alert.Pool != "broken" {
			st.note("operator lets " + alert.Pool + " grow in part")
			pools := slices.Clone(st.Config.Pools)
			pools[slices.IndexFunc(pools, func(p grow.Pool) bool { return p.Name == alert.Pool })].GatherTime = 0
			st.SetPools(pools...)
		}
		for _, h := range st.Machines.Hosts {
			inDoubt := alert.Reason == "busy-node-missing" || alert.Reason == "evidence-conflict"
			jobless := inDoubt && h.Name == alert.Host && (h.Entry() == nil || h.Entry().usedCores == 0)
			// The brake's alert stands for those of its nodes.
			dead := alert.Reason == "health-brake" && h.Borrowed() && h.Entry() != nil && (h.Entry().Failed || h.Entry().Phase == hpcclient.Unapproved && h.Entry().usedCores == 0)
			if jobless || dead {
				st.note("operator forces " + h.Name)
				_ = st.Force(h)
			}
		}
	}
	st.After(time.Minute, st.helpOnAlerts)
}
