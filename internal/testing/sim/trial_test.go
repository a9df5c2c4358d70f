package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// trial is one random run: a site, a workload and faults, and then a calm in
// which every job must finish and every machine must go back.
type trial struct {
	*Sim
	random *rand.Rand
	spec   trialSpec
	// groups are those whose jobs can run. A broken pool's jobs never do.
	groups []string
	jobs   []*Job
	// hoggers wait or run for as long as the other jobs do, to show that they hold up nobody.
	hoggers  []*Job
	injected []string
}

const (
	calmLimit = 3 * time.Hour
	// Each pool has this many machines of its own, with 4 cores at least, which fits any job.
	ownHosts = 4
)

func newTrial(f trialSpec) *trial {
	tr := &trial{random: rand.New(rand.NewPCG(f.seed, 1)), spec: f}
	tr.groups = [][]string{{""}, {"Red"}, {"Red", "Blue"}, {"Red", "Blue", "Green"}}[tr.random.IntN(4)]
	var pools []grow.Pool
	for _, group := range tr.groups {
		pools = append(pools, tr.randomPool(group))
	}
	hasBrokenPool := len(tr.groups) > 1 && tr.flip()
	if hasBrokenPool {
		pools = append(pools, tr.randomPool("Broken"))
	}
	tr.begin(pools...)
	tr.Latency = pick(tr, time.Millisecond, 20*time.Millisecond, 300*time.Millisecond)
	tr.Machines.LossRate = pick(tr, 0, 0.02, 0.2)
	tr.Head.Quirks = Quirks{
		SubtractsFreeCores: tr.flip(), ResumesWhileDrained: tr.flip(), RefusesWholeBatch: tr.flip(),
		RemovesOnlineNodes: tr.flip(), AdmitsByItself: tr.flip(), KnowsShapes: tr.random.IntN(3) == 0,
		StepTime: pick(tr, 0, 300*time.Millisecond, 3*time.Second), DeadAfter: pick(tr, time.Second, 15*time.Second),
		DemandLag: pick(tr, 0, 0, 3*time.Second), Linger: pick(tr, 0, 0, 4*time.Second),
		Mourning: pick(tr, 0, 0, 80*time.Second), AcceptsUnknownNames: tr.random.IntN(4) == 0,
	}
	// A head with both of these hides a job on every route.
	*pick(tr, &tr.Head.OfflineAtOnce, &tr.Head.IdleOmitsOffline) = tr.flip()
	if tr.Head.KnowsShapes && tr.flip() {
		tr.KnowEnds()
	}
	tr.addHosts()
	if hasBrokenPool {
		for _, h := range tr.AddHosts("broken", 3, 4, "node_group:Broken") {
			h.Setup = pick(tr, SetupFails, SetupHangs, StaysInError, TemplateFails)
		}
		tr.hoggers = append(tr.hoggers, tr.Head.Submit(Job{Cores: 8, Group: "Broken"}))
	}
	return tr
}

func (tr *trial) begin(pools ...grow.Pool) {
	config := Config(pools...)
	config.PollInterval = tr.spec.poll
	if tr.spec.lender == onMesos {
		tr.Sim = New(config, tr.spec.seed)
		return
	}
	for i := range pools {
		config.Pools[i].Role = "*"
	}
	tr.Sim = NewOnKubernetes(config, tr.spec.seed)
	tr.Kube.StopTime = pick(tr, 0, 0, 2*time.Second, 30*time.Second)
}

func (tr *trial) flip() bool { return tr.random.IntN(2) == 0 }

func pick[T any](tr *trial, choices ...T) T { return choices[tr.random.IntN(len(choices))] }

func (tr *trial) within(longest time.Duration) time.Duration {
	return time.Duration(1 + tr.random.Int64N(int64(longest)))
}

func (tr *trial) randomPool(group string) grow.Pool {
	p := Pool(group)
	p.SettleTime, p.IdleTimeout = 5*time.Second, pick(tr, 8*time.Second, 30*time.Second)
	p.ProvisionTimeout, p.HeartbeatTimeout, p.QuarantineTime = time.Minute, 30*time.Second, 10*time.Second
	p.MaintenanceNotice = 20 * time.Second
	p.DrainTimeout = pick(tr, 0, 0, 0, 50*time.Second)
	p.Priority, p.Role = tr.random.IntN(2), pick(tr, "*", "*", "hpc")
	p.Limits.MaxNodes = pick(tr, grow.Unlimited, ownHosts, ownHosts+2)
	p.Limits.MaxCores = pick(tr, grow.Unlimited, grow.Unlimited, 64)
	p.MaxDraining, p.MaxProvisioning = pick(tr, 500, 500, 1), pick(tr, grow.Unlimited, grow.Unlimited, 2)
	p.MaxAge, p.KeepWarm = pick(tr, 0, 0, 0, 4*time.Minute), pick(tr, 0, 0, 0, 2*time.Minute)
	p.GatherTime = pick(tr, 0, 0, 0, 0, 5*time.Second)
	if tr.random.IntN(3) == 0 {
		from := Start.Add(tr.within(tr.spec.faultTime))
		p.Schedule = Window{from, from.Add(tr.within(90 * time.Second)), pick(tr, 0, 3), pick(tr, 0, 1, ownHosts), pick(tr, 0, time.Minute)}
	}
	if group != "Broken" {
		p.Limits.MinNodes, p.Limits.Spares = pick(tr, 0, 0, 1), pick(tr, 0, 0, 0, 1)
	}
	return p
}

