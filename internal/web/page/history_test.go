package page

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

func TestTheJSONKeepsItsShape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		node := nodeOf("cn1", "a", heartbeat.Running)
		node.Reason = "joined"
		time.Sleep(time.Second)
		p.Observe([]grow.Event{{
			Time: time.Now(), Kind: grow.Activity, Reason: grow.ReasonNoJob, Node: node.Name, Host: node.Host, TaskID: node.TaskID, Pool: "a", Cores: 8,
		}})
		sample(p, grow.Status{Time: time.Now(), DemandKnown: true, Nodes: []grow.NodeStatus{node}, Pools: []grow.PoolStatus{{
			Demand: grow.Amount{Cores: 1, Nodes: 2, Sockets: 3},
			Held:   grow.Capacity{Cores: 90, Nodes: 9}, Arriving: grow.Capacity{Cores: 40, Nodes: 4}, Idle: grow.Capacity{Cores: 30, Nodes: 3},
			Busy: grow.Capacity{Cores: 20, Nodes: 2},
		}}})
		expect(t, "reply", fetch(t, p, "/api/v1/history").Body.String(), `{"time":"2000-01-01T00:00:01Z",`+
			`"series":{"start":"2000-01-01T00:00:01Z","step_seconds":1,"demand_cores":[1],"demand_nodes":[2],"demand_sockets":[3],`+
			`"held_cores":[90],"held_nodes":[9],"arriving_cores":[40],"arriving_nodes":[4],"idle_cores":[30],"idle_nodes":[3],`+
			`"busy_cores":[20],"busy_nodes":[2]},`+
			`"states":{"running":1},"total":1,"nodes":[{"name":"cn1","host":"cn1.example","pool":"a","cores":8,"spans":[`+
			`{"since":"2000-01-01T00:00:00Z","state":"running","reason":"joined","unknown":true},`+
			`{"since":"2000-01-01T00:00:01Z","state":"running","reason":"joined","idle":true}]}]}`+"\n")
	})
}

func TestAnEmptyHistoryHasNoNulls(t *testing.T) {
	if reply := fetch(t, New(), "/api/v1/history"); reply.Code != http.StatusOK || strings.Contains(reply.Body.String(), "null") {
		t.Errorf("status %d: %s", reply.Code, reply.Body)
	}
}

func TestNodesAreFilteredAndPagedInNaturalOrder(t *testing.T) {
	p := New()
	sampleNodes(p, nodeOf("GPU1", "b", heartbeat.Running), nodeOf("CN100", "a", heartbeat.Draining),
		nodeOf("CN9", "a", heartbeat.Running), nodeOf("CN10", "a", heartbeat.Running))
	for parameters, want := range map[string]string{
		"":                   "4 [CN9 CN10 CN100 GPU1] map[draining:1 running:3]",
		"pool=b":             "1 [GPU1] map[running:1]",
		"filter=+cN10+":      "2 [CN10 CN100] map[draining:1 running:1]",
		"filter=9.example":   "1 [CN9] map[running:1]",
		"state=draining":     "1 [CN100] map[draining:1 running:3]",
		"offset=1&limit=2":   "4 [CN10 CN100] map[draining:1 running:3]",
		"offset=9":           "4 [] map[draining:1 running:3]",
		"limit=0":            "4 [] map[draining:1 running:3]",
		"pool=a&filter=gpu1": "0 [] map[]",
	} {
		history := ask(t, p, parameters)
		var names []string
		for _, node := range history.Nodes {
			names = append(names, node.Name)
		}
		expect(t, parameters, fmt.Sprint(history.Total, names, history.States), want)
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	for _, parameter := range []string{"window=60", "window=169h", "window=8d", "window=-1m", "state=busy", "offset=-1", "offset=x", "limit=501"} {
		name, _, _ := strings.Cut(parameter, "=")
		reply := fetch(t, New(), "/api/v1/history?"+parameter)
		if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), `{"code":"bad-request","error":"`+name) {
			t.Errorf("%s: status %d: %s", parameter, reply.Code, reply.Body)
		}
	}
}
