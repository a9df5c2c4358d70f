// Package zkaddr reads zk:// addresses, and connects to the servers that they name.
package zkaddr

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Form is how an address is written, for messages.
const Form = "zk://[user:password@]host:port,host:port/path"

const (
	scheme      = "zk://"
	defaultPort = "2181"
)

var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

// Address is a path in a ZooKeeper ensemble.
type Address struct {
	Servers []string // each host:port
	Path    string   // clean, and "/" if none was given
	Login   string   // user:password, or empty
}

// String leaves out the login.
func (a Address) String() string { return scheme + strings.Join(a.Servers, ",") + a.Path }

// HasScheme reports whether text is meant as a zk:// address.
func HasScheme(text string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), scheme)
}

// Parse leaves the rules for the path to its caller. Its errors follow the name of the
// address, and quote none of it, since a mistyped one can have the password anywhere.
func Parse(text string) (Address, error) {
	if !HasScheme(text) {
		return Address{}, errors.New("does not begin with " + scheme)
	}
	var a Address
	_, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		a.Login, rest = rest[:at], rest[at+1:]
		if !strings.Contains(a.Login, ":") {
			return Address{}, errors.New("has a login without a password")
		}
	}
	servers, node, _ := strings.Cut(rest, "/")
	for i, server := range strings.Split(servers, ",") {
		server, err := HostPort(strings.TrimSpace(server), defaultPort)
		if err != nil {
			return Address{}, fmt.Errorf("%w in server %d", err, i+1)
		}
		a.Servers = append(a.Servers, server)
	}
	a.Path = path.Clean("/" + node)
	return a, nil
}

// HostPort checks a server's address, and returns it as host:port. An IPv6
// address needs brackets only before a port. Its errors are as those of [Parse].
func HostPort(authority, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(authority)
	if err != nil {
		if host, port, err = net.SplitHostPort(authority + ":" + defaultPort); err != nil {
			host, port = authority, defaultPort
		}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	switch {
	case host == "":
		return "", errors.New("has no host")
	case strings.Contains(host, ","):
		return "", errors.New("has several hosts where one is expected")
	case !validHost(host):
		return "", errors.New("has a host that is neither a name nor an IP address")
	case err != nil || number == 0:
		return "", errors.New("has a port that is not a number from 1 to 65535")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func validHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Zone() == "" || hostName.MatchString(ip.Zone())
	}
	return hostName.MatchString(host)
}
