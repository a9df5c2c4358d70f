package hpcpack

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func listedNames(t *testing.T, client *Client, hosts ...string) []string {
	t.Helper()
	nodes, err := client.Nodes(t.Context(), hosts)
	wantSuccess(t, err)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

func TestNodesReadsARecord(t *testing.T) {
	head := startHead(t, routes{
		exactCall: ok("\uFEFF" + `[{"Name":"Cn01","NodeState":"Online","NodeHealth":"OK","Groups":["ComputeNodes","Mesos"],"NodeTemplate":null,"Cores":8}]`),
		idleCall:  ok(`[{"NodeName":"cN01","TimeStamp":{"Ticks":1},"ServerName":0.5}]`),
	})
	nodes, err := clientFor(head).Nodes(t.Context(), []string{"cn01"})
	wantSuccess(t, err)
	wantEqual(t, nodes, []hpcclient.Node{{
		Name: "Cn01", Phase: hpcclient.Online, Health: hpcclient.Healthy, Activity: hpcclient.Idle, Groups: []string{"ComputeNodes", "Mesos"},
	}})
	wantEqual(t, head.take(), []received{{exactCall, `{"nodeNames":["CN01"]}`}, {idleCall, `["Cn01"]`}})
}

func TestNodesMatchesNames(t *testing.T) {
	head := startHead(t, routes{idleCall: allIdle, exactCall: list(
		record("NODE-A", "Online", "OK"), record("node-a", "Online", "OK"),
		record("HEAD01", "Online", "OK"), record("RENDER-FARM-NOD", "Online", "OK"),
	)})
	wantEqual(t, listedNames(t, clientFor(head), "node-a", "Node-A", "", "absent", "render-farm-node-17"), []string{"NODE-A", "node-a", "RENDER-FARM-NOD"})
	wantEqual(t, head.take(), []received{
		{exactCall, `{"nodeNames":["ABSENT","NODE-A","RENDER-FARM-NOD","RENDER-FARM-NODE-17"]}`},
		{idleCall, `["NODE-A","RENDER-FARM-NOD"]`},
	})
}

func TestNodesIsBatched(t *testing.T) {
	head := startHead(t, routes{exactCall: allOnline, idleCall: allIdle})
	names := manyNames(1001)
	wantEqual(t, listedNames(t, clientFor(head), names...), names)
	var sizes []int
	for _, request := range head.take() {
		sizes = append(sizes, len(namesIn([]byte(request.Body))))
	}
	slices.Sort(sizes)
	wantEqual(t, sizes, []int{1, 1, 500, 500, 500, 500})
}

func TestNodesNeverReturnsPartOfTheList(t *testing.T) {
	head := startHead(t, routes{exactCall: inTurn(allOnline, answer(500, "")), idleCall: allIdle})
	nodes, err := clientFor(head).Nodes(t.Context(), manyNames(501))
	wantError(t, err, exactCall, "HTTP 500")
	wantEqual(t, errors.Is(err, hpcclient.ErrActivityUnknown), false)
	wantEqual(t, nodes, nil)
}

func TestNodesFallsBackToTheWholeList(t *testing.T) {
	names := manyNames(501)
	whole := list(record("HEAD01", "Online", "OK"), record(names[500], "Rejected", "Unapproved"))
	first := startHead(t, routes{listAllCall: whole})
	second := startHead(t, routes{exactCall: answer(http.StatusMethodNotAllowed, "")})
	client := clientFor(first, second)
	now := time.Now()
	client.now = func() time.Time { return now }

	wantEqual(t, listedNames(t, client, names...), names[500:])
	wantEqual(t, first.takeCalls(), []string{exactCall, listAllCall})
	wantEqual(t, second.takeCalls(), []string{exactCall})

	now = now.Add(listAllPeriod - time.Second)
	wantEqual(t, listedNames(t, client, names...), names[500:])
	wantEqual(t, first.takeCalls(), []string{listAllCall})

	now = now.Add(time.Second)
	first.set(exactCall, list())
	wantEqual(t, listedNames(t, client, "cn01"), nil)
	wantEqual(t, first.takeCalls(), []string{exactCall})
}

func TestFallbackWithSeveralHeads(t *testing.T) {
	online := list(record("CN01", "Online", "OK"))

	t.Run("a dead head does not block it", func(t *testing.T) {
		head := startHead(t, routes{listAllCall: online, idleCall: allIdle})
		wantEqual(t, listedNames(t, clientFor(deadHead(t), head), "cn01"), []string{"CN01"})
	})
	t.Run("a standby's 404 does not cause it", func(t *testing.T) {
		standby, active := startHead(t, nil), startHead(t, routes{exactCall: answer(500, ""), listAllCall: online})
		_, err := clientFor(standby, active).Nodes(t.Context(), []string{"cn01"})
		wantError(t, err, "HTTP 404", "HTTP 500")
	})
	t.Run("it is not remembered from a failover", func(t *testing.T) {
		head := startHead(t, routes{exactCall: inTurn(answer(404, ""), online), idleCall: allIdle})
		client := clientFor(head)
		_, err := client.Nodes(t.Context(), []string{"cn01"})
		wantError(t, err, "HTTP 404")
		wantEqual(t, listedNames(t, client, "cn01"), []string{"CN01"})
	})
}

func TestStatesAndHealth(t *testing.T) {
	const idle, busy, healthy, failed = hpcclient.Idle, hpcclient.Busy, hpcclient.Healthy, hpcclient.Failed
	for _, test := range []struct {
		state, health string
		phase         hpcclient.Phase
		wantHealth    hpcclient.Health
		asked         bool
		ifLeftOut     hpcclient.Activity
	}{
		{"Unknown", "Unapproved", hpcclient.Unapproved, "", true, idle},
		{"Provisioning", "Transitional", hpcclient.Preparing, "", true, idle},
		{"Removing", "OK", hpcclient.Removing, healthy, true, idle},
		{"Offline", "OK", hpcclient.Offline, healthy, true, idle},
		{"Offline", "Error", hpcclient.Offline, failed, true, ""},
		{"Starting", "Transitional", hpcclient.Starting, "", true, busy},
		{"ONLINE", "ok", hpcclient.Online, healthy, true, busy},
		{"Online", "Warning", hpcclient.Online, healthy, true, busy},
		{"Online", "Error", hpcclient.Online, failed, true, ""},
		{"Online", "Novel", hpcclient.Online, "", true, busy},
		{"Draining", "Transitional", hpcclient.Draining, "", true, busy},
		{"draining", "ERROR", hpcclient.Draining, failed, true, ""},
		{"Rejected", "Unapproved", hpcclient.Rejected, "", false, ""},
		{"NotDeployed", "", hpcclient.Rejected, "", false, ""},
		{"Stopping", "OK", hpcclient.Rejected, healthy, false, ""},
		{"Novel", "OK", hpcclient.Rejected, healthy, false, ""},
	} {
		t.Run(test.state+" "+test.health, func(t *testing.T) {
			head := startHead(t, routes{exactCall: list(record("CN01", test.state, test.health)), idleCall: inTurn(list(), allIdle)})
			client := clientFor(head)
			want := []hpcclient.Node{{Name: "CN01", Phase: test.phase, Health: test.wantHealth, Activity: test.ifLeftOut}}
			want[0].Presumed = test.ifLeftOut == idle
			wantEqual(t, must(client.Nodes(t.Context(), []string{"cn01"})), want)
			wantEqual(t, len(head.take()) == 2, test.asked)
			if test.asked {
				want[0].Activity, want[0].Presumed = idle, false
				wantEqual(t, must(client.Nodes(t.Context(), []string{"cn01"})), want)
			}
		})
	}
}
