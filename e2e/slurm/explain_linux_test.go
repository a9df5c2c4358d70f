package slurm

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func (s *site) awaitJobExplained(id string, sentences ...string) {
	s.t.Helper()
	var text string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("of job %s, explain last said:\n%s", id, text)
		}
	}()
	s.await("job "+id+" to be explained by "+strings.Join(sentences, "; "), func() bool {
		text = s.ask("explain", "--job", id, "--state-dir", slurmlab.StateDir)
		return !slices.ContainsFunc(sentences, func(sentence string) bool { return !strings.Contains(text, sentence) })
	})
}

func TestSlurmSaysWhyEachJobIsStillQueued(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos(slurmlab.Machine{Cores: 2, MemoryMB: 1024}, slurmlab.Machine{Cores: 2, MemoryMB: 1024})
		script, letJoin := s.gatedSetup()
		s.configured("run", "--max-nodes", "2", "--script-path", script)
		running := s.submit(gatedJob, "--exclusive", "--time=30")
		s.awaitJobExplained(running, "counts as demand in pool", "It needs 1 core, on", "The pool is setting up 1 node")
		letJoin()
		s.awaitJobExplained(running, "is running on n")

		held, large := s.submit("true", "--hold"), s.submit("true", "--mem=1536")
		wide, later := s.submit("true", "--nodes=3"), s.submit("true", "--begin=now+1hour")
		dependent := s.submit("true", "--dependency=afterok:"+running)
		s.awaitJobExplained(held, "because it is held", "JobHeldUser", "Release the job")
		s.awaitJobExplained(large, "fits no machine that the pool has seen", "Job "+large+" needs 1.5 GB; the largest machine has ")
		s.awaitJobExplained(wide, "larger than the pool's maximum", "--max-nodes")
		s.awaitJobExplained(later, "may start at", "borrows for it at")
		s.awaitJobExplained(dependent, "waits for other jobs, which end by")
		s.awaitJobExplained("999", "neither waiting nor running")
		s.awaitExplanation("Job "+held+" borrows nothing, because it is held", "Job "+large+" needs 1.5 GB")

		s.steer("pause")
		s.awaitJobExplained(s.submit("true", "--exclusive"), "still lacks machines for it", "is paused", "hpcpool resume")
	})
}
