package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

const defaultRole = "*"

var errRolesChanged = errors.New("subscribing again with new roles")

// proposal is a set of roles on trial. Only a master knows which it allows.
type proposal struct {
	roles   []string
	verdict error
}

// SetRoles changes the framework's roles, by subscribing again under the same id
// with the usual [Disconnected] and [Subscribed] events. If that adds a role, it
// waits for a master to accept it, so give ctx a deadline. With an error, the
// old roles stay.
func (s *Scheduler) SetRoles(ctx context.Context, roles []string) error {
	roles, err := canonicalRoles(roles)
	if err != nil {
		return err
	}
	s.settingRoles.Lock()
	defer s.settingRoles.Unlock()

	trial := &proposal{roles: roles}
	s.update(func() {
		if s.current != nil && !slices.Equal(roles, s.roles) {
			s.current.end(errRolesChanged)
		}
		if slices.ContainsFunc(roles, func(role string) bool { return !slices.Contains(s.roles, role) }) {
			s.proposal = trial
		} else {
			s.roles = roles
		}
	})
	s.await(ctx, func() bool { return s.proposal != trial || s.whyNoSubscriptionComes(ctx) != nil })
	s.update(func() {
		if s.proposal == trial {
			s.proposal, trial.verdict = nil, cmp.Or(s.whyNoSubscriptionComes(ctx), errStopped)
		}
	})
	return trial.verdict
}

// rolesToAsk needs the lock, and returns the roles for the next SUBSCRIBE.
func (s *Scheduler) rolesToAsk() []string {
	if s.proposal != nil {
		return s.proposal.roles
	}
	return s.roles
}

// rolesAccepted needs the lock, and a subscription that has just begun with those roles.
func (s *Scheduler) rolesAccepted(roles []string) {
	if s.proposal != nil && slices.Equal(roles, s.proposal.roles) {
		s.roles, s.proposal = roles, nil
	}
	// SetRoles came, or gave up, while the master was answering.
	if s.proposal != nil || !slices.Equal(roles, s.roles) {
		s.current.end(errRolesChanged)
	}
}

// rolesFailed needs the lock. Only a refusal is a verdict: another master may yet answer.
func (s *Scheduler) rolesFailed(roles []string, err error) {
	if s.proposal != nil && slices.Equal(roles, s.proposal.roles) && errors.Is(err, errRefused) {
		s.proposal.verdict, s.proposal = err, nil
	}
}

// awaitOtherRoles rests between attempts, and reports whether a change of roles cut that short.
func (s *Scheduler) awaitOtherRoles(ctx context.Context, tried []string, rest time.Duration) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, rest)
	defer cancel()
	s.await(ctx, func() bool {
		changed = !slices.Equal(s.rolesToAsk(), tried)
		return changed
	})
	return changed
}

// canonicalRoles checks the names and returns them sorted, without the repeats
// that a master refuses.
func canonicalRoles(roles []string) ([]string, error) {
	if len(roles) == 0 {
		return []string{defaultRole}, nil
	}
	for _, role := range roles {
		if fault := roleFault(role); fault != "" {
			return nil, fmt.Errorf(`the Mesos role %q %s: use a name such as "hpc" or "science/hpc", or "*" for the default role`, role, fault)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(roles))), nil
}

// roleFault says which of the master's rules a role name breaks, if any.
func roleFault(role string) string {
	switch {
	case role == defaultRole:
		return ""
	case role == "":
		return "is empty"
	case strings.ContainsFunc(role, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return "has a space or an invisible character"
	}
	for part := range strings.SplitSeq(role, "/") {
		switch {
		case part == "":
			return "has a slash at its start or end, or two in a row"
		case part == "." || part == ".." || part == "*":
			return fmt.Sprintf("has the reserved part %q", part)
		case part[0] == '-':
			return "has a part that starts with a dash"
		}
	}
	return ""
}
