package framework

import (
	"crypto/tls"
	"errors"
	"strings"
	"time"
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

const defaultUser = "root"

func (c Config) checkLogin() error {
	switch {
	case c.Principal == "" && c.Secret != "":
		return errors.New("a Mesos secret is given without a principal: name the principal that it belongs to")
	case c.Secret != "" && strings.Contains(c.Principal, ":"):
		return errors.New("the Mesos principal has a colon, which basic authentication cannot carry: give the secret separately")
	}
	return nil
}
