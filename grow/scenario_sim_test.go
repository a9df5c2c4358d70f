package grow_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// simStage lets the simulated Mesos, head and disk answer, under the simulation's invariants.
// It starts with the pool "default" (see sim.Pool) and no machines.
//
//	run DURATION [only=KIND,...] | skip DURATION     pass time, and print the log, some of it or none
//	reset                                            start afresh
//	pool NAME key=value... | remove-pool NAME        change the configuration
//	machines HOST... key=value...                    add machines, or change their setup
//	submit JOB nodes=N cores=N | finish JOB...       use the queue
//	demand cores=N | jobs=N key=value...             fix the head's figure, whatever is queued
//	head key=value...                                set the head's habits, or its fault
//	misreport [HOST [once] [missing] key=value]      make its replies wrong, or right again
//	entry HOST offline|delete|foreign|leftover       change its list behind the core's back
//	entry HOST marked key=value...                   give it a fault, drained-for, a reservation, or none of them
//	stop-services | power-off | cut-off | recover | tenant HOST...
//	lose-launches count=N | maintenance HOST in=DURATION | disk full|hung|ok | restart [state-lost]
//	drain HOST [force] | pause POOL [only-borrowing] for=DURATION | teardown [force]
//	quarantine HOST for=DURATION | unquarantine HOST
//	site knows-ends | site max-total-nodes=N         make the head one like Slurm, or cap all pools
//	window POOL key=value...                         give it a schedule that opens once
//	lease NAME key=value... | delete-lease NAME | recycle POOL
//	reclaim [HOST...] key=value... | cancel-reclaim id=N
type simStage struct {
	*sim.Sim
	hosts map[string]*sim.Host
	jobs  map[string]*sim.Job
	t     *testing.T
}

func newSimStage(t *testing.T) stage {
	t.Helper()
	s := &simStage{Sim: sim.New(sim.Config(sim.Pool("")), 1), hosts: map[string]*sim.Host{}, jobs: map[string]*sim.Job{}, t: t}
	// With no delays, all that follows from a poll falls early in the same second.
	s.Latency, s.Head.StepTime = 0, 0
	return s
}

func (s *simStage) do(c command) {
	host := func() *sim.Host { return lookUp(c, s.hosts, c.word(0)) }
	eachHost := func(do func(*sim.Host)) func() {
		return func() {
			for _, name := range c.words {
				do(lookUp(c, s.hosts, name))
			}
		}
	}
	lookUp(c, map[string]func(){
		"run":   func() { s.run(c) },
		"skip":  func() { s.run(c) },
		"reset": func() { *s = *newSimStage(s.t).(*simStage) },

		"pool":        func() { s.setPool(c) },
		"remove-pool": func() { s.configure(slices.DeleteFunc(slices.Clone(s.Config.Pools), isNamed(c.word(0)))) },
		"machines":    func() { s.setMachines(c) },
		"submit": func() {
			var job sim.Job
			var begin time.Duration
			var after string
			c.scan(keys{"nodes": &job.Nodes, "cores": &job.Cores, "group": &job.Group, "takes": &job.Duration, "limit": &job.Limit, "begin": &begin, "after": &after})
			job.Begin, job.After = s.Now.Add(begin), s.jobs[after]
			s.jobs[c.word(0)] = s.Head.Submit(job)
		},
		"finish": func() {
			for _, name := range c.words {
				s.Head.Finish(lookUp(c, s.jobs, name))
			}
		},
		"demand": func() {
			var demand hpcclient.Demand
			job := hpcclient.Job{Cores: 1, MaxNodes: 1}
			c.scan(keys{"cores": &demand.Cores, "jobs": &job.Count, "memory": &job.MemoryPerNodeMB, "elsewhere": &job.Elsewhere})
			demand.Jobs = []hpcclient.Job{job}
			s.Head.FixedDemand = map[string]hpcclient.Demand{hpcclient.DefaultKey: demand}
		},
		"head":      func() { s.setHead(c) },
		"misreport": func() { s.misreport(c) },
		"entry":     func() { s.changeEntry(c, host()) },

		"stop-services": eachHost((*sim.Host).StopServices),
		"power-off":     eachHost((*sim.Host).PowerOff),
		"cut-off":       eachHost((*sim.Host).CutOff),
		"tenant":        eachHost(func(h *sim.Host) { h.TenantCPUs = 1 }),
		"recover":       eachHost((*sim.Host).Recover),
		"lose-launches": func() { c.scan(keys{"count": &s.Mesos.RescindNext}) },
		"maintenance": func() {
			var notice time.Duration
			c.scan(keys{"in": &notice})
			s.Mesos.ScheduleMaintenance(host(), grow.Window{Start: s.Now.Add(notice), Duration: hour})
		},
		"disk": func() {
			lookUp(c, map[string]func(){
				"full": func() { s.Disk.Full = true },
				"hung": func() { s.Disk.HungUntil = s.Now.Add(minute) },
				"ok":   func() { s.Disk.Full = false },
			}, c.word(0))()
		},
		"restart": func() {
			if c.has("state-lost") {
				s.LoseState()
			}
			s.Restart()
		},

		"drain": func() {
			if c.has("force") {
				c.check(s.Force(host()))
			} else {
				c.check(s.Core.DrainNode(host().Name, false, s.Now))
			}
			s.Poke()
		},
		"pause": func() {
			var length time.Duration
			c.scan(keys{"for": &length})
			pause := s.Core.Pause
			if c.has("only-borrowing") {
				pause = s.Core.PauseBorrowing
			}
			c.check(pause(c.word(0), s.Now.Add(length), s.Now))
			s.Poke()
		},
		"quarantine": func() {
			var length time.Duration
			c.scan(keys{"for": &length})
			c.check(s.Core.Quarantine(c.word(0), s.Now.Add(length), s.Now))
			s.Poke()
		},
		"unquarantine": func() { c.check(s.Core.Unquarantine(c.word(0), s.Now)); s.Poke() },
		"teardown":     func() { s.TearDown(c.has("force")) },

		"site":         func() { s.setSite(c) },
		"window":       func() { s.setWindow(c) },
		"lease":        func() { s.lease(c) },
		"delete-lease": func() { c.check(s.Core.DeleteLease(c.word(0), s.Now)); s.Poke() },
		"recycle":      func() { c.check(s.Recycle(c.word(0))) },
		"reclaim":      func() { s.reclaim(c) },
		"cancel-reclaim": func() {
			var id int
			c.scan(keys{"id": &id})
			c.check(s.Core.CancelReclaim(id, s.Now))
			s.Poke()
		},
	}, c.verb)()
	if len(s.Violations) > 0 {
		c.t.Fatalf("%s: %s", c.place, strings.Join(s.Violations, "\n"))
	}
}

