package command

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/command"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

const machineCores = 2

var hosts = [2]string{"cn1", "cn2"}

func TestMain(m *testing.M) {
	// The tests mostly wait, so more may run at once than there are processors. A given -parallel wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testbin.Main(m)
}

// queue is a running queue with its adapter.
type queue struct {
	// head is the adapter's command line, less the verb.
	head []string
	// worker is a path, which runs on a machine behind onMachine's arguments.
	worker    string
	onMachine func(host string) []string
	// submit queues a script that takes a whole machine. succeeded is the queue's own word on it.
	submit func(script, group string) (succeeded func() bool)
}

// site is a queue, and a folder that its jobs can write to.
type site struct {
	t *testing.T
	queue
	dir  string
	jobs int

	mesos *lab.Lab
}

// newSite makes the test parallel.
func newSite(t *testing.T, start func(*site) queue) *site {
	t.Helper()
	t.Parallel()
	// Not t.TempDir, which other accounts cannot enter.
	dir, err := os.MkdirTemp("", "hpcpool-site-") //nolint:usetesting // See above.
	s := &site{t: t, dir: dir}
	s.must(err)
	t.Cleanup(func() { s.must(os.RemoveAll(dir)) })
	s.must(os.Chmod(dir, 0o755))
	s.mkdir("jobs", 0o777)
	s.queue = start(s)
	s.write("head", fmt.Sprintf("#!/bin/sh\n[ ! -e '%[1]s' ] || . '%[1]s'\nexec '%[2]s' \"$@\"\n", s.path("fault"), strings.Join(s.head, "' '")))
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) mkdir(name string, mode os.FileMode) {
	s.t.Helper()
	s.must(os.Mkdir(s.path(name), mode))
	s.must(os.Chmod(s.path(name), mode))
}

// write makes an executable file appear whole.
func (s *site) write(name, content string) (path string) {
	s.t.Helper()
	// A child that another test forks meanwhile would hold the file open, and so make it unfit to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	draft := s.path("draft")
	s.must(os.WriteFile(draft, []byte(content), 0o700))
	s.must(os.Chmod(draft, 0o755))
	s.must(os.Rename(draft, s.path(name)))
	return s.path(name)
}

// install copies one of an adapter's files to where other accounts can run it.
func (s *site) install(adapter, name string) (path string) {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join("../../adapters", adapter, name))
	s.must(err)
	return s.write(adapter+"-"+name, string(content))
}

// misbehave has the head command run some lines of shell first.
func (s *site) misbehave(lines string) (mend func()) {
	s.t.Helper()
	fault := s.write("fault", lines+"\n")
	// Not removed, since a call may have just seen that it exists.
	return func() { s.write(filepath.Base(fault), "") }
}

func (s *site) command(args ...string) *exec.Cmd {
	s.t.Helper()
	return testbin.Program(s.t, args[0], args[1:]...)
}

// try returns a short command's standard output, and an error with the other stream.
func (s *site) try(input string, args ...string) (string, error) {
	var complaints strings.Builder
	command := s.command(args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s%s", args, err, output, &complaints)
	}
	return strings.TrimSpace(string(output)), err
}

func (s *site) output(input string, args ...string) string {
	s.t.Helper()
	output, err := s.try(input, args...)
	s.must(err)
	return output
}

// join starts a worker by hand, as a task would.
func (s *site) join(host string) *testbin.Process {
	s.t.Helper()
	command := s.command(append(s.onMachine(host), "bash", s.worker)...)
	command.Dir = s.t.TempDir()
	command.Env = append(command.Env, "HPCPOOL_HOST="+host, fmt.Sprint("HPCPOOL_GIVEN_CPUS=", machineCores))
	return testbin.StartCommand(s.t, command)
}

