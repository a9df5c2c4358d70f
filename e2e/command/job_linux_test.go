package command

import (
	"fmt"
	"os"
	"syscall"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// gatedJob holds a lock while it lives, notes each start and end, and in between waits for its gate.
// It gives up with the site's folder.
const gatedJob = `#!/bin/sh
exec 9>>'%[1]s.log'
flock 9
echo started >&9
until [ -e '%[1]s.gate' ]; do [ -e '%[1]s.log' ] || exit 1; sleep 0.1 9>&-; done
echo ended >&9
`

// job is known by its own traces, so that no adapter vouches for itself.
type job struct {
	site *site
	stem string
	// recorded is the queue's word that it succeeded.
	recorded func() bool
}

func (s *site) queueJob(group string) job {
	s.t.Helper()
	s.jobs++
	name := fmt.Sprint("jobs/", s.jobs)
	return job{s, s.path(name), s.submit(s.write(name, fmt.Sprintf(gatedJob, s.path(name))), group)}
}

func (s *site) startJob(group string) job {
	s.t.Helper()
	j := s.queueJob(group)
	testbin.Await(s.t, "the job to start", j.running)
	return j
}

func (j job) log() string {
	log, _ := os.ReadFile(j.stem + ".log") // It is missing until the job starts.
	return string(log)
}

func (j job) alive() bool {
	log, err := os.Open(j.stem + ".log")
	if err != nil {
		return false
	}
	defer log.Close()
	return syscall.Flock(int(log.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func (j job) running() bool   { return j.log() == "started\n" && j.alive() }
func (j job) succeeded() bool { return j.log() == "started\nended\n" && j.recorded() }
func (j job) release()        { j.site.must(os.WriteFile(j.stem+".gate", nil, 0o600)) }

func (j job) wantRunning(when string) {
	j.site.t.Helper()
	if !j.running() {
		j.site.t.Fatalf("%s, the job was disturbed: its log is %q", when, j.log())
	}
}

func (j job) finish() {
	j.site.t.Helper()
	j.release()
	testbin.Await(j.site.t, "the job to succeed", j.succeeded)
}
