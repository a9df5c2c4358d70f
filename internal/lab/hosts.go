package lab

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// hosts joins the two halves: a task on an agent is a node's services on the head.
type hosts struct {
	world            *world.World
	head             *head.Head
	agents           map[string]*Agent
	bootTime, linger time.Duration
}

// Run plays the part of the setup script; the task's command is not executed.
func (h *hosts) Run(task Task, exit func(status int)) (stop func()) {
	agent := *h.agents[task.Host]
	var stopServices func()
	boot := h.world.After(h.bootTime+agent.ExtraBootTime, func() {
		switch agent.Setup {
		case SetupFails:
			exit(1)
		case SetupExits:
			exit(0)
		case SetupHangs:
		default:
			stopServices = h.head.StartServices(head.Machine{
				Host: agent.Host, Cores: agent.Cores, Sockets: agent.Sockets,
				StaysInError: agent.Setup == SetupStaysInError, TemplateFails: agent.Setup == SetupTemplateFails,
			})
		}
	})
	return func() {
		boot.Stop()
		if stopServices != nil {
			h.world.After(h.linger, stopServices)
		}
	}
}

// Busy reports whether a job runs on the host.
func (h *hosts) Busy(host string) bool { return h.head.Busy(host) }

// Sandbox is a task's working folder under Options.RunCommands, until Close. It
// holds the files stdout and stderr.
func (l *Lab) Sandbox(task Task) (dir string) {
	l.world.View(func() { dir = l.runner.Sandbox(task) })
	return dir
}

// SetSetup changes what comes of the host's future tasks.
func (l *Lab) SetSetup(host string, setup SetupBehaviour) {
	l.world.Do(func() {
		agent := l.hosts.agents[host]
		if agent == nil {
			panic(fmt.Sprintf("lab: no agent has the host name %q", host))
		}
		agent.Setup = setup
	})
}

// StopServices ends a node's services and leaves its task running.
func (l *Lab) StopServices(host string) { l.world.Do(func() { l.head.CutPower(host) }) }

// CrashHost cuts a host's power until HealAgent. Its offers are rescinded at
// once, and its tasks are reported unreachable after the given time.
func (l *Lab) CrashHost(host string, unreachableAfter time.Duration) {
	l.CrashAgent(host, unreachableAfter)
	l.StopServices(host)
}

// RebootHost is a crash from which the agent is back at once, to report its tasks failed.
func (l *Lab) RebootHost(host string) {
	l.CrashHost(host, time.Hour)
	l.HealAgent(host)
}