// startMesos offers the hosts, and really runs their tasks.
func (s *site) startMesos(attributes ...lab.Attribute) {
	s.t.Helper()
	testbin.Path(s.t) // The build must not eat into a wait.
	options := lab.Options{RunCommands: true, NoHead: true, AllocationInterval: 100 * time.Millisecond}
	for _, host := range hosts {
		options.Agents = append(options.Agents, lab.Agent{
			Host: host + ".lab.example", Cores: machineCores, Wrapper: s.onMachine(host),
			Attributes: append([]lab.Attribute{{Name: "os", Value: "linux"}}, attributes...),
		})
	}
	var err error
	s.mesos, err = lab.Start(options)
	s.must(err)
	s.t.Cleanup(func() {
		seen := s.mesos.Snapshot()
		for _, task := range seen.Tasks {
			if said, _ := os.ReadFile(filepath.Join(s.mesos.Sandbox(task), "stderr")); s.t.Failed() {
				s.t.Logf("the task on %s said:\n%s", task.Host, said)
			}
		}
		s.mesos.Close()
		if len(seen.Violations) > 0 {
			s.t.Errorf("the lab saw violations: %v", seen.Violations)
		}
	})
}

// hpcpool runs a command that takes the controller's settings.
func (s *site) hpcpool(verb string, flags ...string) *testbin.Process {
	s.t.Helper()
	command := testbin.Command(s.t, slices.Concat([]string{
		verb, "--head-type", "command", "--head-command", s.path("head"), "--script-path", s.worker,
		"--mesos", s.mesos.MesosURL, "--mesos-principal", s.mesos.Principal, "--state-dir", s.path("state"), "--listen", "127.0.0.1:0",
		"--poll-interval", "250ms", "--summary-interval", "500ms", "--log-max-size", "1MB", "--head-timeout", testbin.Patience.String(),
	}, flags)...)
	command.Env = append(command.Env, "HPCPOOL_MESOS_SECRET="+s.mesos.Secret)
	return testbin.StartCommand(s.t, command)
}

func (s *site) operate(args ...string) {
	s.t.Helper()
	s.wantEnd(testbin.Start(s.t, append(args, "--state-dir", s.path("state"))...), 0)
}

func (s *site) wantEnd(p *testbin.Process, code int, phrases ...string) {
	s.t.Helper()
	if got := p.Wait(); got != code {
		s.t.Errorf("%s exited with %d, want %d", p, got, code)
	}
	for _, phrase := range phrases {
		if len(p.Lines(phrase)) == 0 {
			s.t.Errorf("the output of %s lacks %q", p, phrase)
		}
	}
}

// ask runs a verb of the head command.
func (s *site) ask(verb, input string) string {
	s.t.Helper()
	return s.output(input, s.path("head"), verb)
}

func (s *site) client() *command.Client { return command.New(s.path("head"), testbin.Patience) }

// node is the zero Node if the host is not listed.
func (s *site) node(host string) (node hpcclient.Node) {
	s.t.Helper()
	nodes, err := s.client().Nodes(s.t.Context(), []string{host})
	s.must(err)
	for _, listed := range nodes {
		node = listed
	}
	return node
}

func (s *site) awaitNode(host string, phase hpcclient.Phase, activity hpcclient.Activity) {
	s.t.Helper()
	testbin.Await(s.t, host+" to be "+string(phase)+" and "+string(activity), func() bool {
		node := s.node(host)
		return node.Phase == phase && node.Activity == activity && node.Health == hpcclient.Healthy
	})
}

// heldHost is the short name of the only machine that is borrowed.
func (s *site) heldHost() string {
	s.t.Helper()
	tasks := s.mesos.Snapshot().LiveTasks()
	if len(tasks) != 1 {
		s.t.Fatalf("the live tasks are %+v, want one", tasks)
	}
	return strings.TrimSuffix(tasks[0].Host, ".lab.example")
}

// These are parts of a line of the heartbeat log.
func because(reason string) string { return `"reason":"` + reason + `"` }
func ofKind(event string) string   { return `"event":"` + event + `"` }
func becomes(state string) string  { return `"to":"` + state + `"` }

// outlast returns after that many more of the controller's summaries. It is for showing that something does not happen.
func outlast(controller *testbin.Process, summaries int) {
	controller.WaitLines(len(controller.Lines(ofKind("summary")))+summaries, ofKind("summary"))
}
