package lab

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/master"
)

// Agent is a machine that Mesos can lend.
type Agent struct {
	Host       string
	Cores      int
	Sockets    int // default 1
	MemoryMB   int // default 2048 for each core
	GPUs       int
	Attributes []Attribute

	ReservedFor                     string // a role
	ReservedCores, ReservedMemoryMB int    // 0 = all of them

	Setup         SetupBehaviour
	ExtraBootTime time.Duration // beyond Options.BootTime

	// Wrapper goes before each command under Options.RunCommands, as in
	// {"nsenter", "--net=/run/netns/a", "--"}.
	Wrapper []string
}

// SetupBehaviour is what comes of a task on a host, once it has booted.
type SetupBehaviour int

// The ways in which setup can go.
const (
	SetupWorks         SetupBehaviour = iota
	SetupFails                        // the task exits with status 1
	SetupExits                        // the task exits with status 0, and no node appears
	SetupHangs                        // the task runs, and no node appears
	SetupStaysInError                 // the node joins, but is in Error once approved
	SetupTemplateFails                // the node joins, but Provisioning falls back to Unknown
)

// Machines describes count alike hosts, named prefix01.lab.example and so on.
// They have os=windows_server and a cores attribute unless those are given; an
// attribute given with no value is left out. The head sees the sockets attribute too.
func Machines(prefix string, count, cores int, attributes ...Attribute) []Agent {
	var all []Attribute
	for _, usual := range []Attribute{{Name: "os", Value: "windows_server"}, {Name: "cores", Value: strconv.Itoa(cores)}} {
		if !slices.ContainsFunc(attributes, func(a Attribute) bool { return a.Name == usual.Name }) {
			all = append(all, usual)
		}
	}
	all = slices.DeleteFunc(append(all, attributes...), func(a Attribute) bool { return a.Value == "" })
	sockets := 0
	if i := slices.IndexFunc(all, func(a Attribute) bool { return a.Name == "sockets" }); i >= 0 {
		sockets, _ = strconv.Atoi(all[i].Value) // As for the controller, anything but a number means one.
	}
	digits := max(2, len(strconv.Itoa(count)))
	agents := make([]Agent, count)
	for i := range agents {
		agents[i] = Agent{Host: fmt.Sprintf("%s%0*d.lab.example", prefix, digits, i+1), Cores: cores, Sockets: sockets, Attributes: slices.Clone(all)}
	}
	return agents
}

// AddAgent registers one more agent with the running master.
func (l *Lab) AddAgent(a Agent) (err error) {
	const memoryPerCoreMB = 2048
	a.Sockets, a.MemoryMB = cmp.Or(a.Sockets, 1), cmp.Or(a.MemoryMB, a.Cores*memoryPerCoreMB)
	if a.Host == "" || a.Sockets < 1 || a.Cores < a.Sockets || min(a.MemoryMB, a.GPUs, a.ReservedCores, a.ReservedMemoryMB) < 0 {
		return fmt.Errorf("agent %q needs a host name, at least one core for each socket, and no negative amount", a.Host)
	}
	l.world.Do(func() {
		err = l.master.AddAgent(master.Agent{
			Host: a.Host, Cores: a.Cores, MemoryMB: a.MemoryMB, GPUs: a.GPUs, Attributes: a.Attributes, Wrapper: a.Wrapper,
			ReservedFor: a.ReservedFor, ReservedCores: a.ReservedCores, ReservedMemoryMB: a.ReservedMemoryMB,
		})
		if err == nil {
			l.hosts.agents[a.Host] = &a
		}
	})
	return err
}