func (tr *trial) addHosts() {
	var shared []string
	for _, group := range tr.groups {
		shared = append(shared, "node_group:"+group)
		for i := range ownHosts + 2 {
			tr.AddHost(fmt.Sprintf("%s%d-with-a-long-name.corp", group, i), pick(tr, 4, 8, 16), "node_group:"+group)
		}
	}
	tr.AddHosts("shared", tr.random.IntN(5), 8, shared...)
	tr.AddHost("unsized.corp", 8, append(slices.Clone(shared), "cores:")...)
	for _, h := range tr.Machines.Hosts {
		h.BootTime, h.Split = tr.within(15*time.Second), tr.random.IntN(8) == 0
	}
	tr.Head.AddLeftover(pick(tr, tr.Machines.Hosts...), "Mesos", "Old")
	// These have the names of two nodes that are not ours, and of one of ours.
	tr.Head.AddForeignNode(tr.AddHost("parked.corp", 4, shared...).NodeName(), "ComputeNodes", "Finance").Phase = hpcclient.Offline
	tr.Head.AddForeignNode(tr.AddHost("theirs.corp", 4, shared...).NodeName(), "ComputeNodes")
	tr.AddHost("unsized.other", 8, shared...)
}

func (tr *trial) note(text string) {
	tr.injected = append(tr.injected, fmt.Sprintf("%12s %s", tr.Now.Sub(Start).Round(time.Millisecond), text))
}

// injectFaults runs the faults and the workload.
func (tr *trial) injectFaults() {
	for range 5 + tr.random.IntN(25) {
		tr.After(tr.within(tr.spec.faultTime), func() {
			job := Job{Group: pick(tr, tr.groups...), Duration: tr.within(pick(tr, 5*time.Second, 5*time.Second, 45*time.Second, 45*time.Second, 4*time.Minute))}
			if tr.random.IntN(4) == 0 {
				job.Nodes = 1 + tr.random.IntN(2)
			} else {
				job.Cores = 1 + tr.random.IntN(12)
			}
			job.Limit = pick(tr, 0, job.Duration, 3*job.Duration)
			if tr.Head.KnowsEnds && len(tr.jobs) > 0 {
				job.Begin, job.After = tr.Now.Add(pick(tr, 0, 0, 0, time.Minute)), pick(tr, nil, nil, nil, pick(tr, tr.jobs...))
			}
			tr.note(fmt.Sprintf("submit %d cores, %d nodes to %q for %s", job.Cores, job.Nodes, job.Group, job.Duration))
			tr.jobs = append(tr.jobs, tr.Head.Submit(job))
		})
	}
	faults := tr.chooseFaults()
	for range tr.random.IntN(30) {
		tr.After(tr.within(tr.spec.faultTime), func() {
			fault, h := pick(tr, faults...), pick(tr, tr.Machines.Hosts...)
			if live := tr.Machines.Live(); len(live) > 0 {
				h = pick(tr, live...).Host
			}
			tr.note(fault.name + ", " + h.Name)
			fault.strike(tr, h, tr.within(pick(tr, 5*time.Second, 25*time.Second, 90*time.Second)))
		})
	}
	// Crashing on a count of events reaches the moments between two steps, which a random time would miss.
	for end := tr.Now.Add(tr.spec.faultTime); tr.Now.Before(end); {
		crashAt := len(tr.Events) + 1 + tr.random.IntN(150)
		if tr.RunUntil(end.Sub(tr.Now), func() bool { return len(tr.Events) >= crashAt }) {
			tr.Run(tr.upTo(2 * tr.Latency))
			tr.note("crash and restart")
			tr.Restart()
		}
	}
}

