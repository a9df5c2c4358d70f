// Package ownership finds what stands between a controller and the machines of
// its earlier runs, and words the ways out. It changes nothing.
package ownership

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// HoldsMachines reports whether the state has a task that may still run.
func HoldsMachines(state grow.State) bool {
	return slices.ContainsFunc(state.Nodes, func(r heartbeat.Record) bool { return !r.TaskEnded })
}

// IsEstablished reports whether a master is known to have accepted the state's
// framework. An id alone does not show that, since it is saved first.
func IsEstablished(state grow.State) bool {
	return state.LenderID != "" && (state.Principal != nil || HoldsMachines(state))
}

// ChooseID lets --framework-id stand in for a lost state, but never abandon saved nodes.
func ChooseID(state grow.State, given string) string {
	if given == "" || state.LenderID != "" && HoldsMachines(state) {
		return state.LenderID
	}
	return given
}

// IsListed reports whether one of the frameworks has the id.
func IsListed(listed []framework.Framework, id string) bool {
	return slices.ContainsFunc(listed, func(f framework.Framework) bool { return f.ID == id })
}

// Abandoned returns the frameworks that have tasks which nothing watches.
func Abandoned(listed []framework.Framework) []framework.Framework {
	return slices.DeleteFunc(slices.Clone(listed), func(f framework.Framework) bool { return f.Connected || !f.HasTasks })
}

// Frameworks returns an error unless the list is whole, and then as much as is known.
func Frameworks(ctx context.Context, mesos *framework.Scheduler) ([]framework.Framework, error) {
	// Agents first, so that one that returns in between is in one of the two answers.
	awaited, err := mesos.AwaitedAgents(ctx)
	if err != nil && !errors.Is(err, framework.ErrWithheld) {
		return nil, err
	}
	listed, err := mesos.Frameworks(ctx)
	if err == nil && len(awaited) > 0 {
		err = fmt.Errorf("the master has restarted, and does not know yet what runs on %s; it waits for its --agent_reregister_timeout at most", some(awaited))
	}
	return listed, err
}

// CheckName returns nil if to subscribe under the name and id would not register
// a framework beside a namesake. Otherwise it returns a [NamesakeError], or why it cannot tell.
func CheckName(ctx context.Context, mesos *framework.Scheduler, name, id string) error {
	listed, err := Frameworks(ctx, mesos)
	if IsListed(listed, id) {
		return nil
	}
	if namesakes := Namesakes(listed, name, id); namesakes != nil {
		return namesakes
	}
	return err
}

// Namesakes returns a [NamesakeError] if a framework has the name and another id.
func Namesakes(listed []framework.Framework, name, id string) error {
	var namesakes NamesakeError
	for _, f := range listed {
		if strings.EqualFold(f.Name, name) && f.ID != id {
			namesakes = append(namesakes, f)
		}
	}
	if namesakes == nil {
		return nil
	}
	return namesakes
}

// NamesakeError is the frameworks that have our name, and that our state does not account for.
type NamesakeError []framework.Framework

func (e NamesakeError) Error() string {
	described := make([]string, len(e))
	for i, f := range e {
		condition := "no task in sight"
		if f.Connected {
			condition = "its controller is running"
		} else if f.HasTasks {
			condition = "it holds machines"
		}
		described[i] = fmt.Sprintf("%q (%s)", f.ID, condition)
	}
	// The ways out name the one that matters most.
	id := append(Abandoned(e), e...)[0].ID
	return fmt.Sprintf("Mesos has another framework named %q, which this state does not know: %s. "+
		"To carry on with it, use the --state-dir or --state that it ran with; when moving to ZooKeeper, start the controller with the state file first. "+
		"If its state is lost, give an empty --state-dir and --framework-id %s: run then adopts its nodes, and teardown returns them when their jobs end. "+
		"If both are meant, give this one another --framework-name",
		e[0].Name, strings.Join(described, ", "), id)
}

// some keeps a message short.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
