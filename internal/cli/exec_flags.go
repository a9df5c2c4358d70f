package cli

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/cli/batch"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	maxExecTasks = 1_000_000
	// minExecCPUs is the least that Mesos offers.
	minExecCPUs, maxExecCPUs = 0.01, 1_000_000
)

// execFlags has no flag named rank or size: inside a task, their variables are set.
type execFlags struct {
	base  batch.Job
	mpi   batch.MPI
	mesos execMesosFlags

	memory                          int64
	gpus                            int
	constraints, env, uris, volumes []string
	useMPI, json, quiet             bool
}

func (f *execFlags) define(flags *pflag.FlagSet) {
	flags.SetInterspersed(false) // The command's own flags are never ours, even without "--".
	flags.SortFlags = false
	duration := func(target *time.Duration, name, short string, fallback time.Duration, usage string) {
		*target = fallback
		flags.VarP((*units.Duration)(target), name, short, usage)
	}
	job := &f.base
	flags.IntVarP(&job.Size, "tasks", "n", 1, "how many ranks there are")
	flags.IntVarP(&job.FirstRank, "first-rank", "b", 0, "skip the ranks below this one, to resume a run")
	flags.Float64VarP(&job.Share.CPUs, "cpus", "c", 1, "CPUs for each rank")
	f.memory = 100 * units.MB
	flags.VarP((*units.Size)(&f.memory), "memory", "m", "memory for each rank, such as 100m or 2g")
	flags.IntVarP(&f.gpus, "gpus", "G", 0, "GPUs for each rank")
	flags.IntVarP(&job.PerMachine, "per-machine", "p", 0, "run at most so many of the ranks on one machine, at once or in turn")
	flags.BoolVar(&job.WholeNode, "whole-node", false, "take only idle machines, and all of each: one rank each, unless --mpi")
	flags.StringVarP(&job.Machines.NodeGroup, "node-group", "g", "", "use machines whose node_group attribute has this `name`")
	flags.StringVar(&job.Machines.OS, "os", "", "use machines whose os attribute has this `name`")
	flags.StringArrayVar(&f.constraints, "constraint", nil, "`test` of a machine's attribute: name=a, name=a|b, name!=a or name~pattern; repeatable")

	flags.BoolVar(&job.Shell, "shell", false, "join the arguments, and run them with sh, or PowerShell on Windows machines")
	flags.BoolVar(&job.Expand, "expand", false, "replace "+batch.RankMark+" and "+batch.SizeMark+" in the arguments")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "`NAME=value` for the command, which other Mesos users can read; repeatable")
	flags.StringArrayVar(&f.uris, "uri", nil, "`uri` or agent's path to fetch into the working directory, and unpack if it is an archive; repeatable")
	flags.StringVarP(&job.Command.Image, "image", "I", "", "`name` of a Docker image to run in")
	flags.StringArrayVarP(&f.volumes, "volume", "V", nil, "`host:container[:ro]` paths to mount; repeatable")
	flags.StringVar(&job.Mesos.User, "user", "root", "`account` that runs the command; Windows agents ignore it")

	flags.IntVarP(&job.Retries, "retries", "r", 0, "how often to run a failed or lost rank again; with --mpi, the whole job")
	duration(&job.Timeout, "timeout", "t", 0, "limit for the whole run, with the wait for machines; 0 means none")
	duration(&job.StartTimeout, "start-timeout", "", 5*time.Minute, "place a task again if it is not running by then; allow for its downloads. Also the wait for more machines, once all have had their ranks")
	duration(&job.KillGrace, "kill-grace", "", 3*time.Second, "from SIGTERM to SIGKILL, when a task is stopped")
	duration(&job.Mesos.FailoverTimeout, "reconnect-time", "", 10*time.Second, "how long tasks outlive a broken connection to Mesos, or this process")

	flags.BoolVar(&f.useMPI, "mpi", false, "run the ranks as one MPICH job, once there is room for all")
	flags.StringVar(&f.mpi.Mpiexec, "mpiexec", "mpiexec.hydra", "`path` of Hydra's mpiexec on this machine")
	flags.StringVar(&f.mpi.Proxy, "mpi-proxy", "", "`path` of hydra_pmi_proxy on the machines (default: as on this one)")
	flags.StringVar(&f.mpi.Address, "mpi-address", "", "`host` at which the machines reach this one (default: by the route to them)")
	flags.BoolVar(&f.mpi.TrustNetwork, "mpi-trust-network", false, "let Hydra, which has no login, listen where other machines can reach it")
	duration(&f.mpi.GatherTime, "mpi-gather-time", "", 30*time.Second, "how long to hold too few machines before letting others have them")

	flags.BoolVar(&f.json, "json", false, "print output and results as lines of JSON")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "say nothing about progress, waiting or retries")
	f.mesos.define(flags)
}

