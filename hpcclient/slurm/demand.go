package slurm

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Demand implements [hpcclient.Head]. It reports Jobs, in the order of each
// shape's highest priority, and Ignored, by cause. The totals stay zero.
func (c *Client) Demand(ctx context.Context) (map[string]hpcclient.Demand, error) {
	jobs, err := c.jobs.read(ctx, c)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(jobs, jobRecord.pending) {
		return map[string]hpcclient.Demand{}, nil
	}
	partitions, err := c.partitions.read(ctx, c)
	if err != nil {
		return nil, err
	}
	// The queue is judged anew each time, since time alone makes jobs eligible.
	now, _ := c.headTime(ctx)
	return demandOf(jobs, partitions, c.config.Partitions, now), nil
}

// placement is where a job is counted, and as what.
type placement struct {
	key   string
	shape hpcclient.Job
	cause cause
}

func demandOf(jobs []jobRecord, partitions []partitionRecord, served map[string][]string, now time.Time) map[string]hpcclient.Demand {
	byName := make(map[string]partitionRecord, len(partitions))
	for _, p := range partitions {
		byName[p.Name] = p
	}
	var queue []*jobRecord
	slotsTaken := map[number]int{}
	for i := range jobs {
		if job := &jobs[i]; job.pending() {
			queue = append(queue, job)
		} else {
			slotsTaken[job.ArrayID]++
		}
	}
	slices.SortFunc(queue, func(a, b *jobRecord) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
	})

	tallies := map[string]*tally{}
	for _, job := range queue {
		place := job.place(byName, served)
		if tallies[place.key] == nil {
			tallies[place.key] = &tally{places: map[hpcclient.Job]int{}, ignored: map[cause]int{}}
		}
		t := tallies[place.key]
		count, readable := countTasks(cmp.Or(job.ArrayTasks, "0"))
		if !readable {
			t.ignore(unreadableArray, 1)
			continue
		}
		if why := cmp.Or(job.obstacle(now), place.cause); why != "" {
			t.ignore(why, count)
			continue
		}
		allowed := count
		if throttle := job.ArrayThrottle.count(); throttle > 0 {
			allowed = min(count, max(throttle-slotsTaken[job.ArrayID], 0))
			slotsTaken[job.ArrayID] += allowed
		}
		t.want(place.shape, allowed)
		t.ignore(overThrottle, count-allowed)
	}

	demand := make(map[string]hpcclient.Demand, len(tallies))
	for key, t := range tallies {
		demand[key] = t.demand()
	}
	return demand
}

// place picks one of the job's partitions: the first that is served and could
// start it, or else the first that is served, or else the first.
func (j jobRecord) place(partitions map[string]partitionRecord, served map[string][]string) placement {
	var best placement
	bestIsServed := false
	for i, name := range j.Partitions {
		place := placement{key: strings.ToLower(name), shape: j.shape(partitions[name])}
		place.cause = j.obstacleIn(partitions[name], place.shape)
		features, isServed := served[place.key]
		if isServed {
			if place.cause = cmp.Or(place.cause, j.obstacleOn(features)); place.cause == "" {
				return place
			}
		}
		if i == 0 || isServed && !bestIsServed {
			best, bestIsServed = place, isServed
		}
	}
	return best
}

// tally gathers one partition's demand.
type tally struct {
	jobs []hpcclient.Job
	// places has the index in jobs of each shape, whose Count is 0.
	places  map[hpcclient.Job]int
	ignored map[cause]int
}

func (t *tally) want(shape hpcclient.Job, count int) {
	if count == 0 {
		return
	}
	place, seen := t.places[shape]
	if !seen {
		place = len(t.jobs)
		t.places[shape], t.jobs = place, append(t.jobs, shape)
	}
	t.jobs[place].Count = sum(t.jobs[place].Count, count)
}

func (t *tally) ignore(why cause, count int) {
	if count > 0 {
		t.ignored[why] = sum(t.ignored[why], count)
	}
}

func (t *tally) demand() hpcclient.Demand {
	demand := hpcclient.Demand{Jobs: t.jobs}
	for _, why := range slices.Sorted(maps.Keys(t.ignored)) {
		demand.Ignored = append(demand.Ignored, hpcclient.Ignored{Cause: string(why), Count: t.ignored[why]})
	}
	return demand
}
