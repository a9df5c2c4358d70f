package slurm

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// mixesVariable asks for more seeds. A flag would not reach the test in its namespaces.
const mixesVariable = "HPCPOOL_SLURM_MIXES"

var unlikeMachines = []slurmlab.Machine{
	{MemoryMB: 4000, NodeMemoryMB: 3500},
	{MemoryMB: 4000, NodeMemoryMB: 3500},
	{Cores: 4, MemoryMB: 4000, NodeMemoryMB: 3500, ThreadsPerCore: 2},
	{Cores: 4, MemoryMB: 16000},
	{Cores: 8, MemoryMB: 8000, ThreadsPerCore: 2},
	{Cores: 8, MemoryMB: 8000, NodeCPUs: 6},
	{Cores: 4, MemoryMB: 8000, GPUs: 2, GPUTypes: []string{"a100", "a100"}},
	{MemoryMB: 4000, GPUs: 1, GPUTypes: []string{"a100"}},
}

// optionKinds are ordinary options. A job has one of each kind at most.
var optionKinds = [][]string{
	{"--nodes=1", "--nodes=2", "--nodes=3", "--nodes=1-2", "--nodes=2-4"},
	{"--ntasks=4", "--ntasks=6", "--ntasks=12", "--ntasks-per-node=2", "--ntasks-per-node=3"},
	{"--cpus-per-task=2", "--cpus-per-task=3", "--cpus-per-task=8"},
	{"--mem=1000", "--mem=3800", "--mem=12000", "--mem=0", "--mem-per-cpu=900", "--mem-per-cpu=3000"},
	{"--gres=gpu:1", "--gres=gpu:a100:2", "--gpus=3", "--gpus-per-node=1"},
	{"--exclusive", "--hint=nomultithread", "--ntasks-per-core=1", "--cores-per-socket=4", "--threads-per-core=2", "--spread-job"},
	{"--exclude=n1", "--exclude=n[1-3]", "--exclude=n4,n5", "--licenses=solver", "--constraint=a100"},
}

func randomOptions(dice *rand.Rand) []string {
	options := []string{"--time=1"}
	for _, kind := range optionKinds {
		if dice.IntN(3) == 0 {
			options = append(options, kind[dice.IntN(len(kind))])
		}
	}
	return options
}

// Slurm itself says which jobs the machines could run: it is asked while all of them are its nodes.
func TestSlurmStartsEveryJobOfARandomMixThatTheMachinesCouldRun(t *testing.T) {
	seeds, _ := strconv.ParseUint(os.Getenv(mixesVariable), 10, 32)
	t.Parallel()
	for seed := range max(seeds, 2) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			withSlurm(t, func(s *site) { s.runMix(rand.New(rand.NewPCG(seed, 0))) },
				"SelectTypeParameters=CR_Core_Memory", "DefMemPerCPU=100", "GresTypes=gpu", "Licenses=solver:1",
				"NodeName=shape[1-8] Sockets=1 CoresPerSocket=32 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:a100:4 Feature=burst,a100 State=FUTURE")
		})
	}
}

func (s *site) runMix(dice *rand.Rand) {
	const jobs = 12
	mesos := s.startMesos(unlikeMachines...)
	flags := []string{"--allow-gpus", "--features", "a100", "--settle-time", "2s"}
	whole := s.configured("run", append(flags, "--min-nodes", fmt.Sprint(len(unlikeMachines)))...)
	whole.WaitLines(len(unlikeMachines), "running", "joined")

	var all, possible []string
	for range jobs {
		options := randomOptions(dice)
		id, err := slurmlab.Submit("true", append(options, "--hold")...)
		if err != nil {
			continue
		}
		couldRun := s.startsAtOnce(options)
		s.t.Logf("job %s, %s: could run: %t", id, strings.Join(options, " "), couldRun)
		if all = append(all, id); couldRun {
			possible = append(possible, id)
		}
	}
	if len(possible) < jobs/3 {
		s.t.Fatalf("only %d jobs could run", len(possible))
	}

	// The next controller knows nothing of the machines' true sizes.
	whole.Kill()
	emptying := s.configured("run", flags...)
	allReturned := func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 }
	s.await("the machines to go back", allReturned)
	emptying.Kill()
	s.configured("run", flags...)
	for wave := range slices.Chunk(all, 1+dice.IntN(jobs)) {
		s.scontrol("release", strings.Join(wave, ","))
		for _, id := range wave {
			if slices.Contains(possible, id) {
				s.awaitJob(id, "COMPLETED")
			}
		}
	}
	s.await("the machines to go back, though jobs that cannot run still wait", allReturned)
	s.must(exec.CommandContext(s.t.Context(), "scancel", "--state=PENDING", "--user=root").Run())
	s.awaitEmpty(mesos)
}

func (s *site) startsAtOnce(options []string) bool {
	s.await("every node to be idle", func() bool { return strings.Count(s.scontrol("show", "nodes"), "State=IDLE") == len(unlikeMachines) })
	output, err := exec.CommandContext(s.t.Context(), "salloc", slices.Concat([]string{"--immediate=1"}, options, []string{"true"})...).CombinedOutput()
	return err == nil && strings.Contains(string(output), "Granted job allocation")
}
