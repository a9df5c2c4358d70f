package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Host is a machine with a Mesos agent or a kubelet on it.
type Host struct {
	Name       string
	Cores      int
	MemoryMB   int
	GPUs       int
	Attributes []framework.Attribute
	// Usable, if set, is the size that the head reports.
	Usable hpcclient.Size
	// TenantCPUs are in use by another framework.
	TenantCPUs float64
	// Split hosts arrive as two offers.
	Split       bool
	Setup       Setup
	BootTime    time.Duration
	Maintenance *grow.Window

	sim       *Sim
	machineID string
	task      *Task
	// offers are outstanding, for offerRole.
	offers        []string
	filteredUntil map[string]time.Time
	// These are for Kubernetes. shownNode is what the watch last told.
	node, shownNode nodeState
	pod             *pod
	// cutOff hosts cannot reach the lender, and unreachable ones have been so for long enough for it to say so.
	cutOff, unreachable bool
	poweredOff          bool
	servicesUp          bool
}

// Setup is what a host's setup script does.
type Setup string

// The zero Setup works.
const (
	SetupFails     Setup = "fails"
	SetupHangs     Setup = "hangs"
	StaysInError   Setup = "stays in error"
	TemplateFails  Setup = "template fails"
	agentPingLimit       = 20 * time.Second
)

// AddHost adds a Windows machine that has a cores attribute. Attributes read "name:value".
func (s *Sim) AddHost(name string, cores int, attributes ...string) *Host {
	h := &Host{
		Name: name, Cores: cores, MemoryMB: 2048 * cores, BootTime: 5 * time.Second,
		sim: s, machineID: "agent-" + name, filteredUntil: map[string]time.Time{},
	}
	for _, standard := range []string{"os:windows_server", "cores:" + strconv.Itoa(cores)} {
		if key, _, _ := strings.Cut(standard, ":"); !strings.Contains(";"+strings.Join(attributes, ";"), ";"+key+":") {
			attributes = append(attributes[:len(attributes):len(attributes)], standard)
		}
	}
	for _, attribute := range attributes {
		if key, value, _ := strings.Cut(attribute, ":"); value != "" {
			h.Attributes = append(h.Attributes, framework.Attribute{Name: key, Value: value})
		}
	}
	s.Machines.Hosts = append(s.Machines.Hosts, h)
	return h
}

// AddHosts adds prefix1.corp, prefix2.corp and so on.
func (s *Sim) AddHosts(prefix string, count, cores int, attributes ...string) []*Host {
	hosts := make([]*Host, count)
	for i := range hosts {
		hosts[i] = s.AddHost(fmt.Sprintf("%s%d.corp", prefix, i+1), cores, attributes...)
	}
	return hosts
}

// NodeName is the host's name on the head.
func (h *Host) NodeName() string { return h.sim.nodeName(h.Name) }

func (s *Sim) nodeName(host string) string {
	const netBIOSLength = 15
	name, known := s.nodeNames[host]
	if !known {
		name, _, _ = strings.Cut(host, ".")
		name = strings.ToUpper(name[:min(len(name), netBIOSLength)])
		s.nodeNames[host] = name
	}
	return name
}

// Borrowed reports whether a task runs on the host.
func (h *Host) Borrowed() bool { return h.task != nil }

// holder is the task that has the host, or will have it as soon as its pod starts.
func (h *Host) holder() *Task {
	if h.pod != nil && !h.pod.ended {
		return h.pod.task
	}
	return h.task
}

// Entry returns the head's entry for the host, or nil.
func (h *Host) Entry() *Entry {
	if entry := h.sim.Head.Entries[h.NodeName()]; entry != nil && !entry.foreign {
		return entry
	}
	return nil
}

func (h *Host) runSetup() {
	task := h.task
	h.sim.After(h.BootTime, func() {
		switch {
		case h.task != task || h.poweredOff || h.Setup == SetupHangs:
		case h.Setup == SetupFails:
			h.sim.lender.failSetup(task)
		default:
			h.servicesUp = true
			h.sim.Head.register(h)
		}
	})
}

// StopServices makes the node fall silent while its task goes on.
func (h *Host) StopServices() {
	if h.servicesUp {
		h.servicesUp = false
		h.sim.Head.missHeartbeats(h)
	}
}

// HouseTenant has another tenant use a part of the host for a while.
func (h *Host) HouseTenant(d time.Duration) {
	use := func(cpus float64) {
		h.TenantCPUs = cpus
		h.sim.lender.hostChanged(h, tenantMoved)
	}
	use(1)
	h.sim.After(d, func() { use(0) })
}

// CutOff parts the agent or the kubelet from the lender. The node works on.
func (h *Host) CutOff() {
	h.cutOff = true
	h.sim.lender.hostChanged(h, wasCutOff)
	h.sim.After(agentPingLimit, func() {
		if h.cutOff && !h.unreachable {
			h.unreachable = true
			h.sim.lender.hostChanged(h, becameUnreachable)
		}
	})
}

// PowerOff stops the agent and the node without a word.
func (h *Host) PowerOff() {
	h.poweredOff = true
	if h.task != nil {
		h.task.failedWhileAbsent = true
	}
	h.StopServices()
	h.CutOff()
}

// Recover undoes CutOff and PowerOff.
func (h *Host) Recover() {
	if h.cutOff {
		h.cutOff, h.unreachable, h.poweredOff = false, false, false
		h.sim.lender.hostChanged(h, cameBack)
	}
}
