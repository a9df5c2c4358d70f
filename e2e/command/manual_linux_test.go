package command

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// fromManual returns the first group of a pattern.
func (s *site) fromManual(pattern string) string {
	s.t.Helper()
	manual, err := os.ReadFile("../../docs/command-head.md")
	s.must(err)
	match := regexp.MustCompile("(?s)" + pattern).FindSubmatch(manual)
	if match == nil {
		s.t.Fatalf("the manual has nothing like %q", pattern)
	}
	return string(match[1])
}

// startSpool sets up the manual's example, as it is printed.
func startSpool(s *site) queue {
	testneed.Program(s.t, "on Debian: apt-get install jq", "jq")
	script := func(name string) string {
		return s.write("spool-"+name, s.fromManual("```bash\n(#!/bin/bash\n# "+name+"\n.*?)```"))
	}
	s.mkdir("queue", 0o700)
	inSpool := func(string) []string { return []string{"env", "SPOOL=" + s.dir} }
	return queue{
		head: append(inSpool(""), script("head")), worker: script("worker.sh"), onMachine: inSpool,
		submit: func(script, _ string) func() bool {
			s.must(os.Link(script, s.path("queue/"+filepath.Base(script))))
			// A spool keeps no record.
			return func() bool { return true }
		},
	}
}

func TestDoctorPrintsWhatTheManualShowsAndChangesNothing(t *testing.T) {
	s := newSite(t, startSpool)
	s.startMesos()
	s.join(hosts[0])
	s.awaitNode(hosts[0], hpcclient.Offline, hpcclient.Idle)
	s.ask("resume", `{"names": ["cn1"]}`)
	j := s.startJob("")
	s.queueJob("")
	s.queueJob("")

	s.misbehave(`echo "$1" >>` + s.path("verbs"))
	shown := regexp.MustCompile(`(?m)^   (.+)$`).FindAllStringSubmatch(s.fromManual("   ```\n(   ok .*?)```"), -1)
	doctor := s.hpcpool("doctor")
	for _, line := range shown {
		s.wantEnd(doctor, 0, line[1])
	}
	// A worker that hpcpool did not start is someone else's.
	s.wantEnd(doctor, 0, "1 agent, name-collision")
	if verbs := s.output("", "sort", "-u", s.path("verbs")); verbs != "demand\nnodes" || len(shown) < 2 {
		t.Errorf("doctor ran %q, and the manual shows %q", verbs, shown)
	}
	s.ask("drain", `{"names": ["cn1"]}`)
	j.finish()
}
