package lab

import (
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// hosts joins the two halves: a task on an agent is a node's services on the head.
type hosts struct {
	world            *world.World
	head             *head.Head
	bootTime, linger time.Duration
}

// Run plays the part of the setup script; the task's command is not executed.
func (h *hosts) Run(agent Agent, _ Task, exit func(status int)) (stop func()) {
	var stopServices func()
	boot := h.world.After(h.bootTime+agent.ExtraBootTime, func() {
		switch agent.Setup {
		case world.SetupFails:
			exit(1)
		case world.SetupExits:
			exit(0)
		case world.SetupHangs:
		default:
			stopServices = h.head.StartServices(agent)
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

// StartServices has a host that is no agent contact the head, as one from another lender does. Call stop once.
func (l *Lab) StartServices(host string, cores int) (stop func()) {
	var end func()
	l.world.Do(func() { end = l.head.StartServices(Agent{Host: host, Cores: cores, Sockets: 1}) })
	return func() { l.world.Do(end) }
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
