package mesos

import (
	"context"
	"errors"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// exam is Mesos's part of doctor.
type exam struct {
	Config
	lender.Site
	// operator only asks for lists. It never runs, so its id goes nowhere.
	operator *framework.Scheduler
}

// Checks implements [lender.Config].
func (c Config) Checks(site lender.Site) diagnosis.Suite {
	operator, err := framework.New(c.Framework)
	if err != nil {
		return diagnosis.Suite{Reminders: []diagnosis.Finding{diagnosis.About("mesos-master", "").Fail("%v", err).WithMend("change that setting")}}
	}
	e := exam{c, site, operator}
	return diagnosis.Suite{Checks: []diagnosis.Check{e.checkMasters, e.checkFramework, e.checkAgents}, Reminders: []diagnosis.Finding{
		diagnosis.About("node-setup", "").Unchecked("whether the setup command, its paths and its URLs work on the machines").
			WithMend("run the command that 'hpcpool check-config' shows on one machine, as the Mesos agent's account"),
		diagnosis.About("reservations", "").Unchecked("whether a machine is reserved for another role, so that it is never offered whole").
			WithMend("run 'hpcpool run --dry-run' with a job queued, and look for not-whole"),
	}}
}

// checkFramework finds out what a subscription under the saved id would, since
// that one would oust the live controller.
func (e exam) checkFramework(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("mesos-framework", e.Framework.Name)
	state, err := e.PeekState(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Unchecked("whether run can carry on with the saved framework: %v", err).
			WithMend("mend the state's findings, and run this as the controller's account")}
	}
	listed, err := listFrameworks(ctx, e.operator)
	const takeAWayOut = "take one of those ways out"

	id := startingID(state, e.Framework.ID)
	change := newPrincipalError(id, e.Framework.Principal, lender.IdentityIn(state), listed)
	exists := isListed(listed, id) || id == state.LenderID && lender.IsEstablished(state)
	others, unwatched := namesakes(listed, e.Framework.Name, id), namesakes(abandoned(listed), e.Framework.Name, id)
	switch {
	case change.registered != nil && *change.registered != change.given:
		return []diagnosis.Finding{about.Fail("%v", change).WithMend(takeAWayOut)}
	case !exists && others != nil:
		return []diagnosis.Finding{about.Fail("%v", others).WithMend(takeAWayOut)}
	case unwatched != nil:
		return []diagnosis.Finding{about.Warn("%v", unwatched).WithMend(takeAWayOut)}
	case change.registered != nil:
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
