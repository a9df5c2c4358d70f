package doctor

import (
	"context"
	"errors"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lender/mesos/ownership"
	"github.com/hpcpool/hpcpool/internal/store"
)

// checkFramework finds out what a subscription under the saved id would, since
// that one would oust the live controller.
func (s site) checkFramework(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("mesos-framework", s.Mesos.Name)
	state, err := s.peekState(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Unchecked("whether run can carry on with the saved framework: %v", err).
			WithMend("mend the state's findings, and run this as the controller's account")}
	}
	mesos, err := framework.New(s.Mesos)
	var listed []framework.Framework
	if err == nil {
		listed, err = ownership.Frameworks(ctx, mesos)
	}
	const takeAWayOut = "take one of those ways out"

	id := ownership.ChooseID(state, s.Mesos.ID)
	change := ownership.PrincipalError{FrameworkID: id, Given: s.Mesos.Principal}
	if id == state.LenderID {
		change.Registered = state.Principal
	}
	change = change.Per(listed)
	exists := ownership.IsListed(listed, id) || id == state.LenderID && ownership.IsEstablished(state)
	namesakes := ownership.Namesakes(listed, s.Mesos.Name, id)
	abandoned := ownership.Namesakes(ownership.Abandoned(listed), s.Mesos.Name, id)
	switch {
	case change.Registered != nil && *change.Registered != change.Given:
		return []diagnosis.Finding{about.Fail("%v", change).WithMend(takeAWayOut)}
	case !exists && namesakes != nil:
		return []diagnosis.Finding{about.Fail("%v", namesakes).WithMend(takeAWayOut)}
	case abandoned != nil:
		return []diagnosis.Finding{about.Warn("%v", abandoned).WithMend(takeAWayOut)}
	case change.Registered != nil:
		return []diagnosis.Finding{about.OK("%s is registered under this login", id)}
	case exists:
		return []diagnosis.Finding{about.Unchecked("whether %s registered under this login, which neither the state nor the master says", id).
			WithMend("keep the login that it last ran with; under another, run exits and says what to do")}
	case err != nil:
		mend := "mend the master's findings above; run waits for it"
		if errors.Is(err, framework.ErrWithheld) {
			mend = "let the login use the operator API; without it, run asks the head for nodes that nobody owns"
		}
		return []diagnosis.Finding{about.Unchecked("whether Mesos has a framework of this name already: %v", err).WithMend("%s", mend)}
	}
	return []diagnosis.Finding{about.OK("Mesos lists no framework of this name, so run will register one")}
}

// peekState reads what run would start from: a state file moves to ZooKeeper if that has none.
func (s site) peekState(ctx context.Context) (grow.State, error) {
	local, err := onDisk(ctx, func() (grow.State, error) { return store.PeekFile(s.StateDir) })
	if err != nil || s.StateURL == "" {
		return local, err
	}
	shared, err := store.PeekZooKeeper(ctx, s.StateURL)
	if err == nil && shared.LenderID == "" {
		return local, nil
	}
	return shared, err
}
