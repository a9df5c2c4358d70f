package grow

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// mostShapes bounds the work of planning for one machine, however long the queue is.
const mostShapes = 128

// Why a pool does not plan for a job.
const (
	causeTooLarge   = "larger than the pool's maximum"
	causeUnlicensed = "waiting for licenses"
	causeTooFarBack = "further back in the queue than the pool plans for at once"
)

func shapeOf(job hpcclient.Job) jobShape {
	job.Count, job.Nodes = min(job.Count, maxMachineCores), max(job.Nodes, 1)
	job.Cores = min(max(job.Cores, job.Nodes), maxMachineCores)
	for _, names := range []*string{&job.Required, &job.Excluded} {
		if *names != "" {
			*names = "," + strings.ToUpper(*names) + ","
		}
	}
	return jobShape(job)
}

func (j jobShape) shape() jobShape {
	j.Count, j.ID = 0, ""
	return j
}

// kind is what stays the same when part of a job has a machine, or it is merged with others.
func (j jobShape) kind() jobShape {
	j.Count, j.Cores, j.Nodes, j.MaxNodes, j.GPUs, j.MemoryPerNodeMB, j.MemoryPerCoreMB = 0, 0, 0, 0, 0, 0, 0
	return j.shape()
}

func (j jobShape) fits(limits Limits) bool {
	return j.Nodes <= limits.MaxNodes && j.Cores <= limits.MaxCores
}

// within spreads the job over no more than the pool's maximum, since only machines that then hold their part are of any use.
func (j jobShape) within(limits Limits) jobShape {
	j.MaxNodes = min(cmp.Or(j.MaxNodes, limits.MaxNodes), limits.MaxNodes)
	return j
}

func (j jobShape) fitsAny(sizes []hpcclient.Size) bool {
	return slices.ContainsFunc(sizes, func(size hpcclient.Size) bool { return j.share(size, size) > 0 })
}

// planned returns the jobs that a pool plans for, the hardest first, and counts the others. Jobs that
// fit none of the largest machines go to the back of the queue, where they keep nothing from the rest.
func planned(d hpcclient.Demand, limits Limits, largest []hpcclient.Size) (shapes []jobShape, ignored []hpcclient.Ignored) {
	var hopeful, hopeless []jobShape
	ignored = []hpcclient.Ignored{{Cause: causeTooLarge}, {Cause: causeUnlicensed}, {Cause: causeTooFarBack}}
	const tooLarge, unlicensed, tooFarBack = 0, 1, 2
	ignore := func(cause int, job jobShape, count int) {
		if i := &ignored[cause]; count > 0 {
			i.Count, i.Example = i.Count+count, cmp.Or(i.Example, job.ID)
		}
	}
	for _, job := range d.Jobs {
		switch shape := shapeOf(job).within(limits); {
		case !shape.fits(limits):
			ignore(tooLarge, shape, shape.Count)
		case shape.fitsAny(largest):
			hopeful = append(hopeful, shape)
		default:
			hopeless = append(hopeless, shape)
		}
	}

	licenses := maps.Clone(d.Licenses)
	for _, queue := range [][]jobShape{hopeful, hopeless} {
		for i, shape := range queue {
			if shape.Licenses != "" {
				queue[i].Count = licenses.Take(shape.Licenses, shape.Count)
				ignore(unlicensed, shape, shape.Count-queue[i].Count)
			}
		}
		queue = slices.DeleteFunc(queue, func(shape jobShape) bool { return shape.Count <= 0 })
		for precision := 6; precision >= 2 && len(shapes)+len(queue) > mostShapes; precision-- {
			queue = mergeAlike(queue, precision)
		}
		shapes = append(shapes, queue...)
	}
	for _, shape := range shapes[min(len(shapes), mostShapes):] {
		ignore(tooFarBack, shape, shape.Count)
	}
	ignored = slices.DeleteFunc(ignored, func(i hpcclient.Ignored) bool { return i.Count == 0 })

	// Jobs that few machines can run go before those that would use those machines up.
	shapes = shapes[:min(len(shapes), mostShapes)]
	for i := range shapes {
		// A demand is the same, whichever job is first.
		shapes[i].ID = ""
	}
	slices.SortStableFunc(shapes, func(a, b jobShape) int {
		return cmp.Or(
			cmp.Compare(b.leastGPUs(), a.leastGPUs()),
			cmp.Compare(b.memoryFor(b.leastCores()), a.memoryFor(a.leastCores())),
			cmp.Compare(b.leastCores(), a.leastCores()))
	})
	return shapes, ignored
}

// mergeAlike makes one shape of those whose memory agrees in that many leading bits. It needs the most that any of them does.
func mergeAlike(shapes []jobShape, precision int) (merged []jobShape) {
	roughly := func(amount int) int {
		dropped := max(0, bits.Len(uint(amount))-precision)
		return ceilDiv(amount, 1<<dropped) << dropped
	}
	places := map[jobShape]int{}
	for _, shape := range shapes {
		key := shape.shape()
		key.MemoryPerNodeMB, key.MemoryPerCoreMB = roughly(key.MemoryPerNodeMB), roughly(key.MemoryPerCoreMB)
		i, found := places[key]
		if !found {
			places[key], merged = len(merged), append(merged, shape)
			continue
		}
		into := &merged[i]
		into.Count = min(into.Count+shape.Count, maxMachineCores)
		into.MemoryPerNodeMB, into.MemoryPerCoreMB = max(into.MemoryPerNodeMB, shape.MemoryPerNodeMB), max(into.MemoryPerCoreMB, shape.MemoryPerCoreMB)
	}
	return merged
}
