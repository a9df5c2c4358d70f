package mesos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func isListed(listed []framework.Framework, id string) bool {
	return slices.ContainsFunc(listed, func(f framework.Framework) bool { return f.ID == id })
}

// abandoned returns the frameworks that have tasks which nothing watches.
func abandoned(listed []framework.Framework) []framework.Framework {
	return slices.DeleteFunc(slices.Clone(listed), func(f framework.Framework) bool { return f.Connected || !f.HasTasks })
}

// listFrameworks returns an error unless the list is whole, and then as much as is known.
func listFrameworks(ctx context.Context, mesos *framework.Scheduler) ([]framework.Framework, error) {
	// Agents first, so that one that returns in between is in one of the two answers.
	awaited, err := mesos.AwaitedAgents(ctx)
	if err != nil && !errors.Is(err, framework.ErrWithheld) {
		return nil, err
	}
	listed, err := mesos.Frameworks(ctx)
	if err == nil && len(awaited) > 0 {
		err = fmt.Errorf("the master has restarted, and does not know yet what runs on %s; it waits for its --agent_reregister_timeout at most", units.Some(awaited))
	}
	return listed, err
}

// checkName returns nil if to subscribe under the name and id would not register
// a framework beside a namesake. Otherwise it returns a [namesakeError], or why it cannot tell.
func checkName(ctx context.Context, mesos *framework.Scheduler, name, id string) error {
	listed, err := listFrameworks(ctx, mesos)
	if isListed(listed, id) {
		return nil
	}
	if others := namesakes(listed, name, id); others != nil {
		return others
	}
	return err
}

// namesakes returns a [namesakeError] if a framework has the name and another id.
func namesakes(listed []framework.Framework, name, id string) error {
	var others namesakeError
	for _, f := range listed {
		if strings.EqualFold(f.Name, name) && f.ID != id {
			others = append(others, f)
		}
	}
	if others == nil {
		return nil
	}
	return others
}

// namesakeError is the frameworks that have our name, and that our state does not account for.
type namesakeError []framework.Framework

func (e namesakeError) Error() string {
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
	id := append(abandoned(e), e...)[0].ID
	return fmt.Sprintf("Mesos has another framework named %q, which this state does not know: %s. "+
		"To carry on with it, use the --state-dir or --state that it ran with; when moving to ZooKeeper, start the controller with the state file first. "+
		"If its state is lost, give an empty --state-dir and --framework-id %s: run then adopts its nodes, and teardown returns them when their jobs end. "+
		"If both are meant, give this one another --framework-name",
		e[0].Name, strings.Join(described, ", "), id)
}
