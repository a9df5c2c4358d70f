package grow_test

import (
	"fmt"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// shapedSite has 4-core machines with 8 GB, and one each with 16 cores, 64 GB or 2 GPUs.
func shapedSite(t *testing.T, change func(*grow.Pool)) rig {
	t.Helper()
	r := start(t, pool("", func(p *grow.Pool) { p.AllowGPUs = true; change(p) }))
	r.AddHosts("s", 6, 4)
	r.AddHost("wide", 16)
	r.AddHost("deep", 4).MemoryMB = 65536
	r.AddHost("gpu", 4).GPUs = 2
	return r
}

func TestMachinesAreChosenToFitTheJobsShapes(t *testing.T) {
	for name, test := range map[string]struct {
		jobs []hpcclient.Job
		want string
	}{
		"small jobs share":              {[]hpcclient.Job{{Count: 6, Cores: 1}}, "s1 s2"},
		"a full large machine":          {[]hpcclient.Job{{Count: 16, Cores: 1}}, "wide"},
		"two nodes, one core each":      {[]hpcclient.Job{{Count: 1, Cores: 2, Nodes: 2}}, "s1 s2"},
		"multi-node jobs share":         {[]hpcclient.Job{{Count: 4, Cores: 2, Nodes: 2}}, "s1 s2"},
		"exclusive jobs do not":         {[]hpcclient.Job{{Count: 3, Cores: 1, Exclusive: true}}, "s1 s2 s3"},
		"nor with others":               {[]hpcclient.Job{{Count: 1, Cores: 1}, {Count: 1, Cores: 1, Exclusive: true}}, "s1 s2"},
		"cores that may spread":         {[]hpcclient.Job{{Count: 1, Cores: 8}}, "s1 s2"},
		"cores that may not":            {[]hpcclient.Job{{Count: 1, Cores: 8, MaxNodes: 1}}, "wide"},
		"memory for the node":           {[]hpcclient.Job{{Count: 1, Cores: 1, MemoryPerNodeMB: 40000}}, "deep"},
		"memory limits the sharing":     {[]hpcclient.Job{{Count: 3, Cores: 1, MemoryPerCoreMB: 4096}}, "s1 s2"},
		"GPUs":                          {[]hpcclient.Job{{Count: 2, Cores: 1, GPUsPerNode: 1}}, "gpu"},
		"the GPU job keeps its machine": {[]hpcclient.Job{{Count: 4, Cores: 1}, {Count: 1, Cores: 4, MaxNodes: 1, GPUsPerNode: 2}}, "s1 gpu"},
		"a job that nothing fits":       {[]hpcclient.Job{{Count: 1, Cores: 64, CoresPerNode: 64}}, ""},
		"and one that it does not stop": {[]hpcclient.Job{{Count: 1, Cores: 1, GPUsPerNode: 8}, {Count: 1, Cores: 1}}, "s1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := shapedSite(t, func(*grow.Pool) {})
			for _, h := range r.Mesos.Hosts {
				h.BootTime = hour
			}
			for i := range test.jobs {
				test.jobs[i].Nodes = max(test.jobs[i].Nodes, 1)
			}
			r.demand(hpcclient.Demand{Jobs: test.jobs})
			r.Run(minute)
			r.Restart()
			r.Run(minute)
			r.wantHosts(test.want)
		})
	}
}

func TestATaskIsNotSplitBetweenMachines(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 12, 8)
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, Cores: 40, CoresPerNode: 5, CoresPerTask: 5}}})
	r.Run(4 * second)
	r.wantLaunches(8)
}

func TestATotalOfGPUsIsSpreadOverMachines(t *testing.T) {
	r := shapedSite(t, func(*grow.Pool) {})
	for _, h := range r.AddHosts("g", 3, 4) {
		h.GPUs = 2
	}
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, Cores: 5, Nodes: 1, GPUs: 5}}})
	r.Run(4 * second)
	r.wantHosts("gpu g1 g2")
}

