package master

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// recoveryTimeout is how long a restarted master waits for its agents.
const recoveryTimeout = 10 * time.Minute

// link is what the master believes about an agent.
type link int

const (
	connected    link = iota
	disconnected      // its tasks still count as running
	unreachable       // its tasks have been reported lost
	awaited           // not yet back since the master restarted
)

type agent struct {
	id         string
	spec       world.Agent
	attributes []wireAttribute
	total      bundle
	free       bundle // neither used nor on offer
	tenant     bundle // used by someone outside the lab
	offers     []*offer
	tasks      []*task // until their last update is acknowledged
	window     *unavailability
	turn       int // rotates offers among frameworks and roles

	link       link
	linkTimer  *world.Timer
	linkSince  time.Time
	registered time.Time
	cutOff     bool // the truth, which link follows with a delay
}

// AddAgent registers an agent.
func (m *Master) AddAgent(spec world.Agent) error {
	if m.agentsByHost[spec.Host] != nil {
		return fmt.Errorf("agent %q is given twice", spec.Host)
	}
	a := &agent{id: fmt.Sprintf("%s-S%d", m.id, m.nextAgent), spec: spec, total: resourcesOf(spec), registered: time.Now()}
	a.free = a.total
	for _, attribute := range spec.Attributes {
		typed, err := typeAttribute(attribute)
		if err != nil {
			return fmt.Errorf("agent %q: %w", spec.Host, err)
		}
		a.attributes = append(a.attributes, typed)
	}
	m.nextAgent++
	m.agents = append(m.agents, a)
	m.agentsByHost[a.spec.Host] = a
	m.agentsByID[a.id] = a
	return nil
}

// FindHost returns how an agent spells its host, given the full or short name in any case. It is empty if there is none.
func (m *Master) FindHost(name string) string {
	for _, a := range m.agents {
		if short, _, _ := strings.Cut(a.spec.Host, "."); strings.EqualFold(name, short) || strings.EqualFold(name, a.spec.Host) {
			return a.spec.Host
		}
	}
	return ""
}

func resourcesOf(spec world.Agent) bundle {
	var reservedCores, reservedMemory int
	if spec.ReservedFor != "" {
		reservedCores = min(cmp.Or(spec.ReservedCores, spec.Cores), spec.Cores)
		reservedMemory = min(cmp.Or(spec.ReservedMemoryMB, spec.MemoryMB), spec.MemoryMB)
	}
	return bundle{}.plus(bundle{
		scalar("cpus", float64(reservedCores), spec.ReservedFor),
		scalar("cpus", float64(spec.Cores-reservedCores), ""),
		scalar("mem", float64(reservedMemory), spec.ReservedFor),
		scalar("mem", float64(spec.MemoryMB-reservedMemory), ""),
		scalar("gpus", float64(spec.GPUs), spec.ReservedFor),
		scalar("disk", 10240, ""),
		{name: "ports", spans: []span{{31000, 32000}}},
	})
}

func (a *agent) setLink(to link) {
	a.linkTimer.Stop()
	a.link, a.linkSince = to, time.Now()
}

func (a *agent) awaited() bool { return a.link == awaited }

// listed reports whether the master holds the agent and its tasks.
func (a *agent) listed() bool { return a.link == connected || a.link == disconnected }

func (m *Master) disconnect(a *agent, unreachableAfter time.Duration) {
	a.cutOff = true
	if a.link != connected {
		return
	}
	a.setLink(disconnected)
	m.rescindAll(a)
	for _, t := range slices.Clone(a.tasks) {
		if !t.framework.info.Checkpoint {
			m.lose(t, "REASON_AGENT_DISCONNECTED", "Agent "+a.spec.Host+" disconnected")
		}
	}
	a.linkTimer = m.world.After(unreachableAfter, func() { m.markUnreachable(a) })
}

func (m *Master) markUnreachable(a *agent) {
	wasListed := a.listed()
	a.setLink(unreachable)
	for _, t := range a.tasks {
		t.killOnReturn = false
		if wasListed && !t.reported.Ended() {
			s := t.masterStatus(t.framework.lostOr(taskUnreachable), "REASON_AGENT_REMOVED", "health check timed out")
			s.UnreachableTime = instant(a.linkSince)
			t.framework.update(s)
		}
	}
	for _, f := range m.frameworks {
		f.stream.send("FAILURE", member("agent_id", id{a.id}))
	}
}

// await has a restarted master wait for an agent that it finds in its registry.
func (m *Master) await(a *agent, backAfter time.Duration) {
	if a.link == unreachable {
		return
	}
	a.setLink(awaited)
	for _, t := range a.tasks {
		t.killOnReturn = false
	}
	a.linkTimer = m.world.After(backAfter, func() {
		if a.cutOff {
			a.linkTimer = m.world.After(recoveryTimeout-backAfter, func() { m.markUnreachable(a) })
		} else {
			m.reconnect(a)
		}
	})
}

func (m *Master) reconnect(a *agent) {
	was := a.link
	a.cutOff = false
	a.setLink(connected)
	for _, t := range slices.Clone(a.tasks) {
		f := t.framework
		if f.removed {
			m.discard(t, taskKilled)
			continue
		}
		f.forgotten = false
		if was == unreachable {
			s := t.masterStatus(t.State, "REASON_AGENT_REREGISTERED", "Unreachable agent re-reregistered")
			s.Container = t.container
			f.update(s)
		}
		m.sendUpdate(t, firstRetry)
		if t.killOnReturn {
			m.deliverKill(t)
		}
	}
	m.allocateAmong([]*agent{a})
}
