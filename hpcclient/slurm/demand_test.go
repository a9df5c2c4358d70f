package slurm

import (
	"regexp"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type (
	shapes  = []hpcclient.Job
	ignored = []hpcclient.Ignored
)

func because(why cause, count int) hpcclient.Ignored {
	return hpcclient.Ignored{Cause: string(why), Count: count}
}

// demand leaves out the remarks, which have a test of their own.
func (r *rig) demand() map[string]hpcclient.Demand {
	r.t.Helper()
	demand, err := r.Demand(r.t.Context())
	must(r.t, err)
	for key, d := range demand {
		d.Remarks = nil
		demand[key] = d
	}
	return demand
}

func demandFor(t *testing.T, jobs ...string) hpcclient.Demand {
	t.Helper()
	r := newRig(t, 38)
	r.answer("jobs", list("jobs", jobs...))
	return r.demand()["burst"]
}

func oneCore(count int) hpcclient.Job {
	return hpcclient.Job{Count: count, Cores: 1, Nodes: 1, CoresPerNode: 1}
}

var recordedDemand = map[string]hpcclient.Demand{
	"jobs-pending-no-nodes.json": {
		Jobs: shapes{
			{Count: 1, Cores: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 1},
			{Count: 1, Cores: 4, Nodes: 1, CoresPerNode: 1},
			{Count: 1, Cores: 1, Nodes: 1, CoresPerNode: 1, MemoryPerNodeMB: 100},
			{Count: 1, Cores: 1, Nodes: 1, CoresPerNode: 1, Exclusive: true},
			oneCore(2),
			{Count: 1, Cores: 4, GPUs: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 2, GPUsPerNode: 1},
		},
		Upcoming: upcoming{{Job: oneCore(1), At: ours(3304)}},
		Ignored:  ignored{because(dependent, 1), because(held, 2), because(notYetEligible, 1), because(overThrottle, 8)},
	},
	"jobs-pending-one-node.json": {
		Jobs: shapes{
			{Count: 1, Cores: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 1},
			// Slurm guesses two nodes for this one, from the small node that it has.
			{Count: 1, Cores: 4, Nodes: 1, CoresPerNode: 1},
			// And it holds this one until a node with a GPU joins.
			{Count: 1, Cores: 1, GPUs: 1, Nodes: 1, CoresPerNode: 1, GPUsPerNode: 1},
		},
		Ignored: ignored{because(beyondLimits, 1)},
	},
	"jobs-running-and-array.json": {Ignored: ignored{because(namesNodes, 7)}},
	"job-requeued.json":           {Ignored: ignored{because(notYetEligible, 1)}},
}

// unpinned is a recording as if its jobs had been submitted without --nodelist.
func unpinned(t *testing.T, name string) string {
	t.Helper()
	return regexp.MustCompile(`"required_nodes": "\w+"`).ReplaceAllString(recorded(t, name), `"required_nodes": ""`)
}

func TestARunningTaskTakesOneOfItsArraysSlots(t *testing.T) {
	r := newRig(t, 38)
	r.answer("jobs", unpinned(t, "jobs-running-and-array.json"))
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{oneCore(1)}, Ignored: ignored{because(overThrottle, 6)}})
}