func TestAJobThatNothingFitsIsExplainedAndHoldsNothing(t *testing.T) {
	r := shapedSite(t, func(p *grow.Pool) { p.Limits.MaxNodes, p.Limits.MinNodes = 5, 1 })
	impossible := []hpcclient.Job{{Count: 1, Cores: 64, CoresPerNode: 64}, {Count: 2, Cores: 6, Nodes: 6}}
	r.demand(hpcclient.Demand{Jobs: impossible, Ignored: []hpcclient.Ignored{{Cause: "held", Count: 3}}})
	r.Run(minute)
	r.wantHeld(1)
	want(r, "refusals", r.refusals(), "8 fits-no-job")
	want(r, "ignored", fmt.Sprint(r.Core.Status().Pools[0].Ignored), "[{held 3 } {larger than the pool's maximum 2 }]")

	r.demand(hpcclient.Demand{Jobs: append(impossible, hpcclient.Job{Count: 1, Cores: 3, Nodes: 3})})
	r.Run(2 * second)
	r.wantHeld(3)
	r.demand(hpcclient.Demand{Jobs: impossible})
	r.Run(4 * minute)
	r.wantHeld(1)
}

func TestAJobBorrowsOnlyMachinesThatHoldItWithinTheMaximum(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 3 }))
	r.AddHosts("small", 5, 2)
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, Cores: 10, Nodes: 1}}})
	r.Run(minute)
	r.wantHeld(0)
	want(r, "refusals", r.refusals(), "5 fits-no-job")

	r.AddHost("large", 6)
	r.await("a large machine and two small", 6*minute, func() bool { return len(r.Mesos.Live()) == 3 })
	r.wantHosts("small1 small2 large")
}

func TestAJobThatTheMaximumCannotHoldBorrowsNothingEvenBesideOthers(t *testing.T) {
	for name, impossible := range map[string]hpcclient.Job{
		"cores":         {Count: 1, Cores: 30},
		"memory":        {Count: 1, Cores: 16, MemoryPerCoreMB: 8000},
		"unsplit tasks": {Count: 1, Cores: 20, CoresPerNode: 5, CoresPerTask: 5},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 3 }))
			for _, h := range r.AddHosts("cn", 8, 8) {
				h.MemoryMB, h.BootTime = 16000, hour
			}
			r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{impossible}})
			r.Run(minute)
			r.wantLaunches(0)
			r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{impossible, {Count: 1, Cores: 1}}})
			r.Run(minute)
			r.wantLaunches(1)
		})
	}
}

func TestAJobSpreadsUnevenlyOverMachinesOfMixedSizes(t *testing.T) {
	for name, test := range map[string]struct {
		job     hpcclient.Job
		maximum int
	}{
		"the pool's maximum": {hpcclient.Job{Count: 1, Cores: 32, Nodes: 3}, 3},
		"its own":            {hpcclient.Job{Count: 1, Cores: 32, Nodes: 3, MaxNodes: 3}, grow.Unlimited},
		"exclusive":          {hpcclient.Job{Count: 1, Cores: 32, Nodes: 3, MaxNodes: 3, Exclusive: true}, grow.Unlimited},
		"GPUs":               {hpcclient.Job{Count: 1, Cores: 3, GPUs: 8, GPUsPerNode: 1, Nodes: 3, MaxNodes: 3}, grow.Unlimited},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes, p.AllowGPUs = test.maximum, true }))
			for _, h := range append(r.AddHosts("s", 4, 8), r.AddHost("wide", 16)) {
				h.BootTime, h.GPUs = hour, h.Cores/4
			}
			r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{test.job}})
			r.Run(minute)
			r.Restart()
			r.Run(minute)
			r.wantHosts("s1 s2 wide")
		})
	}
}

func TestSmallNodesAreKeptForAJobWhileItsLargeMachineBoots(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 3 }))
	r.AddHosts("s", 4, 8)
	r.AddHost("wide", 16).BootTime = 12 * minute
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, Cores: 32, Nodes: 3}}})
	r.Run(10 * minute)
	r.wantHosts("s1 s2 wide")
	want(r, "drains", len(r.events(grow.Transition, "idle")), 0)
}

func TestAJobTakesAnothersLastCoresOnlyIfItsRestStillFits(t *testing.T) {
	for cores, launches := range map[int]int{9: 2, 32: 4} {
		r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 4 }))
		r.AddHosts("cn", 6, 8)
		r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, Cores: 6, MaxNodes: 1}, {Count: 1, Cores: cores}}})
		r.Run(4 * second)
		r.wantLaunches(launches)
	}
}

