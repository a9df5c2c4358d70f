package slurmlab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MPICompiler is MPICH's. Other MPI libraries may not speak PMI-2 to Slurm.
const MPICompiler = "mpicc.mpich"

const mpiProgram = `#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
	int rank, size, own, sum;
	char host[256];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	own = rank + 1;
	MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	gethostname(host, sizeof host);
	printf("rank %d of %d on %s: the sum is %d\n", rank, size, host, sum);
	fflush(stdout);
	/* Not MPI_Finalize, which in MPICH 4.0 over TCP sometimes never returns. */
	return MPI_Barrier(MPI_COMM_WORLD);
}
`

// BuildMPIJob compiles a program whose ranks add up their numbers, and returns the job script that runs it.
func BuildMPIJob() (script string, err error) {
	if err := os.WriteFile(Dir+"/sum.c", []byte(mpiProgram), 0o644); err != nil {
		return "", err
	}
	_, err = run(MPICompiler, "-o", "sum", "sum.c")
	// The machines share a kernel but no process ids, which defeats shared memory.
	return "UCX_TLS=tcp,self srun --mpi=pmi2 ./sum", err
}

// Submit queues a shell script, which runs in [Dir], and returns the job's id.
func Submit(script string, options ...string) (id string, err error) {
	return run("sbatch", slices.Concat([]string{"--parsable", "--output=%j.out", "--error=%j.err", "--open-mode=append"}, options, []string{"--wrap", script})...)
}

// Output returns the lines that a job has printed.
func Output(id string) []string {
	text, _ := os.ReadFile(filepath.Join(Dir, id+".out")) // There is no file until the job starts.
	return lines(string(text))
}

// Job is a job, or one task of an array, as squeue shows it.
type Job struct {
	State, Nodes, Restarts string
}

// Jobs returns a job, or each task of an array, whether or not it has ended.
func Jobs(id string) ([]Job, error) {
	text, err := run("squeue", "--noheader", "--states=all", "--array", "--Format=ArrayJobID:|,State:|,NodeList:|,RestartCnt:|")
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, line := range lines(text) {
		fields := strings.Split(line, "|")
		if len(fields) < 4 {
			return nil, fmt.Errorf("squeue printed %q", line)
		}
		if fields[0] == id {
			jobs = append(jobs, Job{State: fields[1], Nodes: fields[2], Restarts: fields[3]})
		}
	}
	return jobs, nil
}

// Nodes returns the name of every node that Slurm has a record of.
func Nodes() ([]string, error) {
	text, err := Scontrol("--oneliner", "show", "nodes")
	var names []string
	for _, line := range lines(text) {
		if name, found := strings.CutPrefix(strings.Fields(line)[0], "NodeName="); found {
			names = append(names, name)
		}
	}
	return names, err
}

// Scontrol runs scontrol as root.
func Scontrol(args ...string) (string, error) { return run("scontrol", args...) }

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