func TestARequeuedJobBecomesDemandBySlurmsClockWithNoChangeInTheQueue(t *testing.T) {
	r := newRig(t, 38)
	r.answer("jobs", unpinned(t, "job-requeued.json"))
	r.answer("jobs?", status(304, ""))
	r.answer("diag", `{"statistics":{"req_time":1798170020}}`)
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Upcoming: upcoming{{Job: oneCore(1), At: ours(6)}}, Ignored: ignored{because(notYetEligible, 1)}})
	r.elapsed += 6 * time.Second
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{oneCore(1)}})
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		options, members string
		want             hpcclient.Job
	}{
		{"--gpus=3", `"tres_per_job":"gres:gpu:3"`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, GPUs: 3, GPUsPerNode: 1}},
		{"--gres=gpu", `"tres_per_node":"gres/gpu"`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, GPUs: 1, GPUsPerNode: 1}},
		{"--gres=gpu:a100:2", `"tres_per_node":"gres/gpu:a100:2"`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, GPUs: 2, GPUsPerNode: 2}},
		{
			"--gpus-per-task=1 -n4", `"cpus":4,"tasks":4,"node_count":2,"tres_per_task":"cpu=1,gres/gpu=1","tres_req_str":"cpu=4,mem=1000M,node=1"`,
			hpcclient.Job{Cores: 4, Nodes: 1, CoresPerNode: 1, GPUs: 4, GPUsPerNode: 1},
		},
		{
			"-N2 --gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=100",
			`"cpus":2,"node_count":2,"max_nodes":2,"tres_per_node":"gres:gpu:2","cpus_per_tres":"gres:gpu:3","memory_per_tres":"gres:gpu:100"`,
			hpcclient.Job{Cores: 12, Nodes: 2, MaxNodes: 2, CoresPerNode: 6, GPUs: 4, GPUsPerNode: 2, MemoryPerNodeMB: 200},
		},
		{
			"--mem-per-cpu=200 -c2 -n3", `"cpus":6,"node_count":3,"memory_per_cpu":200,"minimum_cpus_per_node":2,"tres_req_str":"cpu=6,mem=1200M,node=1,billing=6"`,
			hpcclient.Job{Cores: 6, Nodes: 1, CoresPerNode: 2, MemoryPerCoreMB: 200},
		},
		{"-N2-3", `"node_count":2,"max_nodes":3`, hpcclient.Job{Cores: 2, Nodes: 2, MaxNodes: 3, CoresPerNode: 1}},
		{
			"-n8 --ntasks-per-node=2", `"cpus":8,"node_count":4,"tasks_per_node":2,"minimum_cpus_per_node":2,"tres_req_str":"cpu=8,node=1,billing=8"`,
			hpcclient.Job{Cores: 8, Nodes: 4, CoresPerNode: 2},
		},
		{
			"-N1 -n8 beside small nodes", `"cpus":8,"node_count":4,"max_nodes":1,"tres_req_str":"cpu=8,node=1,billing=8"`,
			hpcclient.Job{Cores: 8, Nodes: 1, MaxNodes: 1, CoresPerNode: 1},
		},
		{
			"-N2-4 -n16 beside small nodes", `"cpus":16,"node_count":8,"max_nodes":4,"tres_req_str":"cpu=16,node=2,billing=16"`,
			hpcclient.Job{Cores: 16, Nodes: 2, MaxNodes: 4, CoresPerNode: 1},
		},
		{
			"-N4, then scontrol update numnodes=2", `"cpus":4,"node_count":2,"max_nodes":4,"tres_req_str":"cpu=4,node=4,billing=4"`,
			hpcclient.Job{Cores: 4, Nodes: 2, MaxNodes: 4, CoresPerNode: 1},
		},
		{
			"-n2 -c5", `"cpus":10,"tasks":2,"minimum_cpus_per_node":5,"cpus_per_task":null,"flags":["JOB_CPUS_SET"]`,
			hpcclient.Job{Cores: 10, Nodes: 1, CoresPerNode: 5, CoresPerTask: 5},
		},
		{
			"-n2 -c5 in later versions", `"cpus":10,"minimum_cpus_per_node":5,"cpus_per_task":{"set":true,"number":5}`,
			hpcclient.Job{Cores: 10, Nodes: 1, CoresPerNode: 5, CoresPerTask: 5},
		},
		{"--mem=0", `"flags":["JOB_MEM_SET"]`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, Exclusive: true}},
		{"--mem=0 in later versions", `"flags":["EXACT_MEMORY_REQUESTED"]`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, Exclusive: true}},
		{"scontrol update numnodes=4", `"cpus":4,"node_count":4,"tres_req_str":"cpu=1,node=1,billing=1"`, hpcclient.Job{Cores: 4, Nodes: 4, CoresPerNode: 1}},
		{"a GPU model that is a number", `"tres_per_node":"gres/gpu:3090:2"`, hpcclient.Job{Cores: 1, Nodes: 1, CoresPerNode: 1, GPUs: 2, GPUsPerNode: 2}},
		{"no --time, with another partition that has no limit", `"partition":"main,burst","time_limit":null`, oneCore(1)},
		{"--time=UNLIMITED --time-min=30", `"time_limit":null,"time_minimum":30`, oneCore(1)},
		{"--exclusive=user", `"shared":"user"`, oneCore(1)},
		{"Slurm's marks for unset", `"max_nodes":4294967294,"time_limit":4294967294,"memory_per_node":{"set":false,"number":7}`, oneCore(1)},
		{"a constraint that is met", `"features":"burst&(eth|ib)"`, oneCore(1)},
	} {
		t.Run(c.options, func(t *testing.T) {
			c.want.Count = 1
			wantEqual(t, demandFor(t, job(1, c.members)), hpcclient.Demand{Jobs: shapes{c.want}})
		})
	}
}

func TestJobsThatMoreMachinesWouldNotStart(t *testing.T) {
	for members, why := range map[string]cause{
		`"priority":0,"state_reason":"PartitionConfig"`:       held,
		`"state_reason":"JobHoldMaxRequeue"`:                  held,
		`"dependency":"singleton(unfulfilled)"`:               dependent,
		`"state_reason":"DependencyNeverSatisfied"`:           dependent,
		`"resv_name":"course"`:                                reserved,
		`"state_reason":"Licenses"`:                           unlicensed,
		`"state_reason":"QOSMaxJobsPerUserLimit"`:             overQuota,
		`"state_reason":"AssocGrpCpuLimit"`:                   overQuota,
		`"required_nodes":"login1"`:                           namesNodes,
		`"time_limit":61,"state_reason":"PartitionConfig"`:    beyondLimits,
		`"time_limit":null,"state_reason":"PartitionConfig"`:  beyondLimits,
		`"time_limit":{"set":false,"infinite":true}`:          beyondLimits,
		`"minimum_tmp_disk_per_node":10`:                      needsDisk,
		`"tres_per_node":"gres/gpu:4090:1"`:                   lacksResources,
		`"features":"ib&nvme"`:                                lacksFeatures,
		`"tres_per_node":"gres:gpu:h100:1"`:                   lacksResources,
		`"tres_per_node":"gres:gpu:1,gres:fpga:1"`:            lacksResources,
		`"array_job_id":1,"array_task_string":"0x1F"`:         unreadableArray,
		`"state_reason":"BurstBufferStageIn\u001b[2J, again"`: "waiting for a reason other than machines (BurstBufferStageIn)",
	} {
		t.Run(members, func(t *testing.T) {
			wantEqual(t, demandFor(t, job(1, members)), hpcclient.Demand{Ignored: ignored{because(why, 1)}})
		})
	}
}

