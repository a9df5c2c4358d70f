package replay

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

func drawJobs(t *rapid.T, mostCores int) []job {
	jobs := make([]job, rapid.IntRange(1, 30).Draw(t, "jobs"))
	submit := 0
	for i := range jobs {
		jobs[i] = job{submit, rapid.IntRange(1, 3000).Draw(t, "run"), rapid.IntRange(1, mostCores).Draw(t, "cores")}
		submit += rapid.IntRange(0, 1500).Draw(t, "gap")
	}
	return jobs
}

// fixedClusterWait is the mean wait on a cluster that opens at a time and never changes.
func fixedClusterWait(jobs []job, cores, opens int) float64 {
	freeAt := slices.Repeat([]int{opens}, cores)
	start, total := 0, 0
	for _, j := range jobs {
		slices.Sort(freeAt)
		start = max(start, j[0], freeAt[j[2]-1])
		for i := range j[2] {
			freeAt[i] = start + j[1]
		}
		total += start - j[0]
	}
	return float64(total) / float64(len(jobs))
}

func TestAPoolAtItsMinimumIsAFixedCluster(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		nodes, cores := rapid.IntRange(1, 6).Draw(rt, "nodes"), rapid.IntRange(1, 4).Draw(rt, "cores")
		jobs, setup := drawJobs(rt, nodes*cores), setupOf(nodes, cores)
		setup.Pool.Limits.MinNodes = nodes
		r := run(t, traceOf(jobs...), setup)
		if want := units.Rounded(fixedClusterWait(jobs, nodes*cores, 300)); r.MeanWait != want || r.Launches != nodes {
			rt.Fatalf("got %+v, want a mean wait of %v", r, want)
		}
	})
}

func TestWorkIsConservedUnderAnyPolicy(t *testing.T) {
	night := daily(t, "0 * * * *", 20*time.Minute, 1)
	rapid.Check(t, func(rt *rapid.T) {
		draw := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(rt, name) }
		seconds := func(name string, least, most int) time.Duration {
			return time.Duration(draw(name, least, most)) * time.Second
		}
		nodes, cores := draw("nodes", 1, 8), draw("cores", 1, 4)
		jobs, setup := drawJobs(rt, nodes*cores), setupOf(nodes, cores)
		setup.BootTime, setup.Backfill = seconds("boot", 0, 240), rapid.Bool().Draw(rt, "backfill")
		pool := &setup.Pool
		pool.IdleTimeout, pool.SettleTime = seconds("idle", 1, 900), seconds("settle", 1, 30)
		pool.Limits.MinNodes, pool.Limits.Spares = draw("minimum", 0, nodes), draw("spares", 0, 3)
		pool.MaxProvisioning, pool.MaxDraining = draw("provisioning", 1, 8), draw("draining", 1, 8)
		if rapid.Bool().Draw(rt, "schedule") {
			pool.Schedule = night
		}

		history := traceOf(jobs...)
		for i := range history.Jobs {
			history.Jobs[i].Nodes = int32(draw("nodes of a job", 0, min(nodes, jobs[i][2])))
		}
		scenario, err := New(history, setup)
		if err != nil {
			rt.Fatal(err)
		}
		r, err := scenario.Run(t.Context(), setup.Given())
		if err != nil {
			rt.Fatal(err)
		}
		work := 0.0
		for _, j := range jobs {
			work += float64(j[1] * j[2])
		}
		const dust = 0.01
		used := r.sizes.total()
		for law, holds := range map[string]bool{
			"every job runs to its end":        r.Jobs == len(jobs) && r.KilledJobs == 0 && math.Abs(used.cores-work) < dust,
			"a busy node has one to all cores": used.busy < work+dust && used.busy*float64(cores) > work-dust,
			"the first boot is paid for":       used.held > used.busy+setup.BootTime.Seconds()-dust,
			"the maximum holds":                r.PeakNodes <= nodes && used.held < float64(r.PeakNodes)*r.sizes.end.Seconds()+dust,
			"no pool beats a fixed cluster":    setup.Backfill || r.MeanWait > fixedClusterWait(jobs, nodes*cores, int(setup.BootTime.Seconds()))-dust,
		} {
			if !holds {
				rt.Fatalf("it is not so that %s: %+v", law, r)
			}
		}
	})
}
