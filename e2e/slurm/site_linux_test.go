package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// site is a running Slurm cluster.
type site struct {
	t *testing.T
	release
	// mesosFlags point a controller at Mesos.
	mesosFlags []string
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// startMesos offers the machines as n1, n2 and so on, or else four of two cores. GPUs need GresTypes=gpu.
func (s *site) startMesos(machines ...slurmlab.Machine) *lab.Lab {
	s.t.Helper()
	s.describeGPUs(machines)
	mesos, flags, err := slurmlab.StartMesos(machines...)
	s.must(err)
	s.mesosFlags = flags
	s.t.Cleanup(func() {
		mesos.Close()
		if violations := mesos.Snapshot().Violations; len(violations) > 0 {
			s.t.Errorf("the lab saw violations: %v", violations)
		}
	})
	return mesos
}

// describeGPUs writes gres.conf. Any character device passes for a GPU.
func (s *site) describeGPUs(machines []slurmlab.Machine) {
	s.t.Helper()
	const null = 1<<8 | 3
	var conf strings.Builder
	for i, machine := range machines {
		for gpu := range machine.GPUs {
			device := fmt.Sprintf("%s/%s-gpu%d", slurmlab.Dir, slurmlab.Machines[i], gpu)
			s.must(syscall.Mknod(device, syscall.S_IFCHR|0o666, null))
			fmt.Fprintf(&conf, "NodeName=%s Name=gpu File=%s", slurmlab.Machines[i], device)
			if len(machine.GPUTypes) > 0 {
				conf.WriteString(" Type=" + machine.GPUTypes[gpu])
			}
			conf.WriteString("\n")
		}
	}
	if conf.Len() > 0 {
		s.must(os.WriteFile(slurmlab.Dir+"/gres.conf", []byte(conf.String()), 0o644))
		s.scontrol("reconfigure")
	}
}

func (s *site) start(program string, args ...string) *testbin.Process {
	s.t.Helper()
	return testbin.StartCommand(s.t, testbin.Program(s.t, program, args...))
}

func (s *site) hpcpool(args ...string) *testbin.Process {
	s.t.Helper()
	command := testbin.Program(s.t, os.Getenv(programVariable), args...)
	if s.restAlone() {
		command.Env = append(command.Env, "PATH="+nowhere)
	}
	return testbin.StartCommand(s.t, command)
}

// ask returns all that a short command prints, even if it fails.
func (s *site) ask(args ...string) string {
	command := exec.CommandContext(s.t.Context(), os.Getenv(programVariable), args...)
	command.Env = []string{"GORACE=atexit_sleep_ms=0"}
	output, _ := command.CombinedOutput()
	return string(output)
}

// configured runs a command that takes the controller's settings.
func (s *site) configured(command string, flags ...string) *testbin.Process {
	s.t.Helper()
	return s.hpcpool(slices.Concat([]string{command, "--head-timeout", testbin.Patience.String()}, slurmlab.Flags(), s.mesosFlags, flags)...)
}

func (s *site) submit(script string, options ...string) (id string) {
	s.t.Helper()
	id, err := slurmlab.Submit(script, options...)
	s.must(err)
	return id
}

func (s *site) scontrol(args ...string) (output string) {
	s.t.Helper()
	output, err := slurmlab.Scontrol(args...)
	s.must(err)
	return output
}

// join runs a command on a machine, and returns once that has made it a node.
func (s *site) join(machine string, command ...string) *testbin.Process {
	s.t.Helper()
	args := append(slurmlab.Enter(machine), command...)
	p := s.start(args[0], args[1:]...)
	s.await(machine+" to join", func() bool { return slices.Contains(s.nodes(), machine) })
	return p
}

// runNodeScript does by hand what a task does.
func (s *site) runNodeScript(machine, features string) *testbin.Process {
	s.t.Helper()
	return s.join(machine, "bash", slurmlab.Script, "-features", features, "-cpus", "2", "-gpus", "0")
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbin.Patience)
	defer cancel()
	if slurmlab.Await(ctx, done) != nil {
		s.t.Fatalf("waited %s for %s", testbin.Patience, what)
	}
}

// awaitJob returns a job once it, or every task of its array, is in a state.
func (s *site) awaitJob(id, state string) slurmlab.Job {
	s.t.Helper()
	var jobs []slurmlab.Job
	s.await("job "+id+" to be "+state, func() bool {
		var err error
		jobs, err = slurmlab.Jobs(id)
		s.must(err)
		if slices.ContainsFunc(jobs, func(j slurmlab.Job) bool { return strings.Contains(j.State, "FAIL") }) {
			s.t.Fatalf("job %s failed: %v", id, jobs)
		}
		return len(jobs) > 0 && !slices.ContainsFunc(jobs, func(j slurmlab.Job) bool { return j.State != state })
	})
	return jobs[0]
}

func (s *site) nodes() []string {
	s.t.Helper()
	names, err := slurmlab.Nodes()
	s.must(err)
	return names
}

// awaitEmpty returns how many machines were ever borrowed, once none is and no node is on record.
func (s *site) awaitEmpty(mesos *lab.Lab) (launches int) {
	s.t.Helper()
	s.await("the pool to be empty", func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 && len(s.nodes()) == 0 })
	return mesos.Snapshot().Launches
}

// gatedJob says where it starts and ends, and in between waits for openGate.
const gatedJob = `echo "started on $(uname -n)"; until [ -e gate ]; do sleep 0.1; done; echo "ended on $(uname -n)"`

func (s *site) openGate() {
	s.t.Helper()
	s.must(os.WriteFile(slurmlab.Dir+"/gate", nil, 0o600))
}

// gatedSetup is a node script whose machines join only once they are let.
func (s *site) gatedSetup() (script string, letJoin func()) {
	s.t.Helper()
	const path, gate = slurmlab.Dir + "/gated-setup.sh", slurmlab.Dir + "/setup-gate"
	s.must(os.WriteFile(path, []byte("until [ -e "+gate+" ]; do sleep 0.1; done; exec bash "+slurmlab.Script+` "$@"`+"\n"), 0o700))
	return path, func() { s.must(os.WriteFile(gate, nil, 0o600)) }
}

func (s *site) awaitOutput(id string, lines int) {
	s.t.Helper()
	s.await("output from job "+id, func() bool { return len(slurmlab.Output(id)) >= lines })
}

func (s *site) wantOutput(id string, want ...string) {
	s.t.Helper()
	if got := slurmlab.Output(id); !slices.Equal(got, want) {
		s.t.Errorf("job %s printed %q, want %q", id, got, want)
	}
}
