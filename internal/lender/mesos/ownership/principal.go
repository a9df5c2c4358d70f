package ownership

import (
	"fmt"

	"github.com/hpcpool/hpcpool/framework"
)

// PrincipalError is a framework that is asked for under another principal than it registered with.
type PrincipalError struct {
	FrameworkID, Given string
	// Registered is nil if it is not known.
	Registered *string
}

// Per takes the registered principal from the master's list, if the framework is in it.
func (e PrincipalError) Per(listed []framework.Framework) PrincipalError {
	for _, f := range listed {
		if f.ID == e.FrameworkID {
			e.Registered = &f.Principal
		}
	}
	return e
}

func (e PrincipalError) Error() string {
	registered := "another principal, or none"
	back := `with the login that it had, which the master's log gives after "had a principal"`
	switch {
	case e.Registered == nil:
	case *e.Registered == "":
		registered, back = describePrincipal(""), "without --mesos-principal and its secret"
	default:
		registered, back = describePrincipal(*e.Registered), fmt.Sprintf("with --mesos-principal %q and its secret", *e.Registered)
	}
	return fmt.Sprintf("the framework %[1]s registered with %[2]s, and Mesos does not let that change to %[3]s. Its nodes and jobs keep running. "+
		"To carry on, start %[4]s. To change the login, first run 'hpcpool teardown' that way, which waits for jobs. "+
		"If the master no longer allows the old login, drain the borrowed nodes on the head, wait for their jobs to end, "+
		"POST frameworkId=%[1]s to the master's /teardown, and start again",
		e.FrameworkID, registered, describePrincipal(e.Given), back)
}

func describePrincipal(principal string) string {
	if principal == "" {
		return "no principal"
	}
	return fmt.Sprintf("the principal %q", principal)
}
