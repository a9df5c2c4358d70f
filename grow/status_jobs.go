package grow

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// JobStatus is how a waiting job, or a part of one, stands with a pool.
type JobStatus struct {
	// Pool is empty if none serves the Key.
	Key, Pool string
	// Cause says why it is no demand, as in [hpcclient.Ignored]. Then the rest may be zero.
	Cause string
	hpcclient.Job
	// StartsAt is set for a job that is held back until a known time, and BorrowsAt if machines are borrowed for it ahead.
	StartsAt, BorrowsAt time.Time

	// Largest is the most that any of the machines that the pool has seen has of each thing. It is set only if the job fits none.
	Largest hpcclient.Size
	// Alike counts the jobs of its shape that the pool serves now, and Lacking those of them that still lack a machine.
	// The head decides which go first.
	Alike, Lacking int
	// ReadyAt is when the machines that are being set up should have joined, if there are any and that can be told.
	ReadyAt time.Time
}

// JobStatuses sets one job's demand, by key, against the pools as the last round left them.
func (c *Core) JobStatuses(byKey map[string]hpcclient.Demand) (statuses []JobStatus) {
	for _, key := range sortedKeys(byKey) {
		demand, p := byKey[key], c.policy.poolFor(key)
		for _, ignored := range demand.Ignored {
			status := JobStatus{Key: key, Cause: ignored.Cause, Job: hpcclient.Job{Count: ignored.Count}}
			if p != nil {
				status.Pool = p.Name
			}
			if p != nil && len(demand.Upcoming) > 0 {
				next := demand.Upcoming[0]
				if status.Job, status.StartsAt = next.Job, next.At; !next.Dependent {
					status.BorrowsAt = next.At.Add(-p.leadTime(max(next.Nodes, 1)))
				}
			}
			statuses = append(statuses, status)
		}
		for _, job := range demand.Jobs {
			statuses = append(statuses, c.jobStatus(key, job, demand.Licenses))
			for other := range strings.FieldsFuncSeq(job.Elsewhere, func(r rune) bool { return r == ',' }) {
				// A further pool has the job only while the first gets no machine for it.
				if status := c.jobStatus(other, job, demand.Licenses); status.Alike > 0 {
					statuses = append(statuses, status)
				}
			}
		}
	}
	return statuses
}

func (c *Core) jobStatus(key string, job hpcclient.Job, licenses hpcclient.Licenses) JobStatus {
	status, p := JobStatus{Key: key, Job: job}, c.policy.poolFor(key)
	if p == nil {
		return status
	}
	status.Pool = p.Name
	shapes, ignored := planned(hpcclient.Demand{Jobs: []hpcclient.Job{job}, Licenses: licenses}, p.bound.Limits, nil)
	if len(shapes) == 0 {
		status.Cause = ignored[0].Cause
		return status
	}
	shape := shapes[0]
	status.Alike, status.Lacking = shape.countIn(p.demand), shape.countIn(p.deficit.queuedLack())
	switch {
	case shape.countIn(p.figure) > 0:
	case job.Licenses != "":
		// Jobs ahead of it take those that are free.
		status.Cause = causeUnlicensed
	case len(p.figure.jobs) >= mostShapes:
		status.Cause = causeTooFarBack
	}
	if sizes := c.sizesKnownTo(p); !shape.fitsAny(sizes) {
		status.Largest = largestOf(sizes)
	}
	for n := range p.arriving.all() {
		if n.State == heartbeat.Provisioning && p.record.JoinTime > 0 {
			status.ReadyAt = later(status.ReadyAt, n.BorrowedAt.Add(p.record.JoinTime))
		}
	}
	return status
}

// countIn counts the jobs that may be this one: merged with others of a little more memory, or with a part on some machine.
func (j jobShape) countIn(n need) (count int) {
	isNear := func(merged, own int) bool { return merged >= own && merged <= own+own/2 }
	for _, other := range n.jobs {
		isRest := other.MaxNodes < j.MaxNodes && other.Cores <= j.Cores
		isWhole := other.Cores == j.Cores && other.Nodes == j.Nodes && other.GPUs == j.GPUs
		if other.kind().ignoringKeys() == j.kind().ignoringKeys() && (isWhole || isRest && j.MaxNodes > 1) &&
			isNear(other.MemoryPerNodeMB, j.MemoryPerNodeMB) && isNear(other.MemoryPerCoreMB, j.MemoryPerCoreMB) {
			count += other.Count
		}
	}
	return count
}

func (j jobShape) ignoringKeys() jobShape {
	j.Elsewhere = ""
	return j
}

// sizesKnownTo has the largest machines that the pool was offered, and those that it holds.
func (c *Core) sizesKnownTo(p *pool) []hpcclient.Size {
	sizes := p.sizes.largest()
	for n := range c.lifecycle.table.All() {
		if n.Notes.pool != p || !holdsMachine(n) {
			continue
		}
		if size := machineOf(n).usable; !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

func largestOf(sizes []hpcclient.Size) (largest hpcclient.Size) {
	for _, size := range sizes {
		largest = largerOfEach(size, largest)
	}
	return largest
}

// unfitJobs returns the first few that the pool borrows for, and that fit no machine which it has seen.
func (c *Core) unfitJobs(p *pool) (unfit []JobStatus) {
	const most = 3
	// Most jobs fit a size that was offered, which spares a look at each node.
	offered, known := p.sizes.largest(), sync.OnceValue(func() []hpcclient.Size { return c.sizesKnownTo(p) })
	for _, job := range p.reported.Jobs {
		shape := shapeOf(job).within(p.bound.Limits)
		if !shape.fits(p.bound.Limits) || shape.fitsAny(offered) || shape.fitsAny(known()) {
			continue
		}
		if len(unfit) == most || len(known()) == 0 {
			break
		}
		unfit = append(unfit, JobStatus{Pool: p.Name, Job: job, Largest: largestOf(known())})
	}
	return unfit
}
