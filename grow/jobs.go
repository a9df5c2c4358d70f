package grow

import (
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// jobShape is a job, or the part of one that has no machine yet.
type jobShape hpcclient.Job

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

func (j jobShape) gpusFrom(room hpcclient.Size) int {
	return min(room.GPUs, max(j.leastGPUs(), j.evenly(j.GPUs)))
}

func (j jobShape) memoryFor(cores int) int { return max(j.MemoryPerNodeMB, cores*j.MemoryPerCoreMB) }

func (j jobShape) taskCores() int { return max(j.CoresPerTask, 1) }

// mostCores returns how many of the room's cores the job could use, in whole tasks.
func (j jobShape) mostCores(room hpcclient.Size) int {
	cores := room.Cores
	if j.MemoryPerCoreMB > 0 {
		cores = min(cores, room.MemoryMB/j.MemoryPerCoreMB)
	}
	return cores - cores%j.taskCores()
}

// share returns the cores that one such job would take of the room that is left
// on a machine, or 0 if it does not fit. Its rest must fit on more such machines.
func (j jobShape) share(room, whole hpcclient.Size) int {
	cores := j.mostCores(room)
	restFits := j.MaxNodes == 0 || j.Cores-cores <= (j.MaxNodes-1)*j.mostCores(whole)
	if !restFits || cores < max(j.CoresPerNode, 1) || room.MemoryMB < j.MemoryPerNodeMB || room.GPUs < j.leastGPUs() {
		return 0
	}
	return min(cores, j.taskCores()*ceilDiv(max(j.leastCores(), j.evenly(j.Cores)), j.taskCores()))
}

func (j jobShape) excludes(name string) bool {
	return j.Excluded != "" && strings.Contains(j.Excluded, ","+name+",") || j.Required != "" && !strings.Contains(j.Required, ","+name+",")
}

// copies returns how many of the jobs the room holds, if each takes that many cores.
func (j jobShape) copies(room hpcclient.Size, cores int) int {
	if j.Exclusive {
		return 1
	}
	copies := min(j.Count, room.Cores/cores)
	if memory := j.memoryFor(cores); memory > 0 {
		copies = min(copies, max(room.MemoryMB/memory, 1))
	}
	if gpus := j.gpusFrom(room); gpus > 0 {
		copies = min(copies, room.GPUs/gpus)
	}
	return copies
}

// pack fills one empty machine with jobs, first fit. It returns what they still
// need of other machines, and the cores that they took. The jobs are not changed.
func pack(jobs []jobShape, m machine) (rest []jobShape, usedCores int) {
	room, isShut, unit := m.usable, false, max(m.usable.CoreUnit, 1)
	rest = make([]jobShape, 0, len(jobs)+1)
	// begun has the places in rest of the jobs that have a part on this machine.
	var begun []int
	for i, job := range jobs {
		if isShut {
			rest = append(rest, jobs[i:]...)
			break
		}
		for job.Count > 0 && (!job.Exclusive || usedCores == 0) && !job.excludes(m.name) {
			share := job.share(room, m.usable)
			if share == 0 {
				break
			}
			placed, gpus, taken := job, job.gpusFrom(room), min(unit*ceilDiv(share, unit), room.Cores)
			placed.Count = job.copies(room, taken)
			job.Count -= placed.Count
			usedCores += placed.Count * taken
			room.Cores -= placed.Count * taken
			room.MemoryMB = max(0, room.MemoryMB-placed.Count*job.memoryFor(taken))
			room.GPUs -= placed.Count * gpus
			isShut = job.Exclusive || room.Cores == 0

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
func (j *jobShape) spreadInto(room *hpcclient.Size) {
	if j.Nodes == 0 {
		// Its share was already all that it could use.
		return
	}
	beyondLeast := max(0, j.Cores-j.Nodes*max(j.CoresPerNode, j.taskCores()))
	cores := j.mostCores(hpcclient.Size{Cores: min(room.Cores/j.Count, beyondLeast), MemoryMB: room.MemoryMB / j.Count})
	gpus := max(0, min(room.GPUs/j.Count, j.GPUs-j.Nodes*j.GPUsPerNode))

	j.Cores, j.GPUs = j.Cores-cores, j.GPUs-gpus
	room.Cores -= j.Count * cores
	room.MemoryMB -= j.Count * cores * j.MemoryPerCoreMB
	room.GPUs -= j.Count * gpus
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
