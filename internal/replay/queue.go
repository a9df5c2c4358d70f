package replay

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
)

// backfillDepth is how many waiting jobs backfill looks at. Real schedulers bound it too.
const backfillDepth = 1000

// queue follows the jobs, which it knows by their indexes in the scenario.
type queue struct {
	submitted    int
	waiting      []int
	waitingCores int
	// running is by end, the next last, where it is cheap to remove.
	running []*runningJob
	// runningCores leaves out those that a job of whole nodes holds and does not use.
	runningCores int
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
	return q.running[len(q.running)-1].end
}

func (w *world) allJobsEnded() bool {
	return len(w.queue.waits) == len(w.jobs) && len(w.queue.running) == 0
}

func (w *world) submitJobs() {
	for q := &w.queue; w.nextSubmit() <= w.now; q.submitted++ {
		q.waiting = append(q.waiting, q.submitted)
		q.waitingCores += w.shapeOf(w.jobs[q.submitted]).cores
	}
}

func (w *world) endJobs() {
	for q := &w.queue; q.nextEnd() <= w.now; q.running = q.running[:len(q.running)-1] {
		w.retire(q.running[len(q.running)-1])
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
}

func (w *world) retire(job *runningJob) {
	for _, part := range job.shares {
		w.head.set(part.node, part.node.phase, part.node.usedCores-part.cores)
	}
	w.queue.runningCores -= int(w.jobs[job.index].Cores)
	if i, found := slices.BinarySearchFunc(w.queue.expected, job, byExpectedEnd); found {
		w.queue.expected = slices.Delete(w.queue.expected, i, i+1)
	}
}

func (w *world) startJobs() {
	q := &w.queue
	for len(q.waiting) > 0 && w.head.fits(w.shapeOf(w.jobs[q.waiting[0]])) {
		w.startJob(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
	if w.Backfill && len(q.waiting) > 1 && w.head.freeCores > 0 {
		w.backfill()
	}
}

func (w *world) startJob(index int) {
	q, job := &w.queue, w.jobs[index]
	needs := w.shapeOf(job)
	q.waitingCores -= needs.cores
	q.runningCores += int(job.Cores)
	q.waits = append(q.waits, w.now-job.Submit)
	running := &runningJob{index, w.now + job.Run, w.now + expectedRun(job), w.head.place(needs)}
	q.running = insertSorted(q.running, running, func(a, b *runningJob) int { return cmp.Compare(b.end, a.end) })
	if w.Backfill {
		q.expected = insertSorted(q.expected, running, byExpectedEnd)
	}
}

func insertSorted(jobs []*runningJob, job *runningJob, compare func(a, b *runningJob) int) []*runningJob {
	i, _ := slices.BinarySearchFunc(jobs, job, compare)
	return slices.Insert(jobs, i, job)
}

// backfill is EASY: a later job starts if it is not expected to delay the first.
func (w *world) backfill() {
	q := &w.queue
	first := w.shapeOf(w.jobs[q.waiting[0]])
	// Few rounds have a job that fits, and so a use for the reservation.
	reservation := sync.OnceValues(func() (time.Duration, int) { return w.reservation(first) })
	spent := 0
	seen := q.waiting[:min(len(q.waiting), backfillDepth)]
	room := w.head.mostFreeOnANode()
	kept := slices.DeleteFunc(seen, func(index int) bool {
		// Most jobs fail here, which spares a search of the nodes for each.
		if job := &w.jobs[index]; int(job.Cores) > w.head.freeCores || job.Nodes == 1 && int(job.Cores) > room && int(job.Cores) <= w.CoresPerNode {
			return false
		}
		needs := w.shapeOf(w.jobs[index])
		if !w.head.fits(needs) {
			return false
		}
		// At worst, each of a job's cores lies on a node of its own.
		taken := needs.cores
		if first.nodes > 0 && needs.nodes > 0 {
			taken = needs.nodes
		}
		switch reserved, spare := reservation(); {
		case w.now+expectedRun(w.jobs[index]) <= reserved:
		case spent+taken <= spare:
			spent += taken
		default:
			return false
		}
		w.startJob(index)
		room = w.head.mostFreeOnANode()
		return true
	})
	// Closing the gap from the front spares moving a long queue.
	if started := len(seen) - len(kept); started > 0 {
		q.waiting = q.waiting[started:]
		copy(q.waiting, kept)
	}
}

// reservation returns when the online nodes will have room for a job, and how much more they will have then:
// in nodes if the job names its nodes, or else in cores. The head knows nothing of nodes that are booting.
func (w *world) reservation(s shape) (at time.Duration, spare int) {
	at, spare = never, w.head.freeCores-s.cores
	if s.nodes > 0 {
		// No node has room for a job of one node that waits, and only idle ones for any other.
		spare = w.head.idleNodes - s.nodes
	}
	mostUsed, freed := w.CoresPerNode-s.cores/max(s.nodes, 1), map[*node]int{}
	for _, job := range w.queue.expected {
		if job.expectedEnd > at {
			break
		}
		for _, part := range job.shares {
			switch n := part.node; {
			case n.phase != hpcclient.Online:
			case s.nodes == 0:
				spare += part.cores
			default:
				if used := n.usedCores - freed[n]; used > mostUsed && used-part.cores <= mostUsed {
					spare++
				}
				freed[n] += part.cores
			}
		}
		if spare >= 0 {
			at = job.expectedEnd
		}
	}
	return at, spare
}
