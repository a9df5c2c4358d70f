//go:build linux

package e2e

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

// onRealMesos runs scenarios one after another on one cluster, whose CPUs are partly reserved.
func onRealMesos(t *testing.T, scenarios map[string]func(execTarget)) {
	t.Helper()
	testmesos.Need(t)
	realMesosSlots <- struct{}{}
	t.Cleanup(func() { <-realMesosSlots })
	const resources = "cpus(hpc):1.5;cpus:0.5;mem:1024;disk:1024"
	cluster := testmesos.Start(t, testmesos.Options{Principal: "operator", Secret: "s3cret", Agents: []testmesos.Agent{
		{Host: "cn01.invalid", Resources: resources}, {Host: "cn02.invalid", Resources: resources},
	}})
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			scenario(execTarget{t, []string{"exec", "--mesos", cluster.Address, "--role", "hpc", "--mesos-principal", "operator"}, []string{"HPCPOOL_MESOS_SECRET=s3cret"}})
		})
		cluster.Await("no task and no framework to be left", func() bool {
			live, _ := cluster.Tasks()
			registered, _ := cluster.Frameworks()
			return len(live)+len(registered) == 0
		})
	}
}

func TestRealMesosExec(t *testing.T) {
	t.Parallel()
	onRealMesos(t, execScenarios)
}

func TestRealMesosExecMPI(t *testing.T) {
	t.Parallel()
	if testmesos.Need(t); inOwnNetwork(t) {
		onRealMesos(t, mpiScenarios(buildSumProgram(t)))
	}
}
