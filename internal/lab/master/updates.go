package master

import (
	"bytes"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	firstRetry   = 10 * time.Second
	longestRetry = 10 * time.Minute
)

func masterStatus(ref taskRef, state TaskState, reason, message string) status {
	return status{
		TaskID: ref.TaskID, AgentID: ref.AgentID, State: state, Source: "SOURCE_MASTER", Reason: reason, Message: message,
		Timestamp: world.Double(time.Now().UnixMicro()) / 1e6,
	}
}

func (t *task) masterStatus(state TaskState, reason, message string) status {
	return masterStatus(taskRef{id{t.ID}, &id{t.agent.id}}, state, reason, message)
}

func (t *task) agentStatus(state TaskState, reason, message string) status {
	s := t.masterStatus(state, reason, message)
	uuid := world.NewUUID()
	s.Source, s.ExecutorID, s.UUID = "SOURCE_AGENT", &id{t.ID}, uuid[:]
	return s
}

func (t *task) executorStatus(state TaskState, message string) status {
	s := t.agentStatus(state, "", message)
	s.Source, s.Container = "SOURCE_EXECUTOR", t.container
	return s
}

// report changes a task's state on its agent and queues the update behind
// those that are not yet acknowledged. A task that has ended says no more.
func (m *Master) report(t *task, s status) {
	if !t.Live() {
		return
	}
	if s.State.Ended() {
		t.end(s.State)
	} else {
		t.State = s.State
	}
	t.unacknowledged = append(t.unacknowledged, s)
	if len(t.unacknowledged) == 1 {
		m.sendUpdate(t, firstRetry)
	}
}

func (m *Master) sendUpdate(t *task, retryAfter time.Duration) {
	t.retry.Stop()
	if len(t.unacknowledged) == 0 || t.agent.link != connected {
		return
	}
	t.reported = t.unacknowledged[0].State
	t.framework.update(t.unacknowledged[0])
	t.retry = m.world.After(retryAfter, func() { m.sendUpdate(t, min(2*retryAfter, longestRetry)) })
}

func (m *Master) acknowledge(f *framework, c *acknowledgeCall) {
	t := f.tasks[c.TaskID.Value]
	if t == nil || t.agent.link != connected || t.agent.id != c.AgentID.Value ||
		len(t.unacknowledged) == 0 || !bytes.Equal(t.unacknowledged[0].UUID, c.UUID) {
		return
	}
	if t.reported.Ended() {
		m.discard(t, t.State)
		return
	}
	t.unacknowledged = t.unacknowledged[1:]
	m.sendUpdate(t, firstRetry)
}

func (m *Master) reconcile(f *framework, c *reconcileCall) {
	for _, ref := range c.Tasks {
		m.reconcileOne(f, ref)
	}
	if len(c.Tasks) > 0 {
		return
	}
	for _, t := range f.tasksInOrder() {
		if t.agent.listed() {
			m.reconcileOne(f, taskRef{TaskID: id{t.ID}})
		}
	}
}

func (m *Master) reconcileOne(f *framework, ref taskRef) {
	const reason = "REASON_RECONCILIATION"
	t, a := f.tasks[ref.TaskID.Value], m.agentsByID[ref.AgentID.text()]
	var s status
	switch {
	case t != nil && t.agent.listed():
		s = t.masterStatus(t.reported, reason, "Reconciliation: Latest task state")
		s.Container = t.container
	case ref.AgentID == nil && slices.ContainsFunc(m.agents, (*agent).awaited), a != nil && a.awaited():
		return
	case a == nil:
		s = masterStatus(ref, f.lostOr(taskUnknown), reason, "Reconciliation: Task is unknown")
	case a.link == unreachable:
		s = masterStatus(ref, f.lostOr(taskUnreachable), reason, "Reconciliation: Task is unreachable")
		s.UnreachableTime = instant(a.linkSince)
	default:
		s = masterStatus(ref, f.lostOr(taskGone), reason, "Reconciliation: Task is unknown to the agent")
	}
	f.update(s)
}
