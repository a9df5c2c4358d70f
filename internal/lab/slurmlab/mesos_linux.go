package slurmlab

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// Cores is each machine's size, whatever the host's.
const Cores = 2

const secretFile = Dir + "/mesos-secret"

// StartMesos starts a simulated Mesos whose agents really run their tasks, each
// on one of the [Machines]. It also returns the flags that a controller needs for it.
// The machines withGPU claim to have one.
func StartMesos(withGPU ...string) (mesos *lab.Lab, flags []string, err error) {
	var agents []lab.Agent
	for _, name := range Machines {
		agent := lab.Agent{Host: name, Cores: Cores, Attributes: []lab.Attribute{{Name: "os", Value: "linux"}}, Wrapper: Enter(name)}
		if slices.Contains(withGPU, name) {
			agent.GPUs, agent.Wrapper = 1, append(agent.Wrapper, "env", "HPCPOOL_NODE_GPUS=1")
		}
		agents = append(agents, agent)
	}
	mesos, err = lab.Start(lab.Options{Agents: agents, RunCommands: true, NoHead: true, AllocationInterval: 100 * time.Millisecond})
	if err != nil {
		return nil, nil, err
	}
	if err := os.WriteFile(secretFile, []byte(mesos.Secret), 0o600); err != nil {
		mesos.Close()
		return nil, nil, err
	}
	return mesos, []string{"--mesos", mesos.MesosURL, "--mesos-principal", mesos.Principal, "--mesos-secret-file", secretFile}, nil
}

// Flags are a controller's for this cluster, but for Mesos, with its timeouts cut to seconds.
func Flags() []string {
	return []string{
		"--head-type", "slurm", "--head-url", URL, "--head-token-file", TokenFile, "--partition", Partition,
		"--script-path", Script, "--headnode", headHost, "--env", fmt.Sprint("HPCPOOL_NODE_CPUS=", Cores), "--env", "HPCPOOL_NODE_GPUS=0",
		"--state-dir", StateDir, "--log-format", "text",
		"--poll-interval", "250ms", "--idle-timeout", "3s",
	}
}
