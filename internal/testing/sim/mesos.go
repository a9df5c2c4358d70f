package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

// Call is a kind of call to the master.
type Call string

// The calls that can be lost.
const (
	Accept    Call = "ACCEPT"
	Decline   Call = "DECLINE"
	Kill      Call = "KILL"
	Reconcile Call = "RECONCILE"
	Revive    Call = "REVIVE"
	Suppress  Call = "SUPPRESS"
)

// Mesos is the master. It knows one framework.
type Mesos struct {
	*Machines
	// Calls counts what was sent, and OffersSent what came back.
	Calls      map[Call]int
	OffersSent int
	// InverseAnswers says, for each inverse offer, whether it was accepted.
	InverseAnswers []bool

	// DropNext loses so many of the coming calls.
	DropNext map[Call]int
	// RescindNext takes back so many offers just as they are accepted.
	RescindNext   int
	NoOperatorAPI bool

	negotiator *mesos.Negotiator
	// subscription numbers the present stream. It is 0 while there is none.
	subscription, subscriptions int
	// subscriber is the life of the controller that the stream goes to.
	subscriber int
	// seen is the subscription that the controller believes it has.
	seen          int
	downUntil     time.Time
	flowing       []string
	offerHosts    map[string]*Host
	calls, stream lane
	frameworks    int
}

func newMesos(s *Sim) *Mesos {
	m := &Mesos{Machines: s.Machines, Calls: map[Call]int{}, DropNext: map[Call]int{}, offerHosts: map[string]*Host{}}
	var tick func()
	tick = func() {
		m.allocate()
		s.After(time.Second, tick)
	}
	s.After(time.Second, tick)
	return m
}

// Suppressed reports whether no role gets offers.
func (m *Mesos) Suppressed() bool { return len(m.flowing) == 0 }

// Outage cuts the stream, and refuses subscriptions for a while.
func (m *Mesos) Outage(d time.Duration) {
	s := m.sim
	m.downUntil = s.Now.Add(d)
	m.sendThen(framework.Disconnected{Err: errors.New("the stream broke")}, func() {
		m.seen = 0
		s.judge.forgetOffers()
		m.subscribeSoon(m.lenderID)
	})
	m.disconnect()
}

// RemoveFramework is what the failover timeout does: it kills every task.
func (m *Mesos) RemoveFramework() {
	m.Outage(time.Second)
	m.lenderID = ""
	for _, task := range m.Live() {
		if !task.Host.cutOff {
			m.end(task, framework.TaskKilled, "")
		}
	}
}

func (m *Mesos) disconnect() {
	m.subscription, m.flowing = 0, nil
	clear(m.offerHosts)
	for _, h := range m.Hosts {
		h.offers = nil
		clear(h.filteredUntil)
	}
}

func (m *Mesos) subscribeSoon(id string) {
	s, life := m.sim, m.sim.life
	s.After(max(m.downUntil.Sub(s.Now), 0)+s.Latency+s.delay(), func() {
		switch {
		case life != s.life:
			return
		case s.Now.Before(m.downUntil):
			m.subscribeSoon(id)
			return
		case id == "" || id != m.lenderID:
			m.frameworks++
			m.lenderID = fmt.Sprint("framework-", m.frameworks)
		}
		m.disconnect()
		m.subscriptions++
		m.subscription, m.subscriber = m.subscriptions, life
		subscription, id := m.subscription, m.lenderID
		m.sendThen(framework.Subscribed{FrameworkID: id}, func() { m.seen = subscription })
	})
}

func (m *Mesos) send(event framework.Event) { m.sendThen(event, func() {}) }

// sendThen puts an event on the stream, if there is one, and runs arrived when the controller has it.
func (m *Mesos) sendThen(event framework.Event, arrived func()) {
	if s := m.sim; m.subscription != 0 && m.subscriber == s.life {
		m.stream.send(s, s.report(func() {
			m.negotiator.Handle(event, s.Now)
			arrived()
		}))
	}
}

