package slurm

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// readLongQueue has the demand read, that many seconds after [recordedAt], from a long queue with these jobs in it.
func (r *rig) readLongQueue(seconds int64, jobs ...string) {
	r.t.Helper()
	r.elapsed = time.Duration(seconds) * time.Second
	r.answer("jobs", list("jobs", append(jobs, job(9, "")+strings.Repeat(","+job(9, ""), shortQueue))...))
	r.demand()
	r.asked("")
}

func stamped(lastBusy, drainedAt int64, record string) string {
	return with(fmt.Sprintf(`"alloc_cpus":0,"last_busy":%d,"reason_changed_at":%d`, theirs(lastBusy), theirs(drainedAt)), record)
}

func TestALongQueueIsEvidenceOnlyOfWhatCameBeforeIt(t *testing.T) {
	drained, stuck := node("n1", "idle", "DRAIN"), node("n1", "allocated", "DRAIN")
	for name, c := range map[string]struct {
		node, job string
		activity  hpcclient.Activity
		removable bool
	}{
		"drained before":             {stamped(-60, -30, drained), job(1, ""), hpcclient.Idle, true},
		"drained since":              {stamped(-60, 5, drained), job(1, ""), hpcclient.Idle, false},
		"busy since":                 {stamped(5, -30, drained), job(1, ""), "", false},
		"busy at about that time":    {stamped(-2, -30, drained), job(1, ""), "", false},
		"busy at an unknown time":    {drained, job(1, ""), "", false},
		"named":                      {stamped(-60, -30, drained), job(1, `"required_nodes":"n1"`), hpcclient.Idle, false},
		"with a job that ran then":   {stamped(5, -30, drained), started(1, "n1", ""), hpcclient.Busy, false},
		"allocated, drained before":  {stamped(-60, -30, stuck), job(1, ""), hpcclient.Idle, true},
		"allocated, in service then": {stamped(-60, 5, stuck), job(1, ""), "", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 42)
			r.readLongQueue(0, c.job)
			r.elapsed += 10 * time.Second
			entry := r.entry(c.node)
			wantEqual(t, entry.Activity, c.activity)
			wantEqual(t, entry.IsPinned(), !c.removable)
			wantEqual(t, r.order(hpcclient.Remove, "n1", time.Time{}) == nil, c.removable)
			_, err := r.FindJob(t.Context(), "1")
			must(t, err)
			wantEqual(t, r.asked("jobs"), nil)
		})
	}
}

func TestTheNextReadOfALongQueueSettlesWhatTheLastLeftOpen(t *testing.T) {
	for _, unchanged := range []bool{false, true} {
		r, record := newRig(t, 42), stamped(5, 5, node("n1", "idle", "DRAIN"))
		r.readLongQueue(0)
		if unchanged {
			r.answer("jobs?", status(304, ""))
		}
		r.readLongQueue(10)
		entry := r.entry(record)
		wantEqual(t, entry.Activity, hpcclient.Idle)
		wantEqual(t, entry.IsPinned(), false)
	}
}

func TestWithoutSlurmsClockALongQueueIsNoEvidence(t *testing.T) {
	r := newRig(t, 42)
	r.answer("diag", status(500, "no"))
	r.readLongQueue(0)
	wantEqual(t, r.entry(stamped(-1e6, -1e6, node("n1", "idle", "DRAIN"))).Activity, "")
}

func TestALongQueueThatFailsIsLeftToTheDemand(t *testing.T) {
	r := newRig(t, 42)
	r.readLongQueue(0)
	r.answer("jobs", status(500, "no"))
	_, err := r.Demand(t.Context())
	wantError(t, err, "HTTP 500")
	r.asked("")
	r.answer("nodes", list("nodes", stamped(-60, -30, node("n1", "idle", "DRAIN"))))
	_, err = r.Nodes(t.Context(), []string{"n1"})
	wantError(t, err, hpcclient.ErrActivityUnknown.Error(), "HTTP 500")
	wantEqual(t, r.asked("jobs"), nil)
}

func TestAReadOfTheQueueThatIsUnderWayIsAwaitedButNotForLong(t *testing.T) {
	for silence, fresh := range map[time.Duration]bool{queueWait / 2: true, time.Minute: false, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			h, start := newSlowHead(t, list("jobs", job(1, ""))), time.Now()
			h.silence = silence
			var reads sync.WaitGroup
			reads.Go(func() { _, _ = h.Demand(t.Context()) })
			synctest.Wait()
			wantEqual(t, h.queueIfCheap(t.Context()).fresh, fresh)
			wantEqual(t, time.Since(start), queueWait)
			reads.Wait()
			wantEqual(t, h.lastQueue.Load().costly, silence == time.Hour)
		})
	}
}

func TestRequestsAtRest(t *testing.T) {
	r := newRig(t, 42)
	r.now = func() time.Time { r.elapsed++; return recordedAt.Add(r.elapsed) }
	r.answer("jobs", list("jobs", job(1, `"licenses":"solver"`)))
	r.answer("jobs?", status(304, ""))
	r.answer("nodes", list("nodes", node("n1", "idle")))
	r.answer("nodes?", status(304, ""))
	routes := func(call func()) (routes []string) {
		r.asked("")
		call()
		for _, request := range r.asked("") {
			route, _, _ := strings.Cut(strings.TrimPrefix(request, "GET v0.0.42/"), "?")
			routes = append(routes, route)
		}
		return routes
	}
	demand, everything := func() { r.demand() }, []string{"jobs", "partitions", "licenses"}
	demand()
	wantEqual(t, routes(demand), []string{"jobs"})
	r.elapsed += siteShelfLife
	wantEqual(t, routes(demand), everything)
	wantEqual(t, routes(func() { r.describeNodes("n1") }), []string{"nodes", "reservations"})
	wantEqual(t, routes(func() { must(t, r.order(hpcclient.Resume, "n1", time.Time{})) }), []string{"nodes"})
	r.answer("jobs?", list("jobs", job(2, `"licenses":"solver"`)))
	wantEqual(t, routes(demand), everything)
}
