package mesos

import (
	"os/user"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/testing/lendertest"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

const contractHost, contractOutput = "cn01.lab.example", "waiting for the head\n"

func clusterAt(t *testing.T, master string, interrupt func()) lendertest.Cluster {
	t.Helper()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	return lendertest.Cluster{
		Config: Config{
			Framework: framework.Config{Masters: []string{master}, Name: "contract", User: me.Username, FailoverTimeout: time.Hour, Checkpoint: true},
			Policy:    grow.Config{Pools: []grow.Pool{{Name: "default", Role: "*"}}},
			Setups:    map[string]config.Setup{"default": {Command: framework.Command{Args: []string{"sh", "-c", `printf %s "$0"; exec sleep 3600`, contractOutput}}}},
		},
		Want: grow.Want{Pool: "default", Role: "*", Reason: grow.ReasonDemand},
		Host: contractHost, Cores: 8, Output: contractOutput, Interrupt: interrupt,
	}
}

func TestContractWithTheLab(t *testing.T) {
	lendertest.Run(t, func(t *testing.T) lendertest.Cluster {
		t.Helper()
		cluster, err := lab.Start(lab.Options{Agents: lab.Machines("cn", 1, 8), AllocationInterval: 20 * time.Millisecond})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(cluster.Close)
		cluster.SetSetupOutput(contractHost, contractOutput)
		return clusterAt(t, cluster.MesosURL, cluster.CutStream)
	})
}

func TestContractWithRealMesos(t *testing.T) {
	testmesos.Need(t)
	lendertest.Run(t, func(t *testing.T) lendertest.Cluster {
		t.Helper()
		// With no cores attribute, the size comes from the operator API.
		cluster := testmesos.Start(t, testmesos.Options{Agents: []testmesos.Agent{{Host: contractHost, Attributes: "os:linux"}}})
		return clusterAt(t, cluster.URL, func() {
			cluster.RestartMaster()
			cluster.AwaitAgents()
		})
	})
}

func TestAGivenFrameworkIDNeverAbandonsSavedNodes(t *testing.T) {
	saved := func(taskEnded bool) grow.State {
		return grow.State{LenderID: "saved", Nodes: []heartbeat.Record{{Name: "CN01", TaskEnded: taskEnded}}}
	}
	for name, test := range map[string]struct {
		state grow.State
		id    string
	}{"no state": {grow.State{}, "given"}, "no live task": {saved(true), "given"}, "a live task": {saved(false), "saved"}} {
		var warning string
		opened, err := Config{Framework: framework.Config{Masters: []string{"localhost"}, ID: "given"}}.Open(lender.Options{
			State: test.state, Notice: func(_ heartbeat.Reason, detail string) { warning = detail },
		})
		if err != nil {
			t.Fatal(err)
		}
		if opened.ID() != test.id || strings.Contains(warning, "--framework-id given is ignored") != (test.id == "saved") {
			t.Errorf("with %s, the id is %q and the warning %q", name, opened.ID(), warning)
		}
	}
}