func (s *simStage) run(c command) {
	var kinds []string
	c.scan(keys{"only": &kinds})
	told := len(s.Events)
	s.Run(c.duration())
	shown := slices.DeleteFunc(s.Events[told:], func(e grow.Event) bool {
		return c.verb == "skip" || kinds != nil && !slices.Contains(kinds, string(e.Kind))
	})
	s.Events = s.Events[:told+len(shown)]
}

func isNamed(name string) func(grow.Pool) bool {
	return func(p grow.Pool) bool { return p.Name == name }
}

func (s *simStage) setPool(c command) {
	pools := slices.Clone(s.Config.Pools)
	i := slices.IndexFunc(pools, isNamed(c.word(0)))
	if i < 0 {
		i, pools = len(pools), append(pools, sim.Pool(c.word(0)))
	}
	p := &pools[i]
	c.scan(keys{
		"min-cores": &p.MinCores, "min-nodes": &p.Limits.MinNodes, "max-nodes": &p.Limits.MaxNodes, "spares": &p.Limits.Spares, "priority": &p.Priority,
		"max-provisioning": &p.MaxProvisioning, "gather-timeout": &p.GatherTime, "drain-timeout": &p.DrainTimeout,
		"idle-timeout": &p.IdleTimeout, "quarantine-time": &p.QuarantineTime, "maintenance-notice": &p.MaintenanceNotice,
		"max-node-age": &p.MaxAge, "keep-warm": &p.KeepWarm, "max-cores": &p.Limits.MaxCores, "max-draining": &p.MaxDraining,
	})
	s.configure(pools)
}

// configure reloads, unless the run has yet to begin.
func (s *simStage) configure(pools []grow.Pool) {
	if s.Config.Pools = pools; s.Now.Equal(sim.Start) {
		s.Restart()
	} else {
		s.Reconfigure(s.Config)
	}
}

func (s *simStage) setMachines(c command) {
	cores, boot, setup := 8, 5*second, "works"
	var attributes []string
	var usable hpcclient.Size
	c.scan(keys{"usable-memory": &usable.MemoryMB, "cores": &cores, "boot": &boot, "setup": &setup, "attributes": &attributes})
	for _, name := range c.words {
		if s.hosts[name] == nil {
			s.hosts[name] = s.AddHost(name, cores, attributes...)
		}
		h := s.hosts[name]
		if usable.Cores = cores; usable.MemoryMB > 0 {
			h.Usable = usable
		}
		h.BootTime, h.Setup = boot, lookUp(c, map[string]sim.Setup{"works": "", "fails": sim.SetupFails, "hangs": sim.SetupHangs}, setup)
		if setup == "works" {
			// It reaches the head between two polls, rather than in a race with one.
			h.BootTime -= second / 2
		}
	}
}

func (s *simStage) setHead(c command) {
	h, fault, tellsJobs := s.Head, "none", true
	c.scan(keys{
		"subtracts-free-cores": &h.SubtractsFreeCores, "offline-at-once": &h.OfflineAtOnce,
		"step-time": &h.StepTime, "requeue-time": &h.Mourning, "fault": &fault, "tells-jobs": &tellsJobs,
	})
	h.OmitsJobs = !tellsJobs
	h.Fault = lookUp(c, map[string]sim.Fault{"none": "", "errors": sim.Errors, "no-demand": sim.DemandFails, "all-in-error": sim.AllInError}, fault)
}

func (s *simStage) misreport(c command) {
	var lie sim.Lie
	if len(c.words) > 0 {
		lie = sim.Lie{Node: lookUp(c, s.hosts, c.word(0)).NodeName(), Omits: c.has("missing")}
		c.scan(keys{"phase": &lie.Phase, "health": &lie.Health, "activity": &lie.Activity, "double": &lie.Double})
	}
	if c.has("once") {
		s.Head.LieOnce = lie
	} else {
		s.Head.Lie = lie
	}
}

func (s *simStage) changeEntry(c command, h *sim.Host) {
	lookUp(c, map[string]func(){
		"offline": func() { s.Head.TakeOffline(h.Entry()) },
		"marked": func() {
			e := h.Entry()
			e.Fault, e.DrainedFor, e.Reservation = "", "", ""
			c.scan(keys{"fault": &e.Fault, "drained-for": &e.DrainedFor, "reservation": &e.Reservation})
		},
		"delete":   func() { s.Head.Delete(h.Entry()) },
		"foreign":  func() { s.Head.AddForeignNode(h.NodeName(), "ComputeNodes") },
		"leftover": func() { s.Head.AddLeftover(h, s.Config.OwnerGroup) },
	}, c.word(1))()
}