// settle mends the world, and reports what is then left undone.
func (tr *trial) settle() []string {
	tr.note("calm")
	tr.Machines.LossRate, tr.Head.LieOnce = 0, Lie{}
	tr.Run(100 * time.Second)
	tr.helpOnAlerts()

	if !tr.RunUntil(calmLimit, func() bool { return len(tr.Head.Jobs) == len(tr.hoggers) }) {
		return append(tr.Violations, "invariant 6: a job never ran")
	}
	for _, job := range tr.hoggers {
		tr.Head.Finish(job)
	}
	kept := 0
	for _, p := range tr.Config.Pools {
		kept += max(p.Limits.MinNodes, p.Limits.Spares)
	}
	atRest := func() bool {
		return len(tr.Machines.Live()) == kept && tr.entriesLeft() == kept && tr.lender.isAtRest()
	}
	if !tr.RunUntil(calmLimit, atRest) {
		return append(tr.Violations, fmt.Sprintf("invariant 2: %d tasks and %d entries are left, and %d should be (lender at rest: %t)",
			len(tr.Machines.Live()), tr.entriesLeft(), kept, tr.lender.isAtRest()))
	}
	if left := tr.marksLeft(); left != "" {
		return append(tr.Violations, left)
	}
	// A teardown among the faults may have finished before it was interrupted.
	tr.Unregistered = false
	tr.TearDown(false)
	if !tr.RunUntil(calmLimit, func() bool { return tr.Unregistered }) {
		return append(tr.Violations, "the teardown never finished")
	}
	return tr.Violations
}

// marksLeft names a node in service on which a lease or a reclaim has left something behind.
func (tr *trial) marksLeft() (left string) {
	tr.RunUntil(calmLimit, func() bool {
		left = ""
		for _, entry := range inOrder(tr.Head.Entries) {
			isInGroup := slices.Contains(entry.Groups, "Lab") || slices.Contains(entry.Groups, "Class")
			// What a lost state or the host's last life did, the controller cannot know.
			isKnown := len(tr.judge.untracked) == 0 && entry.host != nil && entry.host.task != nil && entry.since.After(entry.host.task.Launched)
			if entry.Phase == hpcclient.Online && (!entry.Deadline.IsZero() && entry.host.Borrowed() || isInGroup && isKnown && tr.Head.KnowsEnds) {
				left = fmt.Sprintf("%s is left in %v with the deadline %s", entry.Name, entry.Groups, entry.Deadline)
			}
		}
		return left == ""
	})
	return left
}

// entriesLeft leaves out what the head will not remove, and what no controller could know to be its own: a leftover
// that was never on the way, and a dead host's entry after the state was lost.
func (tr *trial) entriesLeft() int {
	count := 0
	for _, entry := range tr.Head.Entries {
		stuck := entry.Frozen && entry.Phase == hpcclient.Removing
		if !entry.foreign && !stuck && (entry.host.Borrowed() || !slices.Contains(entry.Groups, "Old") && len(tr.judge.untracked) == 0) {
			count++
		}
	}
	return count
}

// helpOnAlerts plays the operator, for the cases that the controller leaves to a person.
func (tr *trial) helpOnAlerts() {
	if tr.Core == nil {
		return
	}
	for _, alert := range tr.Core.Status().Alerts {
		if alert.Reason == "not-enough" && alert.Pool != "broken" {
			tr.note("operator lets " + alert.Pool + " grow in part")
			pools := slices.Clone(tr.Config.Pools)
			pools[slices.IndexFunc(pools, func(p grow.Pool) bool { return p.Name == alert.Pool })].GatherTime = 0
			tr.SetPools(pools...)
		}
		for _, h := range tr.Machines.Hosts {
			inDoubt := alert.Reason == "busy-node-missing" || alert.Reason == "evidence-conflict"
			jobless := inDoubt && h.Name == alert.Host && (h.Entry() == nil || h.Entry().usedCores == 0)
			// The brake's alert stands for those of its nodes.
			if jobless || alert.Reason == "health-brake" && isReallyDead(h) {
				tr.note("operator forces " + h.Name)
				_ = tr.Force(h)
			}
			if alert.Reason == "nodes-unused" && len(tr.judge.untracked) > 0 && isStray(h) {
				tr.note("operator deletes the entry of " + h.Name)
				delete(tr.Head.Entries, h.NodeName())
			}
		}
	}
	tr.After(time.Minute, tr.helpOnAlerts)
}

func isReallyDead(h *Host) bool {
	entry := h.Entry()
	if entry == nil {
		return h.Borrowed() && !h.servicesUp
	}
	return h.Borrowed() && (entry.Failed || entry.Phase == hpcclient.Unapproved && entry.usedCores == 0)
}

// isStray reports whether the host's dead entry is in no group. After a lost state, that passes for someone else's.
func isStray(h *Host) bool {
	entry := h.Entry()
	return entry != nil && entry.Failed && len(entry.Groups) == 0 && !h.Borrowed()
}
