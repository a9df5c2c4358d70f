package controller

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab"
)

// headOfOne lists one node in every group.
type headOfOne struct {
	hpcclient.Head
	node     hpcclient.Node
	nodesErr error
}

func (h headOfOne) Members(context.Context, string) ([]hpcclient.Node, error) {
	member := h.node
	member.Activity = ""
	return []hpcclient.Node{member}, nil
}

func (h headOfOne) Nodes(context.Context, []string) ([]hpcclient.Node, error) {
	return []hpcclient.Node{h.node}, h.nodesErr
}

func TestATeardownUnregistersOnlyOnceJobsAreRuledOut(t *testing.T) {
	givenUp := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", State: heartbeat.Closed}}}
	returned := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", State: heartbeat.Closed, TaskEnded: true}}}
	for name, test := range map[string]struct {
		node     hpcclient.Node
		nodesErr error
		held     []grow.NodeStatus
		ruledOut bool
	}{
		"alive":                   {node: hpcclient.Node{Health: hpcclient.Healthy, Activity: hpcclient.Idle}},
		"of unknown health":       {},
		"dead, with a job":        {node: hpcclient.Node{Health: hpcclient.Failed, Activity: hpcclient.Busy}},
		"dead, with no answer":    {node: hpcclient.Node{Health: hpcclient.Failed}, nodesErr: errors.New("down")},
		"dead":                    {node: hpcclient.Node{Health: hpcclient.Failed, Activity: hpcclient.Idle}, ruledOut: true},
		"given up, but back":      {node: hpcclient.Node{Health: hpcclient.Healthy}, held: givenUp},
		"with its task seen dead": {node: hpcclient.Node{Health: hpcclient.Healthy}, held: returned, ruledOut: true},
		"of another controller":   {node: hpcclient.Node{Health: hpcclient.Healthy, Groups: []string{"Render"}}, ruledOut: true},
	} {
		test.node.Name = "cn01"
		settings := &config.Settings{Head: headOfOne{node: test.node, nodesErr: test.nodesErr}}
		settings.Policy.Pools, settings.Policy.OwnerGroup = []grow.Pool{{Name: "default"}}, "Mesos"
		if err := ruleOutJobs(t.Context(), settings, test.held); (err == nil) != test.ruledOut {
			t.Errorf("a node %s gave %v", name, err)
		}
	}
}

type headWithoutGroups struct{ headOfOne }

func (headWithoutGroups) Members(context.Context, string) ([]hpcclient.Node, error) { return nil, nil }

func TestATeardownAsksAHeadWithoutGroupsAboutANodeThatWasGivenUp(t *testing.T) {
	busy := hpcclient.Node{Name: "cn01", Health: hpcclient.Healthy, Activity: hpcclient.Busy}
	settings := &config.Settings{Head: headWithoutGroups{headOfOne{node: busy}}}
	givenUp := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", Host: "cn01.corp", State: heartbeat.Closed}}}
	if err := ruleOutJobs(t.Context(), settings, givenUp); err == nil {
		t.Error("its job was ruled out")
	}
}

// losingATeardown is a proxy that fails the first TEARDOWN, once meanwhile has returned.
func (r *rig) losingATeardown(meanwhile func()) (masters []string) {
	var first sync.Once
	return r.proxy(func(w http.ResponseWriter, request *http.Request) (lost bool) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"TEARDOWN"`)) {
			first.Do(func() {
				meanwhile()
				w.WriteHeader(http.StatusServiceUnavailable)
				lost = true
			})
		}
		return lost
	})
}

// tearDownPastALostCall loses the first TEARDOWN of a controller with no state.
// Meanwhile a node that was dead and out of reach comes alive, and starts a job.
func tearDownPastALostCall(t *testing.T, agentReturns bool) (r *rig, job int, ended <-chan error) {
	t.Helper()
	r = newRig(t, "--min-nodes", "1")
	stop := r.start(r.openStore())
	seen := r.awaitNodes(1)
	host := seen.Tasks[0].Host
	r.lab.PartitionAgent(host, time.Millisecond)
	r.awaitEvent(grow.ReasonTaskUnreachable)
	must(t, stop())
	r.lab.StopServices(host)
	r.await("the node to die", func(now lab.Snapshot) bool { return len(now.ReadyNodes()) == 0 })

	sent, lose := make(chan struct{}), make(chan struct{})
	masters := r.losingATeardown(func() {
		close(sent)
		<-lose
	})
	defer close(lose)
	r = r.again(func(mesos *framework.Config) { mesos.Masters, mesos.ID = masters, seen.Frameworks[0].ID })
	r.options.Teardown = &Teardown{}
	outcome := make(chan error, 1)
	go func() { outcome <- r.Run(t.Context(), noStore{}) }()
	select {
	case <-sent:
	case err := <-outcome:
		t.Fatalf("the teardown ended early: %v", err)
	}

	r.lab.StartServices(host, 8)
	job = r.lab.Submit(lab.Job{Cores: 1})
	r.await("the job to start", func(now lab.Snapshot) bool { return now.Job(job).State == lab.JobRunning })
	if agentReturns {
		r.lab.HealAgent(host)
	}
	return r, job, outcome
}

func TestATeardownAsksTheHeadAgainAfterALostCall(t *testing.T) {
	r, _, ended := tearDownPastALostCall(t, false)
	wantWords(t, <-ended, "stays registered")
	want(t, "TEARDOWN calls", r.lab.MesosCalls("TEARDOWN"), 0)
}

func TestATeardownListsTheTasksAgainAfterALostCall(t *testing.T) {
	r, job, ended := tearDownPastALostCall(t, true)
	seen := r.await("a drain or the end", func(now lab.Snapshot) bool { return len(now.ReadyNodes()) == 0 || now.MesosCalls["TEARDOWN"] > 0 })
	want(t, "TEARDOWN calls under the job", seen.MesosCalls["TEARDOWN"], 0)
	r.lab.Finish(job)
	r.await("the task to end", func(now lab.Snapshot) bool { return len(now.LiveTasks()) == 0 })
	r.lab.StopServices(seen.Tasks[0].Host)
	must(t, <-ended)
}

func TestATeardownEndsThoughOnlyTheReplyWasLost(t *testing.T) {
	r := newRig(t)
	saved := r.openStore()
	must(t, r.start(saved)())
	masters := r.losingATeardown(r.lab.RemoveFramework)
	r = r.again(func(mesos *framework.Config) { mesos.Masters = masters })
	r.options.Teardown = &Teardown{}
	must(t, r.Run(t.Context(), saved))
	state, err := saved.Load(t.Context())
	must(t, err)
	want(t, "the state", state, grow.State{})
}
