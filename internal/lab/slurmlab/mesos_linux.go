package slurmlab

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// Cores is the size of a usual machine, whatever the host's.
const Cores = 2

const (
	usualCount = 4
	secretFile = Dir + "/mesos-secret"
)

// Machine describes one of the [Machines]. The zero value is a usual one.
type Machine struct {
	// These are what Mesos offers. It counts each thread as a core, and the default memory is 2048 MB for each.
	Cores, MemoryMB, GPUs int
	// These are what slurmd finds. By default that is what Mesos offers, with one thread to a core.
	NodeCPUs, ThreadsPerCore, NodeMemoryMB int
	// GPUTypes has the Type in gres.conf of each GPU, or is empty.
	GPUTypes []string
}

func (m Machine) agent(name string) lab.Agent {
	cores, threads := cmp.Or(m.Cores, Cores), cmp.Or(m.ThreadsPerCore, 1)
	// slurmd measures the processors with hwloc.
	wrapper := append(Enter(name), "env", fmt.Sprintf("HWLOC_SYNTHETIC=package:1 core:%d pu:%d", cmp.Or(m.NodeCPUs, cores)/threads, threads))
	if m.NodeMemoryMB > 0 {
		wrapper = append(wrapper, fmt.Sprint("HPCPOOL_NODE_MEMORY_MB=", m.NodeMemoryMB))
	}
	return lab.Agent{
		Host: name, Cores: cores, MemoryMB: m.MemoryMB, GPUs: m.GPUs, Attributes: []lab.Attribute{{Name: "os", Value: "linux"}},
		Wrapper: append(wrapper, fmt.Sprint("HPCPOOL_NODE_GPUS=", m.GPUs)),
	}
}

// StartMesos starts a simulated Mesos whose agents really run their tasks, on the first
// of the [Machines], or on four usual ones. It also returns the flags that a controller needs for it.
func StartMesos(machines ...Machine) (mesos *lab.Lab, flags []string, err error) {
	if len(machines) == 0 {
		machines = make([]Machine, usualCount)
	}
	var agents []lab.Agent
	for i, machine := range machines {
		agents = append(agents, machine.agent(Machines[i]))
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
		"--script-path", Script, "--headnode", headHost,
		"--state-dir", StateDir, "--log-format", "text",
		"--poll-interval", "250ms", "--idle-timeout", "3s",
	}
}