func TestAnUnlimitedJobIsDemandInAnUnlimitedPartition(t *testing.T) {
	r := newRig(t, 38)
	r.answer("partitions", list("partitions", `{"name":"burst","state":"UP","max_time_limit":-1}`))
	r.answer("jobs", list("jobs", job(1, `"time_limit":null`)))
	wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{oneCore(1)}})
}

func TestArrays(t *testing.T) {
	const throttled = `"array_job_id":9,"array_max_tasks":3,`
	running, requeued := throttled+`"job_state":"RUNNING"`, throttled+`"array_task_id":2`
	for name, c := range map[string]struct {
		jobs []string
		want hpcclient.Demand
	}{
		"with a step":    {[]string{job(9, `"array_job_id":9,"array_task_string":"0-20:4,31"`)}, hpcclient.Demand{Jobs: shapes{oneCore(7)}}},
		"cut short":      {[]string{job(9, `"array_job_id":9,"array_task_string":"1,5,10-12,2..."`)}, hpcclient.Demand{Jobs: shapes{oneCore(6)}}},
		"held":           {[]string{job(9, throttled+`"array_task_string":"1-50%3","priority":0`)}, hpcclient.Demand{Ignored: ignored{because(held, 50)}}},
		"below throttle": {[]string{job(9, throttled+`"array_task_string":"1-2%3"`)}, hpcclient.Demand{Jobs: shapes{oneCore(2)}}},
		"at throttle": {
			[]string{job(1, running), job(2, running), job(3, running), job(9, throttled+`"array_task_string":"4-9%3"`)},
			hpcclient.Demand{Ignored: ignored{because(overThrottle, 6)}},
		},
		"a requeued task shares the throttle, and an ended one does not": {
			[]string{job(1, running), job(2, requeued), job(3, throttled+`"job_state":["COMPLETED","COMPLETING"]`), job(9, throttled+`"array_task_string":"4-9%3"`)},
			hpcclient.Demand{Jobs: shapes{oneCore(2)}, Ignored: ignored{because(overThrottle, 5)}},
		},
	} {
		t.Run(name, func(t *testing.T) { wantEqual(t, demandFor(t, c.jobs...), c.want) })
	}
}

func TestAPartitionsLimitsApplyInEitherLayout(t *testing.T) {
	for layout, partitions := range map[string][]string{
		"flat": {`{"name":"burst","state":"UP","maximum_nodes_per_job":4,"min nodes per job":2,"max_time_limit":60}`, `{"name":"Shut","state":"DOWN"}`},
		"nested": {
			`{"name":"burst","partition":{"state":["UP"]},"minimums":{"nodes":2},"maximums":{"nodes":{"set":true,"number":4},"time":{"set":true,"number":60}}}`,
			`{"name":"Shut","partition":{"state":["DOWN"]}}`,
		},
	} {
		t.Run(layout, func(t *testing.T) {
			r := newRig(t, 40)
			r.answer("partitions", list("partitions", partitions...))
			r.answer("jobs", list("jobs",
				job(1, `"partition":"Shut,burst","state_reason":"PartitionDown"`), job(2, `"time_limit":90,"time_minimum":30`),
				job(3, `"node_count":5`), job(4, `"time_limit":90`), job(5, `"partition":"Shut"`)))
			wantEqual(t, r.demand(), map[string]hpcclient.Demand{
				"burst": {Jobs: shapes{{Count: 2, Cores: 2, Nodes: 2, MaxNodes: 4, CoresPerNode: 1}}, Ignored: ignored{because(beyondLimits, 2)}},
				"shut":  {Ignored: ignored{because(partitionClosed, 1)}},
			})
		})
	}
}

func TestAWaitingJobWhoseStateIsAFlagStillWaits(t *testing.T) {
	for _, flag := range []string{"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"} {
		t.Run(flag, func(t *testing.T) {
			r, state := newRig(t, 38), `"job_state":"`+flag+`",`
			r.answer("jobs", list("jobs", job(1, state+`"priority":0,"required_nodes":"n1"`), job(2, dependingOn("afterok:1(unfulfilled)")),
				job(3, state+`"state_reason":"None"`), job(4, `"job_state":["CANCELLED","`+flag+`"]`)))
			wantEqual(t, r.demand()["burst"], hpcclient.Demand{Jobs: shapes{oneCore(1)}, Ignored: ignored{because(dependent, 1), because(held, 1)}})
			wantEqual(t, r.entry(node("n1", "idle", "DRAIN")).IsPinned(), true)
		})
	}
}
