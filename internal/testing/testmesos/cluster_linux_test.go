package testmesos

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestRealMesosKeepsItsAgentAcrossAMasterRestart(t *testing.T) {
	c := Start(t, Options{Principal: "pool", Secret: "example", Agents: []Agent{{Host: "cn01.example.test", Attributes: "rack:r7"}}})
	c.RestartMaster()
	c.AwaitAgents()
	if agents := string(c.Call(`{"type":"GET_AGENTS"}`)); !strings.Contains(agents, "cn01.example.test") || !strings.Contains(agents, `"r7"`) {
		t.Errorf("the agent is not as described: %s", agents)
	}
}

func TestKillFamilyReachesADescendantInASessionOfItsOwn(t *testing.T) {
	parent := testbin.StartCommand(t, exec.CommandContext(t.Context(), "sh", "-c", `sh -c 'setsid sleep 600 & echo $!; wait' & wait`))
	grandchild, err := strconv.Atoi(parent.WaitLine())
	if err != nil {
		t.Fatal(err)
	}
	killFamily(parent.PID())
	parent.Wait()
	(&Cluster{tb: t}).Await("the grandchild to end", func() bool {
		state, _ := stateAndParent(grandchild)
		return state == 0 || state == 'Z'
	})
}
