// Package insecure holds the one rule for secrets that others could read: they are
// refused, unless the operator has consented to that very use.
package insecure

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Flag is the setting that gives consent.
const Flag = "allow-insecure"

// Use is something that needs consent.
type Use string

// The first four are plain-text connections that leave the machine.
const (
	Mesos     Use = "mesos"
	Head      Use = "head"
	ZooKeeper Use = "zookeeper"
	Listen    Use = "listen"
	// OpenState is state in ZooKeeper with no login.
	OpenState Use = "open-state"
	// TaskSecrets are secrets in what Mesos shows of a task.
	TaskSecrets Use = "task-secrets"
)

// Uses names them all, for help and errors.
const Uses = "mesos, head, zookeeper, listen, open-state or task-secrets"

// hazard is what a use exposes, and the safe way.
type hazard struct{ risk, mend string }

var hazards = map[Use]hazard{
	Mesos:     {"the Mesos login would cross the network in clear", "turn TLS on there, and use https:// or give --mesos-ca"},
	Head:      {"the exchange with the head would cross the network in clear", "use https"},
	ZooKeeper: {"the ZooKeeper password would cross the network in clear", "reach ZooKeeper through a tunnel on loopback"},
	Listen:    {"the API's token would cross the network in clear", "give --listen-cert, or listen on 127.0.0.1"},
	OpenState: {"with no login, anyone who reaches ZooKeeper can change the state", "write zk://user:password@host/path, with a password of your choice, on every controller"},
	TaskSecrets: {
		"this looks like it holds a secret, and the lender's other users can read a task's URLs, arguments and variables",
		"put it in a file on the node that only the task's user can read, and pass the path, as in NAME_FILE=/etc/name",
	},
}

// ParseUse reads a use's name, in any case.
func ParseUse(text string) (Use, error) {
	use := Use(strings.ToLower(strings.TrimSpace(text)))
	if _, known := hazards[use]; !known {
		return "", fmt.Errorf("%q is not a choice: write %s", text, Uses)
	}
	return use, nil
}

// Consent lists what the operator accepts.
type Consent []Use

// Check refuses a use that has no consent, and gives both ways out.
func (c Consent) Check(use Use) error {
	if slices.Contains(c, use) {
		return nil
	}
	h := hazards[use]
	return fmt.Errorf("%s: %s; or accept that with --%s %s (allow_insecure in a file)", h.risk, h.mend, Flag, use)
}

// CheckPlainText is [Consent.Check] for connections without TLS, which need no
// consent while they stay on this machine. An address is host or host:port.
func (c Consent) CheckPlainText(use Use, addresses ...string) error {
	if slices.ContainsFunc(addresses, func(address string) bool { return !IsLoopback(address) }) {
		return c.Check(use)
	}
	return nil
}

// IsLoopback asks no resolver, whose answer could differ when the connection is made.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
