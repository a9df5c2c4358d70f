package master

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

func (m *Master) accept(f *framework, c *acceptCall) {
	if m.acceptsToSpoil > 0 && len(c.tasks()) > 0 {
		m.acceptsToSpoil--
		for _, o := range m.offersOf(f, c.OfferIDs) {
			m.rescind(o)
		}
	}
	problem := m.offersProblem(f, c.OfferIDs)
	offers := m.offersOf(f, c.OfferIDs)
	var available bundle
	for _, o := range offers {
		m.release(o)
		available = available.plus(o.resources)
	}
	if problem != "" {
		for _, info := range c.tasks() {
			f.refuseTask(info, f.lostOr(taskDropped), "REASON_INVALID_OFFERS", "Task launched with invalid offers: "+problem)
		}
		return
	}
	a, role := offers[0].agent, offers[0].role
	for _, info := range c.tasks() {
		if problem := info.problem(f, offers[0], available); problem != "" {
			f.refuseTask(info, taskError, "REASON_TASK_INVALID", problem)
			continue
		}
		available = available.minus(info.resources())
		m.launch(f, a, role, info)
	}
	f.refuse(a, filter{role, available, c.Filters.until()})
}

func (c *acceptCall) tasks() []taskInfo {
	var tasks []taskInfo
	for _, operation := range c.Operations {
		if operation.Type == "LAUNCH" {
			tasks = append(tasks, operation.Launch.Tasks...)
		}
	}
	return tasks
}

// offersOf finds the framework's outstanding offers among ids, each once.
func (m *Master) offersOf(f *framework, ids []id) []*offer {
	var offers []*offer
	seen := map[*offer]bool{}
	for _, offerID := range ids {
		if o := m.offers[offerID.Value]; o != nil && o.framework == f && !seen[o] {
			seen[o] = true
			offers = append(offers, o)
		}
	}
	return offers
}

func (m *Master) offersProblem(f *framework, ids []id) string {
	if len(ids) == 0 {
		return "No offers specified"
	}
	first, seen := m.offers[ids[0].Value], map[id]bool{}
	for _, offerID := range ids {
		switch o := m.offers[offerID.Value]; {
		case seen[offerID]:
			return fmt.Sprintf("Duplicate offer %s in offer list", offerID.Value)
		case o == nil || o.framework != f:
			return fmt.Sprintf("Offer %s is no longer valid", offerID.Value)
		case o.role != first.role:
			return fmt.Sprintf("Aggregated offers must be allocated to the same role. Offer %s uses role %s but another is using role %s", o.id, o.role, first.role)
		case o.agent != first.agent:
			return fmt.Sprintf("Aggregated offers must belong to one single agent. Offer %s uses agent %s and agent %s", o.id, o.agent.id, first.agent.id)
		}
		seen[offerID] = true
	}
	return ""
}

func (f *framework) refuseTask(info taskInfo, state TaskState, reason, message string) {
	f.update(masterStatus(taskRef{info.TaskID, &info.AgentID}, state, reason, message))
}

// problem is the master's objection to a task, if it has one.
func (info taskInfo) problem(f *framework, o *offer, available bundle) string {
	switch taskID := info.TaskID.Value; {
	case taskID == "":
		return "ID must not be empty"
	case len(taskID) > 255:
		return "ID must not be greater than 255 characters"
	case taskID == "." || taskID == "..":
		return fmt.Sprintf("'%s' is disallowed", taskID)
	case strings.ContainsAny(taskID, `/\`) || strings.ContainsFunc(taskID, unicode.IsControl):
		return fmt.Sprintf("'%s' contains invalid characters", taskID)
	case f.tasks[taskID] != nil:
		return "Task has duplicate ID: " + taskID
	case info.AgentID.Value != o.agent.id:
		return fmt.Sprintf("Task uses invalid agent %s while agent %s is expected", info.AgentID.Value, o.agent.id)
	case info.KillPolicy.GracePeriod.Nanoseconds < 0:
		return "Task's 'kill_policy.grace_period' must be non-negative"
	case info.Command == nil:
		return "Task should have at least one (but not both) of CommandInfo or ExecutorInfo present"
	}
	return info.resourcesProblem(o.role, available)
}

func (info taskInfo) resourcesProblem(role string, available bundle) string {
	askedRole := role
	for _, w := range info.Resources {
		switch r := w.resource(); {
		case (w.Type == "SCALAR") != (w.Scalar != nil) || (w.Type == "RANGES") != (w.Ranges != nil):
			return fmt.Sprintf("Resource '%s' is invalid: its value does not match its type", w.Name)
		case r.milli < 0:
			return fmt.Sprintf("Resource '%s:%s' is invalid: Invalid scalar resource: value <= 0", r.name, strconv.FormatFloat(r.amount(), 'f', -1, 64))
		case r.name == "gpus" && r.milli%1000 != 0:
			return "Task uses invalid resources: Invalid 'gpus' resource: The 'gpus' resource must be an unsigned integer"
		case w.Allocation != nil && w.Allocation.Role != role:
			askedRole = w.Allocation.Role
		}
	}
	asked := info.resources()
	if len(asked) == 0 {
		return "Task uses no resources"
	}
	if askedRole != role || !available.contains(asked) {
		return fmt.Sprintf("Total resources %s required by task and its executor is more than available %s",
			asked.describe(askedRole), available.describe(role))
	}
	return ""
}

func (info taskInfo) resources() bundle {
	parts := make(bundle, len(info.Resources))
	for i, w := range info.Resources {
		parts[i] = w.resource()
	}
	return bundle{}.plus(parts)
}
