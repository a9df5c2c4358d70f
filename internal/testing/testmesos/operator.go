package testmesos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// ID is how Mesos writes an id.
type ID struct{ Value string }

// Task is an item of GET_TASKS.
type Task struct {
	Name        string
	ID          ID `json:"task_id"`
	FrameworkID ID `json:"framework_id"`
	AgentID     ID `json:"agent_id"`
	State       string
	Resources   []Resource
	Container   Container
}

// Resource is an amount or a set of ranges that a task holds.
type Resource struct {
	Name         string
	Scalar       struct{ Value float64 }
	Ranges       struct{ Range []struct{ Begin, End int } }
	Reservations []struct{ Role string }
}

// Container is what a task asked to run in.
type Container struct {
	Mesos struct {
		Image struct{ Docker struct{ Name string } }
	}
	Volumes []Volume
}

// Volume is a path that a task asked to have mounted.
type Volume struct {
	HostPath      string `json:"host_path"`
	ContainerPath string `json:"container_path"`
	Mode          string
}

// Framework is an item of GET_FRAMEWORKS.
type Framework struct {
	Info struct {
		ID              ID
		Name, Principal string
		Roles           []string
		Checkpoint      bool
		FailoverTimeout float64 `json:"failover_timeout"`
		WebUIURL        string  `json:"webui_url"`
	} `json:"framework_info"`
	Connected     bool
	Offers        []struct{ Hostname string }
	InverseOffers []struct{ ID ID } `json:"inverse_offers"`
}

// Tasks returns the tasks that hold resources, and those that have ended.
func (c *Cluster) Tasks() (live, ended []Task) {
	c.tb.Helper()
	var reply struct {
		Tasks     []Task
		Completed []Task `json:"completed_tasks"`
	}
	c.get("get_tasks", &reply)
	return reply.Tasks, reply.Completed
}

// Frameworks returns the registered frameworks, and those that were removed.
func (c *Cluster) Frameworks() (registered, removed []Framework) {
	c.tb.Helper()
	var reply struct {
		Frameworks []Framework
		Completed  []Framework `json:"completed_frameworks"`
	}
	c.get("get_frameworks", &reply)
	return reply.Frameworks, reply.Completed
}

// Metrics returns the leader's counters and gauges by name.
func (c *Cluster) Metrics() map[string]float64 {
	c.tb.Helper()
	var reply struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	c.get("get_metrics", &reply)
	values := map[string]float64{}
	for _, metric := range reply.Metrics {
		values[metric.Name] = metric.Value
	}
	return values
}

// ScheduleMaintenance announces a window on one host, in place of any other.
func (c *Cluster) ScheduleMaintenance(host string, start time.Time, length time.Duration) {
	c.tb.Helper()
	c.Call(fmt.Sprintf(`{"type":"UPDATE_MAINTENANCE_SCHEDULE","update_maintenance_schedule":{"schedule":{"windows":[{
		"machine_ids":[{"hostname":%q,"ip":%q}],
		"unavailability":{"start":{"nanoseconds":%d},"duration":{"nanoseconds":%d}}}]}}}`, host, loopback, start.UnixNano(), length))
}

// StartMaintenance takes down a host that has a window, which ends its agent and tasks.
func (c *Cluster) StartMaintenance(host string) {
	c.tb.Helper()
	c.Call(fmt.Sprintf(`{"type":"START_MAINTENANCE","start_maintenance":{"machines":[{"hostname":%q,"ip":%q}]}}`, host, loopback))
}

// Deactivate stops the offers of a host's agent.
func (c *Cluster) Deactivate(host string) {
	c.tb.Helper()
	var reply struct {
		Agents []struct {
			Info struct {
				ID       ID
				Hostname string
			} `json:"agent_info"`
		}
	}
	c.get("get_agents", &reply)
	for _, agent := range reply.Agents {
		if agent.Info.Hostname == host {
			c.Call(fmt.Sprintf(`{"type":"DEACTIVATE_AGENT","deactivate_agent":{"agent_id":{"value":%q}}}`, agent.Info.ID.Value))
			return
		}
	}
	c.tb.Fatalf("testmesos: no agent is on %s", host)
}

// AwaitAgents returns once the leader has every agent, as after a restart.
func (c *Cluster) AwaitAgents() {
	c.tb.Helper()
	c.Await("the agents to register", func() bool { return int(c.Metrics()["master/slaves_active"]) == len(c.options.Agents) })
}

// Await polls until done, since Mesos has no event for most of what a test waits for.
func (c *Cluster) Await(what string, done func() bool) {
	c.tb.Helper()
	testbin.Await(c.tb, what, done)
}

// Call posts a call in JSON to the leader's operator API, and returns the reply.
func (c *Cluster) Call(call string) []byte {
	c.tb.Helper()
	reply, err := c.post(c.leader(), call)
	c.must(err)
	return reply
}

// leader waits for a master that leads, and has recovered its registry.
func (c *Cluster) leader() *master {
	c.tb.Helper()
	index := -1
	c.Await("a leading master", func() bool {
		index = slices.IndexFunc(c.masters, func(m *master) bool {
			if m.process.Exited() {
				return false
			}
			_, err := c.post(m, `{"type":"GET_HEALTH"}`)
			return err == nil
		})
		return index >= 0
	})
	return c.masters[index]
}

// A standby's redirect is not followed, which is how it is told from the leader.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("not the leader") },
}

func (c *Cluster) post(m *master, call string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.tb.Context()), testbin.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+m.address+"/api/v1", strings.NewReader(call))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if c.options.Principal != "" {
		request.SetBasicAuth(c.options.Principal, c.options.Secret)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s answered %s: %s", call, response.Status, reply)
	}
	return reply, err
}

// get makes an operator call, and decodes the reply's member of the same name.
func (c *Cluster) get(name string, into any) {
	c.tb.Helper()
	var reply map[string]json.RawMessage
	c.must(json.Unmarshal(c.Call(fmt.Sprintf(`{"type":%q,%q:{}}`, strings.ToUpper(name), name)), &reply))
	c.must(json.Unmarshal(reply[name], into))
}
