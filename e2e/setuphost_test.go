package e2e

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
)

func TestTheSetupIsToldTheNameThatItsMachineWasOfferedUnder(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 2, 8)})
	s.run("--env", "SITE=north")
	tasks := s.awaitRunning(s.Submit(lab.Job{Cores: 16})).Tasks
	wantSame(t, "tasks", len(tasks), 2)
	for _, task := range tasks {
		wantSame(t, "the variables", []string{task.Env["HPCPOOL_HOST"], task.Env["SITE"]}, []string{task.Host, "north"})
	}
}
