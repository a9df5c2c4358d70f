package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/world"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

const (
	siteScript  = `C:\hpcpool\hpcpack-node.ps1`
	siteSetup   = `\\head01\REMINST\setup.exe`
	siteHead    = "head01"
	firstHost   = "cn01.lab.example"
	siteIdle    = time.Second
	siteSummary = 500 * time.Millisecond
)

// site is a lab with what an operator would keep beside it. Its test fails if
// the lab sees a violation.
type site struct {
	*lab.Lab
	t                          *testing.T
	dir, stateDir, certificate string
	// excused is a rule that the test breaks on purpose.
	excused world.Rule
}

// newSite makes the test parallel. Unless told otherwise, it has three 8-core machines.
func newSite(t *testing.T, options lab.Options) *site {
	t.Helper()
	t.Parallel()
	testbin.Path(t) // The build must not eat into a wait.
	if options.Agents == nil {
		options.Agents = lab.Machines("cn", 3, 8)
	}
	options.AllocationInterval = 100 * time.Millisecond
	cluster, err := lab.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{Lab: cluster, t: t, dir: t.TempDir()}
	s.stateDir, s.certificate = filepath.Join(s.dir, "state"), s.write("client.pem", string(cluster.CertificatePEM))
	t.Cleanup(func() {
		cluster.Close()
		for _, violation := range cluster.Snapshot().Violations {
			if violation.Rule != s.excused {
				t.Errorf("the lab saw a violation: %s", violation)
			}
		}
	})
	return s
}

func (s *site) write(name, content string) (path string) {
	s.t.Helper()
	path = filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// wiring is the flags, as pairs, that point a controller at the lab and make it quick.
func (s *site) wiring() []string {
	return []string{
		"--mesos", s.MesosURL, "--head-url", s.HeadURL, "--state-dir", s.stateDir, "--listen", "off",
		"--poll-interval", "200ms", "--settle-time", "1s", "--idle-timeout", siteIdle.String(), "--summary-interval", siteSummary.String(),
	}
}

// settings is the wiring, and the five arguments by their flags.
func (s *site) settings() []string {
	return append(s.wiring(), "--script-path", siteScript, "--setup-path", siteSetup, "--headnode", siteHead,
		"--ssl-thumbprint", s.Thumbprint, "--client-cert", s.certificate)
}

// commandLine has the usual settings, but for those that the flags replace.
func (s *site) commandLine(command string, flags ...string) []string {
	args := []string{command}
	for pair := range slices.Chunk(s.settings(), 2) {
		if !slices.Contains(flags, pair[0]) {
			args = append(args, pair...)
		}
	}
	return append(args, flags...)
}

func (s *site) run(flags ...string) *testbin.Process {
	s.t.Helper()
	return testbin.Start(s.t, s.commandLine("run", flags...)...)
}

func (s *site) teardown(flags ...string) *testbin.Process {
	s.t.Helper()
	return testbin.Start(s.t, s.commandLine("teardown", flags...)...)
}

func (s *site) await(what string, done func(lab.Snapshot) bool) lab.Snapshot {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbin.Patience)
	defer cancel()
	seen, err := s.WaitFor(ctx, done)
	if err != nil {
		s.t.Fatalf("waiting for %s: %v\njobs: %+v\nentries: %+v\nlive tasks: %+v\nMesos calls: %v\nhead requests: %v",
			what, err, seen.Jobs, seen.Entries, seen.LiveTasks(), seen.MesosCalls, seen.HeadRequests)
	}
	return seen
}

// startJob submits a job, and returns once it runs.
func (s *site) startJob(job lab.Job) (id int) {
	s.t.Helper()
	id = s.Submit(job)
	s.awaitRunning(id)
	return id
}

func (s *site) awaitRunning(id int) lab.Snapshot {
	s.t.Helper()
	return s.await("the job to run", func(now lab.Snapshot) bool { return now.Job(id).State == lab.JobRunning })
}

// awaitNothingLeft waits until no task and no entry of ours remains.
func (s *site) awaitNothingLeft() lab.Snapshot {
	s.t.Helper()
	return s.await("every machine to be returned", func(now lab.Snapshot) bool {
		return len(now.LiveTasks()) == 0 && !slices.ContainsFunc(now.Entries, func(e lab.Entry) bool { return !e.Foreign })
	})
}

// finish ends the jobs, which must be running and never have lost a node.
func (s *site) finish(ids ...int) {
	s.t.Helper()
	for _, id := range ids {
		if job := s.Snapshot().Job(id); job.State != lab.JobRunning || job.Lost > 0 {
			s.t.Errorf("job %d was disturbed: %+v", id, job)
		}
		s.Finish(id)
	}
}

// windDown ends the jobs, sees the pools shrink to nothing, and checks how many tasks there ever were.
func (s *site) windDown(launches int, ids ...int) lab.Snapshot {
	s.t.Helper()
	s.finish(ids...)
	seen := s.awaitNothingLeft()
	wantSame(s.t, "launches", seen.Launches, launches)
	return seen
}

// borrowAndReturn takes one job through the whole life cycle.
func (s *site) borrowAndReturn(job lab.Job, launches int) lab.Snapshot {
	s.t.Helper()
	return s.windDown(launches, s.startJob(job))
}

func hostsOf(tasks []lab.Task) (hosts []string) {
	for _, task := range tasks {
		hosts = append(hosts, task.Host)
	}
	slices.Sort(hosts)
	return hosts
}

// These are parts of a line of the heartbeat log, as the console shows it.
func because(reason string) string { return `"reason":"` + reason + `"` }
func ofKind(event string) string   { return `"event":"` + event + `"` }
func becomes(state string) string  { return `"to":"` + state + `"` }

// outlast returns once the controller has been at work for that much longer, by
// its own summaries. It is for showing that something does not happen.
func outlast(p *testbin.Process, span time.Duration) {
	p.WaitLines(len(p.Lines(ofKind("summary")))+int(span/siteSummary)+1, ofKind("summary"))
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantEnd waits for the exit code, and looks for each phrase in the output.
func wantEnd(t *testing.T, p *testbin.Process, code int, phrases ...string) {
	t.Helper()
	wantSame(t, "exit code", p.Wait(), code)
	for _, phrase := range phrases {
		if !strings.Contains(p.Stdout()+p.Stderr(), phrase) {
			t.Errorf("the output lacks %q", phrase)
		}
	}
}
