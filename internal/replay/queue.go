package replay

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/trace"
)

// backfillDepth is how many waiting jobs backfill looks at. Real schedulers bound it too.
const backfillDepth = 1000

// queue follows the jobs, which it knows by their indexes in the scenario.
type queue struct {
	submitted    int
	waiting      []int
	waitingCores int
	running      endHeap
	// expected has the running jobs by their expected ends, and is kept only for backfill.
	expected []*runningJob

	waits  []time.Duration
	killed int
}

type runningJob struct {
	index            int
	end, expectedEnd time.Duration
	shares           []share
}

func byExpectedEnd(a, b *runningJob) int {
	return cmp.Or(cmp.Compare(a.expectedEnd, b.expectedEnd), cmp.Compare(a.index, b.index))
}

// expectedRun is the time that the job asked for, unless it took longer.
func expectedRun(job trace.Job) time.Duration { return max(job.Limit, job.Run) }

func (w *world) nextSubmit() time.Duration {
	if w.queue.submitted == len(w.jobs) {
		return never
	}
	return w.jobs[w.queue.submitted].Submit
}

func (q *queue) nextEnd() time.Duration {
	if len(q.running) == 0 {
		return never
	}
	return q.running[0].end
}

func (w *world) allJobsEnded() bool {
	return len(w.queue.waits) == len(w.jobs) && len(w.queue.running) == 0
}

func (w *world) submitJobs() {
	for q := &w.queue; w.nextSubmit() <= w.now; q.submitted++ {
		q.waiting = append(q.waiting, q.submitted)
		q.waitingCores += int(w.jobs[q.submitted].Cores)
	}
}

func (w *world) endJobs() {
	for w.queue.nextEnd() <= w.now {
		w.retire(heap.Pop(&w.queue.running).(*runningJob))
	}
}

// killJobsOn is for a drain that timed out. The jobs are not run again.
func (w *world) killJobsOn(n *node) {
	q := &w.queue
	q.running = slices.DeleteFunc(q.running, func(job *runningJob) bool {
		hit := slices.ContainsFunc(job.shares, func(s share) bool { return s.node == n })
		if hit {
			w.retire(job)
			q.killed++
		}
		return hit
	})
	heap.Init(&q.running)
}

func (w *world) retire(job *runningJob) {
	w.head.release(job.shares)
	if i, found := slices.BinarySearchFunc(w.queue.expected, job, byExpectedEnd); found {
		w.queue.expected = slices.Delete(w.queue.expected, i, i+1)
	}
}

func (w *world) startJobs() {
	q := &w.queue
	for len(q.waiting) > 0 && int(w.jobs[q.waiting[0]].Cores) <= w.head.freeCores {
		w.startJob(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
	if w.Backfill && len(q.waiting) > 1 && w.head.freeCores > 0 {
		w.backfill()
	}
}

func (w *world) startJob(index int) {
	q, job := &w.queue, w.jobs[index]
	q.waitingCores -= int(job.Cores)
	q.waits = append(q.waits, w.now-job.Submit)
	running := &runningJob{index, w.now + job.Run, w.now + expectedRun(job), w.head.place(int(job.Cores))}
	heap.Push(&q.running, running)
	if w.Backfill {
		i, _ := slices.BinarySearchFunc(q.expected, running, byExpectedEnd)
		q.expected = slices.Insert(q.expected, i, running)
	}
}

// backfill is EASY: a later job starts if it is not expected to delay the first.
func (w *world) backfill() {
	q := &w.queue
	reserved, spareCores := w.reservation(int(w.jobs[q.waiting[0]].Cores))
	seen := q.waiting[:min(len(q.waiting), backfillDepth)]
	kept := slices.DeleteFunc(seen, func(index int) bool {
		cores := int(w.jobs[index].Cores)
		switch {
		case cores > w.head.freeCores:
			return false
		case w.now+expectedRun(w.jobs[index]) <= reserved:
		case cores <= spareCores:
			spareCores -= cores
		default:
			return false
		}
		w.startJob(index)
		return true
	})
	// Closing the gap from the front spares moving a long queue.
	if started := len(seen) - len(kept); started > 0 {
		q.waiting = q.waiting[started:]
		copy(q.waiting, kept)
	}
}

// reservation returns when the online nodes will have the cores free, and how
// many more they will have then. The head knows nothing of nodes that are booting.
func (w *world) reservation(cores int) (at time.Duration, spareCores int) {
	at, spareCores = never, w.head.freeCores-cores
	for _, job := range w.queue.expected {
		if job.expectedEnd > at {
			break
		}
		for _, s := range job.shares {
			if s.node.phase == heartbeat.Online {
				spareCores += s.cores
			}
		}
		if spareCores >= 0 {
			at = job.expectedEnd
		}
	}
	return at, spareCores
}

// endHeap has the job that ends first on top.
type endHeap []*runningJob

func (h endHeap) Len() int           { return len(h) }
func (h endHeap) Less(i, j int) bool { return h[i].end < h[j].end }
func (h endHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *endHeap) Push(job any)      { *h = append(*h, job.(*runningJob)) }

func (h *endHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
