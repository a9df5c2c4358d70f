package world

import "time"

// Agent is a machine that Mesos can lend, and that the head may list as a node.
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
	SetupOutput   string        // what a setup that is only played writes to stderr
	ExtraBootTime time.Duration // beyond the lab's boot time

	// Wrapper goes before each command that is really run, as in
	// {"nsenter", "--net=/run/netns/a", "--"}.
	Wrapper []string
}

// Attribute is one entry of an agent's --attributes flag. Its type is guessed
// from the text, as Mesos does.
type Attribute struct{ Name, Value string }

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
