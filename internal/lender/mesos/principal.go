package mesos

import (
	"fmt"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// principalError is a framework that is asked for under another principal than it registered with.
type principalError struct {
	frameworkID, given string
	// registered is nil if it is not known.
	registered *string
}

// newPrincipalError takes the registered principal from the master's list, or else from the state.
func newPrincipalError(frameworkID, given string, saved lender.Identity, listed []framework.Framework) principalError {
	e := principalError{frameworkID: frameworkID, given: given}
	if saved.Accepted && saved.ID == frameworkID {
		e.registered = &saved.Principal
	}
	for _, f := range listed {
		if f.ID == frameworkID {
			e.registered = &f.Principal
		}
	}
	return e
}

func (e principalError) Error() string {
	registered := "another principal, or none"
	back := `with the login that it had, which the master's log gives after "had a principal"`
	switch {
	case e.registered == nil:
	case *e.registered == "":
		registered, back = describePrincipal(""), "without --mesos-principal and its secret"
	default:
		registered, back = describePrincipal(*e.registered), fmt.Sprintf("with --mesos-principal %q and its secret", *e.registered)
	}
	return fmt.Sprintf("the framework %[1]s registered with %[2]s, and Mesos does not let that change to %[3]s. Its nodes and jobs keep running. "+
		"To carry on, start %[4]s. To change the login, first run 'hpcpool teardown' that way, which waits for jobs. "+
		"If the master no longer allows the old login, drain the borrowed nodes on the head, wait for their jobs to end, "+
		"POST frameworkId=%[1]s to the master's /teardown, and start again",
		e.frameworkID, registered, describePrincipal(e.given), back)
}

func describePrincipal(principal string) string {
	if principal == "" {
		return "no principal"
	}
	return fmt.Sprintf("the principal %q", principal)
}
