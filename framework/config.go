package framework

import (
	"crypto/tls"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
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

	// NonRootUser, if set, takes the place of root with a master that refuses root's frameworks.
	// It is only a fallback, since Mesos fixes the user for the framework's life.
	NonRootUser string

	// ID is the framework id of an earlier [Subscribed] event, or empty to register afresh.
	ID string

	// Roles are the roles to receive offers for. Empty means "*".
	Roles []string

	// Principal and Secret are the login for the scheduler and operator APIs.
	Principal, Secret string

	// TLS, if set, also makes https the scheme of masters given without one and
	// of leaders found in ZooKeeper.
	TLS *tls.Config

	// Insecure lets the logins of Mesos and ZooKeeper leave this machine in clear.
	Insecure insecure.Consent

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

// checkPlainText refuses at the start what [client.send] would refuse later. Masters
// that ZooKeeper names are taken to be as far away as it is.
func (c Config) checkPlainText(m masters) error {
	if z := m.zooKeeper; z != nil && z.Login != "" {
		if err := c.Insecure.CheckPlainText(insecure.ZooKeeper, z.Servers...); err != nil {
			return err
		}
	}
	if c.Secret == "" {
		return nil
	}
	var plain []string
	if m.zooKeeper != nil && m.zooKeeper.masterScheme == "http" {
		plain = m.zooKeeper.Servers
	}
	for _, master := range m.listed {
		if master.Scheme == "http" {
			plain = append(plain, master.Host)
		}
	}
	return c.Insecure.CheckPlainText(insecure.Mesos, plain...)
}

// Addresses returns the host:port of each master, or else of each ZooKeeper server.
// It is empty if Masters cannot be read.
func (c Config) Addresses() []string {
	found, _ := parseMasters(c.Masters, "http")
	if found.zooKeeper != nil {
		return found.zooKeeper.Servers
	}
	return convert(found.listed, func(master *url.URL) string { return master.Host })
}
