package framework

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAgentsFindsTheLeaderWithoutRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := &scriptedMaster{script: always(callGetAgents, reply(http.StatusOK, recording(t, "agents")[0].Reply))}
		r := inMemory(t, Config{Masters: []string{"dead", "hung", "standby"}}, cluster{
			"hung:5050":    {script: always(callGetAgents, hang)},
			"standby:5050": {script: always(callGetAgents, redirect("//leader:5050/master/api/v1"))},
			"leader:5050":  leader,
		})
		agents, err := r.Agents(t.Context())
		wantEqual(t, err, nil)

		const run = "1c895064-51a0-4ea6-ae3f-8c35acb6840a"
		whole := Resources{CPUs: 4, MemoryMB: 8192}
		attributes := []Attribute{{"os", "windows_server"}, {"cores", "4"}, {"node_group", "Ng1"}}
		wantEqual(t, agents, []Agent{
			{ID: run + "-S1", Host: "cn02.example.test", URL: "http://127.0.0.131:5101", Active: true, Attributes: attributes, Total: whole},
			{ID: run + "-S0", Host: "cn01.example.test", URL: "http://127.0.0.131:5100", Active: true, Attributes: attributes, Total: whole, Allocated: whole, Reserved: map[string]Resources{"hpc": {CPUs: 3}}},
		})
		wantJSON(t, leader.seen("")[0].body, `{"type":"GET_AGENTS"}`)
	})
}

func TestAgentsAsksTheWorkingMasterFirstAndNamesEveryFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed := &scriptedMaster{script: always(callGetAgents, reply(http.StatusUnauthorized, ""))}
		r := inMemory(t, Config{Masters: []string{"m1", "m2"}}, cluster{"m2:5050": closed}).start()
		expect[Disconnected](r)
		expect[Subscribed](r)
		_, err := r.Agents(t.Context())
		wantError(t, err, "agents: master http://m2:5050: login refused")
		wantError(t, err, "; master http://m1:5050: no answer")
		r.expectCalm()
	})
}

func TestOnlyAWholeListOfAgentsCounts(t *testing.T) {
	whole := recording(t, "agents")[0].Reply
	broken := []string{"<html>", "{}", "[]", `{"get_agents":[]}`, `{"get_agents":{"agents":[7]}}`}
	for length := range len(whole) {
		broken = append(broken, whole[:length])
	}
	for _, reply := range broken {
		if agents, err := agentList.decode(strings.NewReader(reply), maxListReply); err == nil {
			t.Fatalf("%q gave %d agents", reply, len(agents))
		}
	}
	_, err := agentList.decode(strings.NewReader(whole), int64(len(whole)-1))
	wantError(t, err, "over the limit")
}

func TestARoleIsOfferedItsOwnReservationsAndItsAncestors(t *testing.T) {
	agents, err := agentList.decode(strings.NewReader(`{"get_agents":{"agents":[{"total_resources":[
		{"name":"cpus","scalar":{"value":1}},
		{"name":"cpus","scalar":{"value":2},"reservations":[{"role":"hpc"}]},
		{"name":"cpus","scalar":{"value":4},"reservations":[{"role":"hpc"},{"role":"hpc/mpi"}]}]}]}}`), maxListReply)
	wantEqual(t, err, nil)
	for role, cpus := range map[string]float64{"*": 1, "hpc2": 1, "hpc": 3, "hpc/gpu": 3, "hpc/mpi": 7} {
		wantEqual(t, agents[0].OpenTo(role), Resources{CPUs: cpus})
	}
}

func TestAgentsThatTakeNoWork(t *testing.T) {
	for reply, want := range map[string][]Agent{
		`{"type":"GET_AGENTS","get_agents":{}}`:                                           nil,
		`{"get_agents":{"recovered_agents":[{"hostname":"away"}]}}`:                       nil,
		`{"get_agents":{"agents":[{"active":true,"deactivated":true},{"active":false}]}}`: {{}, {}},
	} {
		agents, err := agentList.decode(strings.NewReader(reply), maxListReply)
		wantEqual(t, err, nil)
		wantEqual(t, agents, want)
	}
}

func TestAMasterThatIsAwayDelaysOnlyTheFirstList(t *testing.T) {
	wantPromptList := func(t *testing.T, r *rig) {
		t.Helper()
		began := time.Now()
		_, err := r.Agents(t.Context())
		wantEqual(t, err, nil)
		wantEqual(t, time.Since(began), 0)
	}
	newCluster := func(t *testing.T) *rig {
		t.Helper()
		frozen := &scriptedMaster{script: func(w http.ResponseWriter, call received) bool { hang(w, call); return true }}
		return inMemory(t, Config{Masters: []string{"m1", "m2"}}, cluster{"m1:5050": frozen, "m2:5050": {}})
	}
	t.Run("after a teardown", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newCluster(t).start()
			wantEqual(t, r.Teardown(t.Context()), nil)
			wantEqual(t, <-r.result, nil)
			wantPromptList(t, r)
		})
	})
	t.Run("after another list", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newCluster(t)
			_, err := r.Agents(t.Context())
			wantEqual(t, err, nil)
			wantPromptList(t, r)
		})
	})
}