func (m *Mesos) allocate() {
	s := m.sim
	var offers []framework.Offer
	for _, h := range m.Hosts {
		if len(m.flowing) == 0 || h.task != nil || h.cutOff || h.offers != nil {
			continue
		}
		role := m.flowing[s.random.IntN(len(m.flowing))]
		if s.Now.Before(h.filteredUntil[role]) {
			continue
		}
		parts := 1.0
		if h.Split {
			parts = 2
		}
		for range int(parts) {
			m.OffersSent++
			id := fmt.Sprint(role, "/", m.OffersSent)
			h.offers, m.offerHosts[id] = append(h.offers, id), h
			offers = append(offers, framework.Offer{
				ID: id, AgentID: h.machineID, Host: h.Name, Role: role, Attributes: h.Attributes, Maintenance: (*framework.Window)(h.Maintenance),
				Resources: framework.Resources{CPUs: (float64(h.Cores) - h.TenantCPUs) / parts, MemoryMB: float64(h.MemoryMB) / parts, GPUs: float64(h.GPUs) / parts},
			})
		}
	}
	if offers != nil {
		m.sendThen(framework.Offers{Offers: slices.Clone(offers)}, func() {
			for _, offer := range offers {
				s.judge.offered(offer.ID)
			}
		})
	}
}

func (m *Mesos) rescind(h *Host) {
	for _, id := range h.offers {
		delete(m.offerHosts, id)
		m.sendThen(framework.Rescinded{OfferID: id}, func() { m.sim.judge.answered(id) })
	}
	h.offers = nil
}

// ScheduleMaintenance announces a window, and asks for the host back each minute until it is over or called off.
func (m *Mesos) ScheduleMaintenance(h *Host, window grow.Window) {
	h.Maintenance = &window
	m.rescind(h)
	var ask func()
	ask = func() {
		if h.Maintenance != &window || m.sim.Now.After(window.Start.Add(window.Duration)) {
			return
		}
		if h.task != nil {
			m.send(framework.InverseOffers{Offers: []framework.InverseOffer{{ID: "inverse/" + h.Name, AgentID: h.machineID, Window: framework.Window(window)}}})
		}
		m.sim.After(time.Minute, ask)
	}
	ask()
}

func (m *Mesos) end(task *Task, status framework.TaskState, message string) {
	h := task.Host
	if h.cutOff {
		task.failedWhileAbsent = true
		return
	}
	m.vacate(task)
	m.updateUntilHeard(task, status, message)
}

func (m *Mesos) updateOnce(task *Task, status framework.TaskState, message string) {
	if task.lenderID == m.lenderID {
		m.send(framework.Update{TaskID: task.ID, AgentID: task.Host.machineID, State: status, Message: message})
	}
}

// updateUntilHeard is for the updates that an agent repeats until they are
// acknowledged. They come late if one is lost, and twice if the acknowledgement is.
func (m *Mesos) updateUntilHeard(task *Task, status framework.TaskState, message string) {
	const retry = 10 * time.Second
	lost := m.subscription == 0 || m.sim.chance(m.LossRate)
	if !lost {
		m.updateOnce(task, status, message)
	}
	if (lost || m.sim.chance(m.LossRate)) && task.lenderID == m.lenderID {
		m.sim.After(retry, func() { m.updateUntilHeard(task, status, message) })
	}
}

func (m *Mesos) agents() (agents []framework.Agent, err error) {
	if m.NoOperatorAPI {
		return nil, errors.New("the operator API wants a login")
	}
	agents = make([]framework.Agent, 0, len(m.Hosts))
	for _, h := range m.Hosts {
		agent := framework.Agent{
			ID: h.machineID, Host: h.Name, Active: !h.unreachable, Attributes: h.Attributes,
			Total: framework.Resources{CPUs: float64(h.Cores), MemoryMB: float64(h.MemoryMB), GPUs: float64(h.GPUs)},
		}
		if agent.Allocated.CPUs = h.TenantCPUs; h.task != nil {
			agent.Allocated = agent.Total
		}
		agents = append(agents, agent)
	}
	return agents, nil
}

func without(list []string, item string) []string {
	return slices.DeleteFunc(list, func(other string) bool { return other == item })
}
