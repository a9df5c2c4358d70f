package e2e

import (
	"os/user"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func TestRealMesosThatRefusesRootTakesThePoolsUser(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01"), MasterFlags: []string{"--no-root_submissions"}})
	// The agent gives the sandbox to the task's user, which only root can do for another.
	account := "nobody"
	if me, err := user.Current(); err == nil && me.Uid != "0" {
		account = me.Username
	}
	wantEnd(t, r.start("doctor"), 4, "mesos-user root", "an account other than root as --user")
	wantEnd(t, r.start("doctor", "--user", account), 0)
	r.start("run", "--user", account)
	r.windDown(1, r.startJob(lab.Job{Cores: 1}))
}
