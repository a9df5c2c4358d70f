// Package master simulates a Mesos master and its agents behind the v1
// scheduler and operator APIs in JSON. Its tests compare it with recordings of
// a real master, which are also the source of its error texts.
package master

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const version = "1.12.0"

// Config holds what a real master takes as flags.
type Config struct {
	Address            netip.AddrPort // where the master is served
	AllocationInterval time.Duration
	HeartbeatInterval  time.Duration
	OfferTimeout       time.Duration     // 0 = offers never expire
	Logins             map[string]string // principal to secret; empty = no basic auth
	NoOperatorAPI      bool

	Runner       Runner         // nil = Hosts plays the commands' part
	AgentAddress netip.AddrPort // where the master says that agents are; default Address
}

// Hosts is the machines under the agents. It is called under the world's lock.
type Hosts interface {
	// Run starts a task's command. If the command ends by itself, exit is
	// called later, under the lock; otherwise the master calls stop.
	Run(on world.Agent, task Task, exit func(status int)) (stop func())
	// Busy reports whether killing a task on the host would now cost a job.
	Busy(host string) bool
}

// Master is an http.Handler. Its other methods need the world's lock.
type Master struct {
	world  *world.World
	config Config
	hosts  Hosts
	id     string

	agents       []*agent
	agentsByHost map[string]*agent
	agentsByID   map[string]*agent

	frameworks     []*framework // every one there has been
	frameworksByID map[string]*framework
	offers         map[string]*offer
	tasks          []*task // every one there has been

	nextAgent, nextFramework, nextOffer int

	counters        Counters
	callsToDrop     map[string]int
	acceptsToSpoil  int
	refusedRoles    []string
	hidesFrameworks bool
	operatorFails   bool
}

// New starts a master with no agents.
func New(w *world.World, config Config, hosts Hosts) *Master {
	config.AgentAddress = cmp.Or(config.AgentAddress, config.Address)
	m := &Master{
		world:          w,
		config:         config,
		hosts:          hosts,
		id:             world.NewUUID().String(),
		agentsByHost:   map[string]*agent{},
		agentsByID:     map[string]*agent{},
		frameworksByID: map[string]*framework{},
		offers:         map[string]*offer{},
		counters:       Counters{MesosCalls: map[string]int{}},
		callsToDrop:    map[string]int{},
	}
	w.After(config.AllocationInterval, m.tick)
	return m
}

func (m *Master) tick() {
	m.allocate()
	m.world.After(m.config.AllocationInterval, m.tick)
}

// restart forgets all that a real master keeps only in memory.
func (m *Master) restart(agentsBackAfter time.Duration) {
	for _, f := range m.frameworks {
		m.detach(f, cutOff)
		f.failover.Stop()
		f.forgotten = true
		if f.removed && m.frameworksByID[f.id] == f {
			delete(m.frameworksByID, f.id)
		}
	}
	m.id = world.NewUUID().String()
	m.nextAgent, m.nextFramework, m.nextOffer = 0, 0, 0
	for _, a := range m.agents {
		m.await(a, agentsBackAfter)
	}
}
