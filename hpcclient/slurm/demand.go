package slurm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Demand implements [hpcclient.Head]. It reports Jobs, in the order of each
// shape's highest priority, Upcoming, by time, and Ignored, by cause. The totals stay zero.
func (c *Client) Demand(ctx context.Context) (map[string]hpcclient.Demand, error) {
	queue, err := c.readQueue(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(queue.records, jobRecord.pending) {
		c.lastSite.Store(&site{})
		return map[string]hpcclient.Demand{}, nil
	}
	s, err := c.siteFor(ctx, queue)
	if err != nil {
		return nil, err
	}
	// The queue is judged anew each time, since time alone makes jobs eligible.
	s.now, _ = c.headTime(ctx)
	s.skew = c.skew(ctx)
	c.lastSite.Store(&s)
	return demandOf(queue.records, s, (*jobRecord).pending), nil
}

// siteShelfLife is how long the other lists are trusted while no job changes, so that a poll at rest is one request.
const siteShelfLife = 5 * time.Second

func (c *Client) siteFor(ctx context.Context, queue *queueCopy) (s site, err error) {
	if last := c.lastSite.Load(); last != nil && last.readAt.After(queue.readAt) && c.now().Sub(last.readAt) < siteShelfLife {
		return *last, nil
	}
	s = site{served: c.config.Partitions, readAt: c.now()}
	if s.partitions, err = c.partitions.read(ctx, c); err != nil {
		return s, err
	}
	s.licenses = c.freeLicenses(ctx, queue.records)
	if slices.ContainsFunc(queue.records, func(j jobRecord) bool { return j.pending() && j.RequiredNodes+j.Reservation != "" }) {
		s.reservations = c.readReservations(ctx)
		s.borrowed, err = c.borrowedNames(ctx)
	}
	return s, err
}

// site is what a queue is judged against.
type site struct {
	partitions []partitionRecord
	// served is as [Config.Partitions].
	served   map[string][]string
	licenses hpcclient.Licenses
	// These two are read only if a job names nodes or a reservation.
	reservations []reservationRecord
	borrowed     map[string]bool
	// readAt is when the lists were asked for.
	readAt time.Time
	// now is on slurmctld's clock, which is ahead of ours by skew.
	now  time.Time
	skew time.Duration
}

// placement is where a job is counted, and as what.
type placement struct {
	key   string
	shape hpcclient.Job
	cause cause
}

// demandOf counts the jobs that pass the test, which must be pending.
func demandOf(jobs []jobRecord, s site, counts func(*jobRecord) bool) map[string]hpcclient.Demand {
	byName := make(map[string]partitionRecord, len(s.partitions))
	for _, p := range s.partitions {
		byName[p.Name] = p
	}
	var queue []*jobRecord
	slotsTaken := map[number]int{}
	for i := range jobs {
		if job := &jobs[i]; counts(job) {
			queue = append(queue, job)
		} else if job.started() {
			slotsTaken[job.ArrayID]++
		}
	}
	slices.SortFunc(queue, func(a, b *jobRecord) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
	})

	t := tally{counts: map[placement]int{}, firsts: map[placement]number{}, remarks: map[string][]string{}}
	ahead := newOutlook(jobs, s, maps.Clone(slotsTaken))
	for _, job := range queue {
		place := job.place(byName, s.served)
		count, readable := countTasks(cmp.Or(job.ArrayTasks, "0"))
		if !readable {
			t.add(job, placement{key: place.key, cause: unreadableArray}, 1)
			continue
		}
		parts, confined := s.confine(job, place.shape)
		if why := cmp.Or(job.obstacle(s), confined, place.cause); why != "" {
			t.add(job, placement{key: place.key, cause: why}, count)
			if (why == dependent || why == notYetEligible) && place.cause == "" {
				ahead.add(job, place, count)
			}
			continue
		}
		allowed := job.takeSlots(count, slotsTaken)
		if allowed > 0 && t.counts[placement{key: place.key, shape: parts[0]}] == 0 && len(t.remarks[place.key]) < mostRemarks {
			t.remarks[place.key] = append(t.remarks[place.key], job.remark())
		}
		for _, part := range parts {
			t.add(job, placement{key: place.key, shape: part}, allowed)
		}
		t.add(job, placement{key: place.key, cause: overThrottle}, count-allowed)
	}
	demand := t.demand(s.licenses)
	ahead.addTo(demand)
	return demand
}

// takeSlots returns how many of that many tasks their array's throttle allows, and counts those as taken.
func (j *jobRecord) takeSlots(count int, taken map[number]int) int {
	if throttle := j.ArrayThrottle.count(); throttle > 0 {
		count = min(count, max(throttle-taken[j.ArrayID], 0))
	}
	taken[j.ArrayID] += count
	return count
}

// place picks one of the job's partitions: the first that is served and could
// start it, or else the first that is served, or else the first.
func (j jobRecord) place(partitions map[string]partitionRecord, served map[string][]string) placement {
	var best placement
	var elsewhere []string
	bestIsServed := false
	for i, name := range commaList(string(j.Partitions)) {
		place := placement{key: strings.ToLower(name), shape: j.shape(partitions[name])}
		place.cause = j.obstacleIn(partitions[name], place.shape)
		features, isServed := served[place.key]
		if isServed {
			place.cause = cmp.Or(place.cause, j.obstacleOn(features))
		}
		couldStart := isServed && place.cause == ""
		switch {
		case couldStart && bestIsServed && best.cause == "":
			elsewhere = append(elsewhere, place.key)
		case couldStart || i == 0 || isServed && !bestIsServed:
			best, bestIsServed = place, isServed
		}
	}
	best.shape.Elsewhere = strings.Join(elsewhere, ",")
	return best
}

// tally counts the jobs of each placement, which has either a shape or a cause.
type tally struct {
	order  []placement
	counts map[placement]int
	firsts map[placement]number
	// remarks are by partition, on the first job of each of its first few shapes.
	remarks map[string][]string
}

const mostRemarks = 3

func (t *tally) add(job *jobRecord, place placement, count int) {
	if count > 0 && t.counts[place] == 0 {
		t.order, t.firsts[place] = append(t.order, place), cmp.Or(job.ArrayID, job.ID)
	}
	t.counts[place] = sum(t.counts[place], count)
}

func (t *tally) demand(licenses hpcclient.Licenses) map[string]hpcclient.Demand {
	demand, speltOut := map[string]hpcclient.Demand{}, map[string]string{}
	for _, place := range slices.SortedStableFunc(slices.Values(t.order), func(a, b placement) int { return cmp.Compare(a.cause, b.cause) }) {
		d, job := demand[place.key], place.shape
		if _, done := speltOut[job.Excluded]; !done {
			speltOut[job.Excluded] = strings.Join(plainList(job.Excluded), ",")
		}
		job.Excluded = speltOut[job.Excluded]
		if job.Count, job.ID = t.counts[place], fmt.Sprint(t.firsts[place]); place.cause == "" {
			d.Jobs = append(d.Jobs, job)
		} else {
			d.Ignored = append(d.Ignored, hpcclient.Ignored{Cause: string(place.cause), Count: job.Count, Example: job.ID})
		}
		d.Remarks, d.Licenses = t.remarks[place.key], licenses
		demand[place.key] = d
	}
	return demand
}
