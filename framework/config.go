package framework

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Config says where the masters are and who the framework is.
type Config struct {
	// Masters holds hosts, host:port pairs or http(s) URLs. The port defaults to
	// 5050, and a URL's path is kept as a prefix, for proxies. Alternatively it
	// holds one zk://[user:password@]host:port,host:port/path address.
	Masters []string

	// Name and WebUIURL are shown by the master. User is the account that tasks
	// run as by default; empty means root.
	Name, User, WebUIURL string

	// ID is the framework id of an earlier [Subscribed] event, or empty to register afresh.
	ID string

	// Roles are the roles to receive offers for. Empty means "*".
	Roles []string

	// Principal and Secret are the login for the scheduler and operator APIs.
	Principal, Secret string

	// TLS, if set, also makes https the scheme of masters given without one and
	// of leaders found in ZooKeeper.
	TLS *tls.Config

	// FailoverTimeout is how long the master keeps the tasks of a disconnected
	// framework. With zero, any break in the subscription kills them.
	FailoverTimeout time.Duration

	// Checkpoint lets tasks outlive a restart of their agent.
	Checkpoint bool
}

const (
	defaultUser = "root"
	defaultRole = "*"
)

func (c Config) checkLogin() error {
	switch {
	case c.Principal == "" && c.Secret != "":
		return errors.New("a Mesos secret is given without a principal: name the principal that it belongs to")
	case c.Secret != "" && strings.Contains(c.Principal, ":"):
		return errors.New("the Mesos principal has a colon, which basic authentication cannot carry: give the secret separately")
	}
	return nil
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
