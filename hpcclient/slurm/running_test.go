package slurm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type running = []hpcclient.RunningJob

// started is a one-CPU job that began a minute ago, with a limit of ten.
func started(id int, nodes, members string) string {
	return job(id, strings.TrimSuffix(fmt.Sprintf(`"job_state":"RUNNING","nodes":%q,"time_limit":10,"start_time":%d,"end_time":%d,%s`,
		nodes, theirs(-60), theirs(540), members), ","))
}

func seenAs(id string, nodes, cores int, endsBy time.Time) hpcclient.RunningJob {
	return hpcclient.RunningJob{ID: id, Nodes: nodes, Cores: cores, Started: ours(-60), EndsBy: endsBy}
}

// atWork is n1, on which a job last ended at that time.
func atWork(cpus int, lastEnd int64, flags ...string) string {
	return with(fmt.Sprintf(`"alloc_cpus":%d,"last_busy":%d`, cpus, theirs(lastEnd)), node("n1", "mixed", flags...))
}

func TestABusyNodesJobs(t *testing.T) {
	later := fmt.Sprintf(`"end_time":%d`, theirs(900))
	for name, c := range map[string]struct {
		jobs []string
		want running
	}{
		"its own": {
			[]string{started(1, "n1", ""), started(2, "n[0-2],m", `"node_count":4,"cpus":8`), started(3, "n11", ""), job(4, ""), started(5, "n1", `"job_state":"COMPLETED"`)},
			running{seenAs("1", 1, 1, ours(540)), seenAs("2", 4, 8, ours(540))},
		},
		"unlimited":                  {[]string{started(1, "n1", `"time_limit":null`)}, running{seenAs("1", 1, 1, time.Time{})}},
		"unlimited, and backfilled":  {[]string{started(1, "n1", `"time_limit":525600`)}, running{seenAs("1", 1, 1, time.Time{})}},
		"suspended":                  {[]string{started(1, "n1", `"job_state":"SUSPENDED"`)}, running{seenAs("1", 1, 1, time.Time{})}},
		"resumed":                    {[]string{started(1, "n1", later)}, running{seenAs("1", 1, 1, ours(900))}},
		"completing":                 {[]string{started(1, "n1", `"job_state":["COMPLETED","COMPLETING"],"time_limit":null,`+fmt.Sprint(`"end_time":`, theirs(-5)))}, running{seenAs("1", 1, 1, ours(-5))}},
		"of an array":                {[]string{started(9, "n1", `"array_job_id":7,"array_task_id":0`)}, running{seenAs("7_0", 1, 1, ours(540))}},
		"beside one that is unknown": {[]string{started(1, "n1", ""), started(2, "n[", "")}, nil},
		"heterogeneous": {
			[]string{started(1, "n1", `"het_job_id":1`), started(2, "n[2-3]", `"het_job_id":1,"node_count":2,"cpus":4,`+later), started(3, "n1", `"het_job_id":1`)},
			running{seenAs("1", 4, 6, ours(900))},
		},
		"heterogeneous, and unlimited in part": {
			[]string{started(1, "n2", `"het_job_id":1,"time_limit":null`), started(2, "n1", `"het_job_id":1`)},
			running{seenAs("1", 2, 2, time.Time{})},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 42)
			r.answer("jobs", list("jobs", c.jobs...))
			r.demand()
			wantEqual(t, r.entry(atWork(3, -90)).Jobs, c.want)
		})
	}
}

func TestAQueueThatMayBeOutOfDateIsReadAgainOnlyIfItIsShort(t *testing.T) {
	first, second := running{seenAs("1", 2, 4, ours(540))}, running{seenAs("2", 1, 1, ours(540))}
	for name, c := range map[string]struct {
		node        string
		age         time.Duration
		short, long running
	}{
		"nothing happened":    {atWork(2, -3), queueShelfLife - stampLag, first, first},
		"a job started":       {atWork(3, -3), time.Second, second, nil},
		"a job was replaced":  {atWork(2, -2), time.Second, second, nil},
		"long ago":            {atWork(2, -3), queueShelfLife, second, nil},
		"a job is completing": {atWork(0, -3, "COMPLETING"), time.Second, second, nil},
		"idle":                {node("n1", "idle"), time.Second, nil, nil},
	} {
		for length, want := range map[int]running{shortQueue: c.short, shortQueue + 1: c.long} {
			t.Run(fmt.Sprint(name, "/", length), func(t *testing.T) {
				r := newRig(t, 42)
				r.answer("jobs", list("jobs", started(1, "n[1-2]", `"node_count":2,"cpus":4`)+strings.Repeat(","+job(3, `"job_state":"FAILED"`), length-1)))
				r.demand()
				r.asked("")
				r.elapsed += c.age
				r.answer("diag", fmt.Sprintf(`{"statistics":{"req_time":%d}}`, recordedAt.Add(c.age).Unix()))
				r.answer("jobs", list("jobs", started(2, "n1", "")))
				wantEqual(t, r.entry(c.node).Jobs, want)
				wantEqual(t, len(r.asked("jobs")) > 0, len(want) > 0 && want[0].ID == "2")
			})
		}
	}
}

func TestANodeWhoseLastJobEndsWhileItIsReadIsReadOnceMore(t *testing.T) {
	for again, want := range map[string]hpcclient.Activity{node("n1", "idle"): hpcclient.Idle, atWork(1, 0): hpcclient.Busy} {
		r := newRig(t, 42)
		r.demand()
		r.answer("nodes?", list("nodes", again))
		wantEqual(t, r.entry(atWork(1, 0)).Activity, want)
		wantEqual(t, len(r.asked("nodes")), 2)
	}
}

func TestAQueueThatCannotBeReadHoldsUpNoReadOfNodes(t *testing.T) {
	r := newRig(t, 42)
	r.demand()
	r.answer("jobs", status(500, "no"))
	wantEqual(t, r.entry(atWork(1, -1)).Jobs, nil)
	r.asked("")
	wantEqual(t, r.entry(atWork(1, -1)).Activity, hpcclient.Busy)
	wantEqual(t, r.asked("jobs"), nil)
}
