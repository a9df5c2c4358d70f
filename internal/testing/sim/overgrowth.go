package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Invariant 3: no host is launched twice, no pool exceeds its maximum, and what is on its way counts.
func (j *judge) reviewLaunch(launch grow.Launch) {
	s, p := j.sim, *j.pools[launch.Pool]
	total, held, heldCores := 1, 1, s.Machines.hostOf(launch.Task.MachineID).Cores
	for _, h := range s.Machines.Hosts {
		task := h.holder()
		if task == nil {
			continue
		}
		if task.Host.NodeName() == s.nodeName(launch.Host) && j.mustBeKnown(task) {
			s.violate(3, launch.Host+" was launched while "+task.ID+" runs")
		}
		record := s.Disk.Nodes[task.Host.NodeName()]
		if record.TaskID == task.ID && record.State != heartbeat.Closed && record.State != heartbeat.Closing {
			if total++; task.Pool == p.Name {
				held, heldCores = held+1, heldCores+task.Host.Cores
			}
		}
	}
	if most := s.Config.MaxTotalNodes; most != nil && total > *most {
		s.violate(3, fmt.Sprintf("all pools would hold %d nodes", total))
	}
	if most := loosestLimits(p, s.Now, s.Now); held > most.MaxNodes || heldCores > most.MaxCores {
		s.violate(3, fmt.Sprintf("pool %s would hold %d nodes with %d cores", p.Name, held, heldCores))
	}
	// A launch may have waited to be saved, and so serve a minimum that has ended.
	if p.Limits = loosestLimits(p, s.Now.Add(-time.Minute), s.Now); j.isOvergrown(p) {
		s.violate(3, launch.Host+" was launched though enough is on its way")
	}
}

func loosestLimits(p grow.Pool, from, to time.Time) grow.Limits {
	if p.Schedule == nil {
		return p.Limits
	}
	var loosest grow.Limits
	for at := from; !at.IsZero() && !at.After(to); {
		var limits grow.Limits
		limits, _, at = p.Schedule.At(at, p.Limits)
		loosest = grow.Limits{
			MinNodes: max(loosest.MinNodes, limits.MinNodes), Spares: max(loosest.Spares, limits.Spares),
			MaxNodes: max(loosest.MaxNodes, limits.MaxNodes), MaxCores: max(loosest.MaxCores, limits.MaxCores),
		}
	}
	return loosest
}

// isOvergrown reports whether the demand would still be covered without the
// largest machine on its way, beside those that are wanted whole.
func (j *judge) isOvergrown(p grow.Pool) bool {
	var coming []int
	for _, record := range j.sim.Disk.Nodes {
		// A machine that the head will report smaller covers an unknown part of the demand.
		isAsOffered := j.sim.Machines.hostOf(record.MachineID) == nil || j.sim.Machines.hostOf(record.MachineID).Usable == hpcclient.Size{}
		if record.Pool == p.Name && record.State == heartbeat.Provisioning && record.Reason != "adopted" && !j.about(record.Name).lastBusy && isAsOffered {
			coming = append(coming, record.Cores)
		}
	}
	slices.Sort(coming)
	for _, byKey := range j.recentDemand {
		var cores, whole float64
		for _, key := range p.DemandKeys {
			cores, whole = cores+byKey[key].Cores, whole+byKey[key].Nodes+byKey[key].Sockets
			for _, job := range jobsUnder(key, byKey) {
				machines := job.Nodes
				if job.CoresPerTask > 0 {
					// Each task may need a machine to itself.
					machines = max(machines, job.Cores/job.CoresPerTask)
				}
				if job.MemoryPerNodeMB > 0 {
					machines = max(machines, 1)
				}
				cores, whole = cores+float64(job.Count*max(job.Cores, 1)), whole+float64(job.Count*machines)
			}
		}
		rest := len(coming) - 1 - int(whole+0.999) - p.Limits.MinNodes - p.Limits.Spares - j.standing[p.Name]
		for _, size := range coming[:max(0, rest)] {
			cores -= float64(size)
		}
		if rest < 0 || cores > 0 {
			return false
		}
	}
	return true
}

// jobsUnder returns the jobs that could start under a key, whether or not it is their first.
func jobsUnder(key string, byKey map[string]hpcclient.Demand) (jobs []hpcclient.Job) {
	for first, demand := range byKey {
		for _, upcoming := range demand.Upcoming {
			if first == key && !upcoming.Dependent {
				jobs = append(jobs, upcoming.Job)
			}
		}
		for _, job := range demand.Jobs {
			if first == key || slices.Contains(strings.Split(job.Elsewhere, ","), key) {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}
