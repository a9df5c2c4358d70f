package grow

import (
	"cmp"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// jobShape is a job, or the part of one that has no machine yet.
type jobShape hpcclient.Job

func (j jobShape) shape() jobShape {
	j.Count = 0
	return j
}

// within bounds the job by the most machines that its pool could give it. Only
// machines that hold their part of it are then of any use.
func (j jobShape) within(machines int) jobShape {
	j.MaxNodes = min(cmp.Or(j.MaxNodes, machines), machines)
	return j
}

// hardestFirst puts the jobs that few machines can run before those that would
// use those machines up.
func hardestFirst(jobs []hpcclient.Job) []jobShape {
	var sorted []jobShape
	for _, job := range jobs {
		if job.Count > 0 {
			job.Count, job.Nodes = min(job.Count, maxMachineCores), max(job.Nodes, 1)
			job.Cores = min(max(job.Cores, job.Nodes), maxMachineCores)
			sorted = append(sorted, jobShape(job))
		}
	}
	slices.SortStableFunc(sorted, func(a, b jobShape) int {
		return cmp.Or(
			cmp.Compare(b.leastGPUs(), a.leastGPUs()),
			cmp.Compare(b.memoryFor(b.leastCores()), a.memoryFor(a.leastCores())),
			cmp.Compare(b.leastCores(), a.leastCores()))
	})
	return sorted
}

// leastCores and leastGPUs are the job's share of a machine if it spans as many as it may.
func (j jobShape) leastCores() int { return max(j.CoresPerNode, 1, j.leastOf(j.Cores)) }
func (j jobShape) leastGPUs() int  { return max(j.GPUsPerNode, j.leastOf(j.GPUs)) }

func (j jobShape) leastOf(total int) int {
	if j.MaxNodes > 0 {
		return ceilDiv(total, j.MaxNodes)
	}
	return min(total, 1)
}

// evenly spreads a total over the machines that the job must still span.
func (j jobShape) evenly(total int) int { return ceilDiv(total, max(j.Nodes, 1)) }

func (j jobShape) gpusFrom(room machine) int {
	return min(room.gpus, max(j.leastGPUs(), j.evenly(j.GPUs)))
}

func (j jobShape) memoryFor(cores int) int { return max(j.MemoryPerNodeMB, cores*j.MemoryPerCoreMB) }

func (j jobShape) taskCores() int { return max(j.CoresPerTask, 1) }

// mostCores returns how many of the room's cores the job could use, in whole tasks.
func (j jobShape) mostCores(room machine) int {
	cores := room.cores
	if j.MemoryPerCoreMB > 0 {
		cores = min(cores, room.memoryMB/j.MemoryPerCoreMB)
	}
	return cores - cores%j.taskCores()
}

// share returns the cores that one such job would take of the room that is left
// on a machine, or 0 if it does not fit. Its rest must fit on more such machines.
func (j jobShape) share(room, whole machine) int {
	cores := j.mostCores(room)
	restFits := j.MaxNodes == 0 || j.Cores-cores <= (j.MaxNodes-1)*j.mostCores(whole)
	if !restFits || cores < max(j.CoresPerNode, 1) || room.memoryMB < j.MemoryPerNodeMB || room.gpus < j.leastGPUs() {
		return 0
	}
	return min(cores, j.taskCores()*ceilDiv(max(j.leastCores(), j.evenly(j.Cores)), j.taskCores()))
}

// copies returns how many of the jobs the room holds, at the given share each.
func (j jobShape) copies(room machine, share int) int {
	if j.Exclusive {
		return 1
	}
	copies := min(j.Count, room.cores/share)
	if memory := j.memoryFor(share); memory > 0 {
		copies = min(copies, room.memoryMB/memory)
	}
	if gpus := j.gpusFrom(room); gpus > 0 {
		copies = min(copies, room.gpus/gpus)
	}
	return copies
}

// pack fills one empty machine with jobs, first fit. It returns what they still
// need of other machines, and the cores that they took. The jobs are not changed.
func pack(jobs []jobShape, m machine) (rest []jobShape, usedCores int) {
	room, isShut := m, false
	// begun has the places in rest of the jobs that have a part on this machine.
	var begun []int
	for i, job := range jobs {
		if isShut {
			rest = append(rest, jobs[i:]...)
			break
		}
		for job.Count > 0 && (!job.Exclusive || usedCores == 0) {
			share := job.share(room, m)
			if share == 0 {
				break
			}
			placed, gpus := job, job.gpusFrom(room)
			placed.Count = job.copies(room, share)
			job.Count -= placed.Count
			usedCores += placed.Count * share
			room.cores -= placed.Count * share
			room.memoryMB -= placed.Count * job.memoryFor(share)
			room.gpus -= placed.Count * gpus
			isShut = job.Exclusive || room.cores == 0

			placed.Cores, placed.Nodes = max(0, placed.Cores-share), max(0, placed.Nodes-1)
			placed.GPUs, placed.MaxNodes = max(0, placed.GPUs-gpus), max(0, placed.MaxNodes-1)
			if placed.Cores > 0 || placed.Nodes > 0 || placed.GPUs > 0 {
				begun, rest = append(begun, len(rest)), append(rest, placed)
			}
		}
		if job.Count > 0 {
			rest = append(rest, job)
		}
	}
	for _, i := range begun {
		rest[i].spreadInto(&room)
	}
	return rest, usedCores
}

// spreadInto takes what nothing else wants of a machine on which the job has its
// even share, so that its other machines may be smaller.
func (j *jobShape) spreadInto(room *machine) {
	if j.Nodes == 0 {
		// Its share was already all that it could use.
		return
	}
	beyondLeast := max(0, j.Cores-j.Nodes*max(j.CoresPerNode, j.taskCores()))
	cores := j.mostCores(machine{cores: min(room.cores/j.Count, beyondLeast), memoryMB: room.memoryMB / j.Count})
	gpus := max(0, min(room.gpus/j.Count, j.GPUs-j.Nodes*j.GPUsPerNode))

	j.Cores, j.GPUs = j.Cores-cores, j.GPUs-gpus
	room.cores -= j.Count * cores
	room.memoryMB -= j.Count * cores * j.MemoryPerCoreMB
	room.gpus -= j.Count * gpus
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
