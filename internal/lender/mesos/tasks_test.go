package mesos

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryTaskStateHasItsMeaning(t *testing.T) {
	for _, test := range []struct {
		update framework.Update
		wanted grow.TaskStatus
	}{
		{framework.Update{State: framework.TaskStaging}, grow.TaskPending},
		{framework.Update{State: framework.TaskStarting}, grow.TaskPending},
		{framework.Update{State: framework.TaskRunning}, grow.TaskRunning},
		{framework.Update{State: framework.TaskKilling}, grow.TaskRunning},
		{framework.Update{State: framework.TaskFinished}, grow.TaskFailed},
		{framework.Update{State: framework.TaskFailed}, grow.TaskFailed},
		{framework.Update{State: framework.TaskError}, grow.TaskFailed},
		{framework.Update{State: framework.TaskKilled}, grow.TaskKilled},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_INVALID_OFFERS"}, grow.TaskLost},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_EXECUTOR_TERMINATED"}, grow.TaskFailed},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_GC_ERROR"}, grow.TaskFailed},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_RESOURCES_UNKNOWN"}, grow.TaskFailed},
		{framework.Update{State: framework.TaskGone, Reason: "REASON_CONTAINER_UPDATE_FAILED"}, grow.TaskFailed},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_AGENT_DRAINING"}, grow.TaskLost},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_AGENT_RESTARTED"}, grow.TaskLost},
		{framework.Update{State: framework.TaskDropped, Reason: "REASON_AGENT_DISCONNECTED"}, grow.TaskLost},
		{framework.Update{State: framework.TaskGone, Reason: "REASON_EXECUTOR_REREGISTRATION_TIMEOUT"}, grow.TaskLost},
		{framework.Update{State: framework.TaskGone, Reason: "REASON_RECONCILIATION"}, grow.TaskLost},
		{framework.Update{State: framework.TaskLost}, grow.TaskLost},
		{framework.Update{State: framework.TaskGone}, grow.TaskLost},
		{framework.Update{State: framework.TaskGoneByOperator}, grow.TaskLost},
		{framework.Update{State: framework.TaskUnknown}, grow.TaskUnknown},
		{framework.Update{State: framework.TaskUnreachable}, grow.TaskUnreachable},
		{framework.Update{State: "TASK_OF_A_LATER_RELEASE"}, grow.TaskUnreachable},
	} {
		want(t, string(test.update.State)+" "+test.update.Reason, statusOf(test.update), test.wanted)
	}
}

func TestAnOfferReachesTheCoreWhole(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	offer := framework.Offer{
		ID: "O1", AgentID: "S1", Host: "cn1.corp", Role: "hpc",
		Attributes: []framework.Attribute{{Name: "os", Value: "linux"}}, Maintenance: &framework.Window{Start: start, Duration: time.Hour},
	}
	offer.Resources.CPUs, offer.Resources.MemoryMB, offer.Resources.GPUs = 7.9, 4096, 2
	want(t, "offer", Describe(offer, 7.9), grow.Offer{
		ID: "O1", MachineID: "S1", Host: "cn1.corp", Role: "hpc", Cores: 8, Sockets: 1, MemoryMB: 4096, GPUs: 2,
		Attributes: []grow.Attribute{{Name: "os", Value: "linux"}}, Maintenance: &grow.Window{Start: start, Duration: time.Hour},
	})
}

// reconciler notes the tasks that each RECONCILE names.
type reconciler struct {
	Master
	calls [][]framework.TaskRef
}

func (r *reconciler) Reconcile(tasks []framework.TaskRef) { r.calls = append(r.calls, tasks) }

func TestASweepAsksByNameOnlyForTasksThatTheListLeavesOut(t *testing.T) {
	now, master := time.Unix(1_800_000_000, 0), new(reconciler)
	n := NewNegotiator("", master, func(grow.LenderEvent) {})
	n.Handle(framework.Subscribed{FrameworkID: "F"}, now)
	listed, missing := n.tasks.track(grow.Task{ID: "listed", MachineID: "S1"}), n.tasks.track(grow.Task{ID: "missing", MachineID: "S2"})

	now = now.Add(sweepInterval)
	next := n.Step(now)
	n.Handle(framework.Update{TaskID: listed.TaskID, AgentID: listed.AgentID, State: framework.TaskRunning}, now)
	n.Step(next)
	want(t, "the questions", master.calls, [][]framework.TaskRef{nil, {missing.TaskRef}})
	want(t, "the wait between them", next.Sub(now), firstReconcileRetry)
}
