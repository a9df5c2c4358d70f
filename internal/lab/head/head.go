// Package head simulates an HPC Pack head node: its /HpcManager/api routes, its
// nodes' states and a small job queue. It follows what Microsoft's clients and
// documents attest; it has never been compared with a real head node, so each
// open question is a switch in Quirks.
package head

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	serverName      = "HEAD01"
	computeNodes    = "ComputeNodes"
	defaultTemplate = "Default ComputeNode Template"
)

var (
	builtInGroups = []string{"HeadNodes", computeNodes, "WCFBrokerNodes", "LinuxNodes"}
	templates     = []string{defaultTemplate, "NonDomain ComputeNode Template", "LinuxNode Template", "HeadNode Template"}
)

// Config describes a head node.
type Config struct {
	Certificate []byte        // DER; the only client certificate that is let in
	StepTime    time.Duration // length of Provisioning, Starting, Draining and Removing
	DeadAfter   time.Duration // from the end of a node's services to its Error
	Quirks      Quirks
}

// Head is a simulated head node. Its methods, but for those of its Handler and
// Faults, need the world's lock.
type Head struct {
	world *world.World
	Config

	machines map[string]*machine // by node name
	nodes    map[string]*node    // by node name
	groups   []string

	jobs     []*job // by id, from 1
	queue    []*job
	capacity map[string]*capacity // by folded group name; "" is every node
	passing  *world.Timer         // the queue's next pass

	queued  map[string]units // by group, as jobs spell it
	history []pastDemand     // only under Quirks.DemandLag

	requests      map[Route]int
	longestUnread time.Duration // between two reads of one node

	routeFaults  map[Route]Fault
	serverErrors int
	delay        time.Duration
	fixedDemand  map[string]Demand
}

// New starts a head node with no compute nodes.
func New(w *world.World, config Config) *Head {
	return &Head{
		world:       w,
		Config:      config,
		machines:    map[string]*machine{},
		nodes:       map[string]*node{},
		groups:      slices.Clone(builtInGroups),
		capacity:    map[string]*capacity{},
		queued:      map[string]units{},
		requests:    map[Route]int{},
		routeFaults: map[Route]Fault{},
		fixedDemand: map[string]Demand{},
	}
}

// nodeName is the name under which a host registers.
func (h *Head) nodeName(host string) string {
	const netBIOSLength = 15
	name, _, _ := strings.Cut(strings.ToUpper(host), ".")
	if letters := []rune(name); len(letters) > netBIOSLength && !h.Quirks.LongNames {
		return string(letters[:netBIOSLength])
	}
	return name
}

func (h *Head) nodesInOrder() []*node {
	return slices.SortedFunc(maps.Values(h.nodes), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// find gives the list's own spelling of a name, or "".
func find(list []string, name string) string {
	for _, candidate := range list {
		if strings.EqualFold(candidate, name) {
			return candidate
		}
	}
	return ""
}

// Entry is a node as the head lists it, and the truth behind that.
type Entry struct {
	Name       string    `json:"name"`
	State      NodeState `json:"state"`
	Health     Health    `json:"health"`
	Groups     []string  `json:"groups"`
	Template   string    `json:"template,omitempty"`
	Cores      int       `json:"cores"`
	Jobs       int       `json:"jobs"`
	ServicesUp bool      `json:"services_up"`
	Foreign    bool      `json:"foreign,omitempty"`
}

// Ready reports whether the head shows the node able to take jobs.
func (e Entry) Ready() bool { return e.State == Online && e.Health == OK }

// State is a copy of the head's side of the lab.
type State struct {
	Jobs         []JobStatus   `json:"jobs"`    // by id, from 1
	Entries      []Entry       `json:"entries"` // by name
	Groups       []string      `json:"groups"`
	HeadRequests map[Route]int `json:"head_requests"` // authenticated ones, spoilt ones too
}

// State copies what a test may want to know.
func (h *Head) State() State {
	s := State{Jobs: make([]JobStatus, len(h.jobs)), Groups: slices.Clone(h.groups), HeadRequests: maps.Clone(h.requests)}
	for i, j := range h.jobs {
		s.Jobs[i] = j.JobStatus
	}
	s.Entries = make([]Entry, 0, len(h.nodes))
	for _, n := range h.nodesInOrder() {
		s.Entries = append(s.Entries, Entry{
			n.name, h.shownState(n), h.health(n), n.groups, n.template, n.Cores, len(n.jobs), n.up(), n.foreign,
		})
	}
	return s
}