func TestAJobRunsOnlyWhereItsListsOfNodesAllow(t *testing.T) {
	for hosts, job := range map[string]hpcclient.Job{
		"cn4":     {Count: 1, Excluded: "cn1,CN2,cn3,cn44"},
		"cn2 cn5": {Count: 1, Nodes: 2, MaxNodes: 2, Required: "cn2,cn5"},
	} {
		r := start(t)
		r.AddHosts("cn", 6, 8)
		r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{job}})
		r.Run(4 * second)
		r.wantHosts(hosts)
	}
}

func TestJobsTakeWholeCoresOnceTheHeadHasShownThreads(t *testing.T) {
	r := start(t)
	for _, h := range r.AddHosts("cn", 12, 8) {
		h.Usable = hpcclient.Size{Cores: 8, MemoryMB: 1000, CoreUnit: 2}
	}
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 32, Cores: 1}}})
	r.Run(4 * second)
	r.wantLaunches(4)
	r.Run(8 * second)
	r.wantLaunches(8)
}

func TestAJobThatFitsNoMachineDoesNotKeepAnotherFromItsTopUp(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 6, 8)
	r.demand(hpcclient.Demand{Jobs: []hpcclient.Job{{Count: 1, CoresPerNode: 64}, {Count: 1}}})
	r.Run(2 * minute)
	r.wantLaunches(3)
}

// ownMemory is a queue in which no two jobs ask for the same memory.
func ownMemory(count int) (jobs []hpcclient.Job, totalMB int) {
	for i := range count {
		jobs = append(jobs, hpcclient.Job{Count: 1, Cores: 1, MaxNodes: 1, MemoryPerNodeMB: 1 + i*7919%count})
		totalMB += jobs[i].MemoryPerNodeMB
	}
	return jobs, totalMB
}

func TestAQueueOfManyShapesIsStillBorrowedForAtOnce(t *testing.T) {
	r := start(t)
	for _, h := range r.AddHosts("cn", 300, 64) {
		h.MemoryMB, h.BootTime = 16000, hour
	}
	jobs, totalMB := ownMemory(2000)
	r.demand(hpcclient.Demand{Jobs: jobs})
	r.Run(4 * second)
	least, launches := totalMB/16000, len(r.Mesos.Tasks)
	want(r, fmt.Sprint(launches, " launches are within a tenth of ", least), launches >= least && launches <= least*11/10, true)
	want(r, "ignored", len(r.Core.Status().Pools[0].Ignored), 0)
}

func TestShapesBeyondTheBoundWaitTheirTurn(t *testing.T) {
	r := start(t)
	var jobs []hpcclient.Job
	for cores := range 130 {
		jobs = append(jobs, hpcclient.Job{Count: 1, Cores: 1 + cores})
	}
	r.demand(hpcclient.Demand{Jobs: jobs})
	r.Run(2 * second)
	want(r, "ignored", fmt.Sprint(r.Core.Status().Pools[0].Ignored), "[{further back in the queue than the pool plans for at once 2 }]")
}

func TestJobsThatFitNoMachineKeepNothingFromOthers(t *testing.T) {
	possible := hpcclient.Job{Count: 1, Cores: 1, MemoryPerNodeMB: 16380, Licenses: "solver"}
	for name, ahead := range map[string]func(i int) hpcclient.Job{
		"a license":           func(int) hpcclient.Job { return hpcclient.Job{Count: 1, CoresPerNode: 64, Licenses: "solver"} },
		"a place in the plan": func(i int) hpcclient.Job { return hpcclient.Job{Count: 1, CoresPerNode: 64 + i} },
		"their own dimensions": func(i int) hpcclient.Job {
			return hpcclient.Job{Count: 1, MemoryPerNodeMB: 16385 + i, Licenses: "other"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.AddHosts("cn", 3, 8)
			demand := hpcclient.Demand{Licenses: hpcclient.Licenses{"solver": 1}}
			for i := range 200 {
				demand.Jobs = append(demand.Jobs, ahead(i))
			}
			demand.Jobs = append(demand.Jobs, possible, possible)
			r.demand(demand)
			r.Run(12 * second)
			r.wantLaunches(1)
		})
	}
}