// job checks the flags, and reports every fault at once.
func (f *execFlags) job(args []string) (batch.Job, error) {
	job, faults := f.base, f.faults(args)
	job.Command.Args = args
	job.Share = framework.Resources{
		CPUs: math.Round(job.Share.CPUs*1000) / 1000, MemoryMB: math.Ceil(float64(f.memory) / float64(units.MB)), GPUs: float64(f.gpus),
	}
	job.Machines.Constraints = parseEach(&faults, "--constraint", f.constraints, config.ParseConstraint)
	job.Command.Env = parseEach(&faults, "--env", f.env, parseTaskVariable)
	job.Command.URIs = parseEach(&faults, "--uri", f.uris, parseTaskURI)
	job.Command.Volumes = parseEach(&faults, "--volume", f.volumes, config.ParseVolume)
	if f.useMPI {
		job.MPI = &f.mpi
		if _, err := exec.LookPath(f.mpi.Mpiexec); err != nil {
			faults = append(faults, fmt.Errorf("--mpi: %q cannot be run here: install MPICH, or give Hydra's mpiexec as --mpiexec", f.mpi.Mpiexec))
		}
	}
	faults = append(faults, f.mesos.apply(&job)...)
	return job, errors.Join(faults...)
}

func (f *execFlags) faults(args []string) (faults []error) {
	need := func(ok bool, format string, values ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, values...))
		}
	}
	job := &f.base
	need(len(args) > 0 && args[0] != "", "the command is missing: give it after --, as in: hpcpool exec --mesos mesos1 -- hostname")
	need(job.Size >= 1 && job.Size <= maxExecTasks, "--tasks: %d is out of range; give 1 to %d", job.Size, maxExecTasks)
	need(job.FirstRank >= 0 && job.FirstRank < max(job.Size, 1), "--first-rank: %d is not a rank; give 0 to one less than --tasks, which counts the skipped ranks too", job.FirstRank)
	need(job.FirstRank == 0 || !f.useMPI, "--first-rank: an MPI job needs all its ranks; leave it out")
	need(job.Share.CPUs >= minExecCPUs && job.Share.CPUs <= maxExecCPUs, "--cpus: %g is out of range; give %g to %d", job.Share.CPUs, minExecCPUs, maxExecCPUs)
	need(f.memory >= units.MB, "--memory: %s is too little; give a size such as 100m or 2g", units.FormatSize(f.memory))
	need(f.gpus >= 0, "--gpus: %d is negative; give 0 or more", f.gpus)
	need(job.PerMachine >= 0, "--per-machine: %d is negative; give 1 or more, or 0 for no limit", job.PerMachine)
	need(job.PerMachine <= 1 || !job.WholeNode || f.useMPI, "--per-machine: with --whole-node a rank has its machine to itself; leave one of them out")
	need(job.Retries >= 0, "--retries: %d is negative; give 0 or more", job.Retries)
	need(job.StartTimeout > 0, "--start-timeout: no task starts in no time; give a time such as 5m")
	need(job.KillGrace > 0, "--kill-grace: Mesos takes 0 for its own default; give a time such as 100ms")
	need(f.mpi.GatherTime > 0, "--mpi-gather-time: give a time such as 30s")
	hasMark := func(arg string) bool {
		return strings.Contains(arg, batch.RankMark) || strings.Contains(arg, batch.SizeMark)
	}
	need(!job.Expand || slices.ContainsFunc(args, hasMark), "--expand: the command has neither %s nor %s; write one, or leave the flag out", batch.RankMark, batch.SizeMark)
	return faults
}

func parseTaskVariable(text string) (framework.EnvVar, error) {
	variable, err := config.ParseEnv(text)
	if variable.Name == batch.RankVariable || variable.Name == batch.SizeVariable {
		err = fmt.Errorf("%s is set for each task: leave it out", variable.Name)
	}
	return variable, err
}

// absoluteURI starts with a scheme, a drive or a root.
var absoluteURI = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*:|[/\\])`)

// parseTaskURI catches the hope that a file beside the caller will be sent along.
func parseTaskURI(text string) (framework.URI, error) {
	uri, err := config.ParseURI(text)
	if err == nil && !absoluteURI.MatchString(uri.Value) {
		err = fmt.Errorf("%q is fetched by each agent, not sent from here: give a URL, or a full path that the agents have", uri.Value)
	}
	return uri, err
}

func parseEach[T any](faults *[]error, flag string, texts []string, parse func(string) (T, error)) []T {
	var values []T
	for _, text := range texts {
		value, err := parse(text)
		noteFault(faults, flag, err)
		values = append(values, value)
	}
	return values
}

func noteFault(faults *[]error, flag string, err error) {
	if err != nil {
		*faults = append(*faults, fmt.Errorf("%s: %w", flag, err))
	}
}
