package slurm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// mostUpcoming bounds a partition's list, since each job of a long queue may have a time of its own.
const mostUpcoming = 1000

// outlook counts the jobs that only a begin time or a dependency holds back.
type outlook struct {
	site    site
	periods func() periods
	// slotsTaken is by array. It counts the tasks that run, or are counted here.
	slotsTaken map[number]int
	order      []prospect
	counts     map[prospect]int
}

// prospect is where and when jobs of one shape become demand.
type prospect struct {
	key       string
	shape     hpcclient.Job
	at        number
	dependent bool
}

// add takes that many runs of a job that the place would suit.
func (o *outlook) add(job *jobRecord, place placement, count int) {
	now := number(o.site.now.Unix())
	next := prospect{key: place.key, at: job.EligibleTime}
	if job.Dependency != "" {
		settled := o.periods().settledBy(job.Dependency, now)
		if settled == 0 {
			return
		}
		// Before its begin time it cannot start, however soon the others end.
		next.at, next.dependent = max(next.at, settled), settled > next.at
	} else if next.at <= now {
		return
	}

	released, then := *job, o.site
	released.Dependency, released.EligibleTime, then.now = "", next.at, time.Unix(int64(next.at), 0)
	if released.Reason == "Dependency" {
		released.Reason = "None"
	}
	parts, confined := then.confine(job, place.shape)
	if cmp.Or(confined, released.obstacle(then)) != "" {
		return
	}
	count = job.takeSlots(count, o.slotsTaken)
	for _, next.shape = range parts {
		if count > 0 && o.counts[next] == 0 {
			o.order = append(o.order, next)
		}
		o.counts[next] = sum(o.counts[next], count)
	}
}

func newOutlook(jobs []jobRecord, s site, slotsTaken map[number]int) *outlook {
	return &outlook{site: s, periods: sync.OnceValue(func() periods { return periodsOf(jobs) }), slotsTaken: slotsTaken, counts: map[prospect]int{}}
}

// addTo gives each partition its soonest.
func (o *outlook) addTo(demand map[string]hpcclient.Demand) {
	places := make([]*prospect, len(o.order))
	for i := range o.order {
		places[i] = &o.order[i]
	}
	slices.SortStableFunc(places, func(a, b *prospect) int { return cmp.Compare(a.at, b.at) })
	for _, next := range places {
		if d, job := demand[next.key], next.shape; len(d.Upcoming) < mostUpcoming {
			job.Count, job.Excluded = o.counts[*next], strings.Join(plainList(job.Excluded), ",")
			d.Upcoming = append(d.Upcoming, hpcclient.Upcoming{Job: job, At: onOurClock(next.at, o.site.skew), Dependent: next.dependent})
			demand[next.key] = d
		}
	}
}
