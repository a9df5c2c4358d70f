package e2e

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func TestRealMesosThatRefusesRootTakesThePoolsUser(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01"), MasterFlags: []string{"--no-root_submissions"}})
	wantEnd(t, r.start("doctor"), 4, "mesos-user root", "an account other than root as --user")
	wantEnd(t, r.start("doctor", "--user", "hpc"), 0)
	r.start("run", "--user", "hpc")
	r.windDown(1, r.startJob(lab.Job{Cores: 1}))
}
