package master

import (
	"fmt"
	"net/http"
	"slices"
)

type agentInfo struct {
	Hostname   string          `json:"hostname"`
	Port       uint16          `json:"port"`
	Resources  []wireResource  `json:"resources"`
	Attributes []wireAttribute `json:"attributes,omitempty"`
	ID         id              `json:"id"`
	Checkpoint bool            `json:"checkpoint"`
}

type agentReport struct {
	Info         agentInfo      `json:"agent_info"`
	Active       bool           `json:"active"`
	Deactivated  bool           `json:"deactivated"`
	Version      string         `json:"version"`
	PID          string         `json:"pid"`
	Registered   *nanoseconds   `json:"registered_time"`
	Total        []wireResource `json:"total_resources"`
	Allocated    []wireResource `json:"allocated_resources,omitempty"`
	Offered      []wireResource `json:"offered_resources,omitempty"`
	Capabilities []capability   `json:"capabilities"`
}

type agentsReport struct {
	Agents    []agentReport `json:"agents"`
	Recovered []agentInfo   `json:"recovered_agents"`
}

var agentCapabilities = capabilities("MULTI_ROLE", "HIERARCHICAL_ROLE", "RESERVATION_REFINEMENT", "RESOURCE_PROVIDER",
	"RESIZE_VOLUME", "AGENT_OPERATION_FEEDBACK", "AGENT_DRAINING", "TASK_RESOURCE_LIMITS")

func (m *Master) serveOperator(w http.ResponseWriter, r *http.Request) {
	var c struct {
		Type string `json:"type"`
	}
	if _, ok := m.readCall(w, r, "mesos-master-readwrite", &c); !ok {
		return
	}
	var report any
	var fails bool
	m.world.Do(func() {
		switch c.Type {
		case "GET_AGENTS":
			report = m.reportAgents()
		case "GET_FRAMEWORKS":
			report = m.reportFrameworks()
		default:
			return
		}
		m.counters.MesosCalls[c.Type]++
		fails = m.operatorFails
	})
	if fails {
		answer{status: http.StatusServiceUnavailable, text: "The operator API is out of order"}.write(w)
		return
	}
	if report == nil {
		answer{status: http.StatusNotImplemented, text: "Of the operator API, the lab has only GET_AGENTS and GET_FRAMEWORKS"}.write(w)
		return
	}
	writeJSON(w, envelope(c.Type, report))
}

// frameworksReport leaves out the completed frameworks, and the offers and times of the rest.
type frameworksReport struct {
	Frameworks []frameworkReport `json:"frameworks,omitempty"`
}

type frameworkReport struct {
	Info      frameworkInfo  `json:"framework_info"`
	Connected bool           `json:"connected"`
	Allocated []wireResource `json:"allocated_resources,omitempty"`
}

func (m *Master) reportFrameworks() (report frameworksReport) {
	for _, f := range m.frameworks {
		if f.removed || f.forgotten || m.hidesFrameworks {
			continue
		}
		listed := frameworkReport{Info: f.info, Connected: f.stream != nil}
		listed.Info.ID = &id{f.id}
		if f.principal != "" {
			listed.Info.Principal = &f.principal
		}
		for _, t := range f.tasksInOrder() {
			if t.Live() && t.agent.listed() {
				listed.Allocated = append(listed.Allocated, t.resources.wire(roleField|reservationsList, &allocationInfo{t.Role})...)
			}
		}
		report.Frameworks = append(report.Frameworks, listed)
	}
	return report
}

func (m *Master) reportAgents() agentsReport {
	report := agentsReport{Agents: []agentReport{}, Recovered: []agentInfo{}}
	for _, a := range m.agents {
		info := agentInfo{a.spec.Host, m.config.AgentAddress.Port(), a.declared().wire(reservationsList, nil), a.attributes, id{a.id}, true}
		if a.listed() {
			report.Agents = append(report.Agents, m.reportAgent(a, info))
		} else if a.awaited() {
			report.Recovered = append(report.Recovered, info)
		}
	}
	return report
}

func (m *Master) reportAgent(a *agent, info agentInfo) agentReport {
	const both = roleField | reservationsList
	report := agentReport{
		Info: info, Active: a.link == connected, Version: version, PID: "slave(1)@" + m.config.AgentAddress.String(),
		Registered: instant(a.registered), Total: a.declared().wire(both, nil),
		Allocated: a.tenant.wire(both, &allocationInfo{"tenant"}), Capabilities: agentCapabilities,
	}
	for _, t := range a.tasks {
		if t.Live() {
			report.Allocated = append(report.Allocated, t.resources.wire(both, &allocationInfo{t.Role})...)
		}
	}
	for _, o := range a.offers {
		report.Offered = append(report.Offered, o.resources.wire(both, &allocationInfo{o.role})...)
	}
	return report
}

// declared is the agent's total in the order of its flag, which has ports last.
func (a *agent) declared() bundle {
	ports := a.total.index(resource{name: "ports"})
	return slices.Concat(a.total[:ports], a.total[ports+1:], a.total[ports:ports+1])
}

func writeJSON(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, "%s\n", body) // fails only if the client has left
}
