package framework

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	defaultMasterPort    = "5050"
	defaultZooKeeperPort = "2181"
	zooKeeperScheme      = "zk://"

	operatorPath  = "/api/v1"
	schedulerPath = operatorPath + "/scheduler"
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// masters is where to look for the leader: a fixed list, or else ZooKeeper.
type masters struct {
	listed    []*url.URL
	zooKeeper *zooKeeper
}

// parseMasters reads Config.Masters. scheme is for addresses that have none.
func parseMasters(addresses []string, scheme string) (masters, error) {
	if len(addresses) == 0 {
		return masters{}, errors.New("no Mesos master is given: name at least one, as host, host:port, a URL or zk://host:port/path")
	}
	// First, so that no piece of a zk:// address that was split at a comma is quoted below.
	for _, address := range addresses {
		address = strings.TrimSpace(address)
		if len(address) < len(zooKeeperScheme) || !strings.EqualFold(address[:len(zooKeeperScheme)], zooKeeperScheme) {
			continue
		}
		if len(addresses) > 1 {
			return masters{}, errors.New("a zk:// address cannot be combined with other masters: give it alone, with commas between its servers")
		}
		ensemble, err := parseZooKeeper(address[len(zooKeeperScheme):], scheme)
		if err != nil {
			return masters{}, fmt.Errorf("the zk:// address of the Mesos masters %w: write it as zk://[user:password@]host:port,host:port/path", err)
		}
		return masters{zooKeeper: ensemble}, nil
	}

	var found masters
	for _, address := range addresses {
		if strings.Contains(address, "@") {
			return masters{}, errors.New("a Mesos master's address holds a login: leave it out, and give the principal and secret separately")
		}
		master, err := parseMaster(strings.TrimSpace(address), scheme)
		if err != nil {
			return masters{}, fmt.Errorf("the Mesos master %q %w: write it as host, host:port or http(s)://host:port", address, err)
		}
		found.listed = append(found.listed, master)
	}
	return found, nil
}

// parseMaster returns the URL that the API's paths are added to.
func parseMaster(address, scheme string) (*url.URL, error) {
	if given, rest, ok := strings.Cut(address, "://"); ok {
		scheme, address = strings.ToLower(given), rest
	}
	if scheme != "http" && scheme != "https" {
		return nil, fmt.Errorf("has the unknown scheme %q", scheme)
	}
	address, _, _ = strings.Cut(address, "#") // As copied from the master's web page.
	if strings.Contains(address, "?") {
		return nil, errors.New("has a query")
	}
	authority, prefix, _ := strings.Cut(address, "/")
	host, err := parseHostPort(authority, defaultMasterPort)
	if err != nil {
		return nil, err
	}
	if prefix, err = url.PathUnescape(prefix); err != nil {
		return nil, errors.New("has a bad % escape in its path")
	}
	prefix = strings.TrimSuffix(path.Clean("/"+prefix), "/")
	return &url.URL{Scheme: scheme, Host: host, Path: strings.TrimSuffix(prefix, schedulerPath)}, nil
}

// parseZooKeeper reads what follows "zk://". Its errors quote none of it, since
// a mistyped address can have the password anywhere.
func parseZooKeeper(address, masterScheme string) (*zooKeeper, error) {
	ensemble := &zooKeeper{masterScheme: masterScheme}
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		ensemble.login, address = address[:at], address[at+1:]
		if !strings.Contains(ensemble.login, ":") {
			return nil, errors.New("has a login without a password")
		}
	}
	servers, node, _ := strings.Cut(address, "/")
	for i, server := range strings.Split(servers, ",") {
		host, err := parseHostPort(strings.TrimSpace(server), defaultZooKeeperPort)
		if err != nil {
			return nil, fmt.Errorf("%w in server %d", err, i+1)
		}
		ensemble.servers = append(ensemble.servers, host)
	}
	ensemble.path = path.Clean("/" + node)
	if ensemble.path == "/" {
		return nil, errors.New("has no path, such as /mesos")
	}
	if strings.ContainsFunc(ensemble.path, unicode.IsControl) {
		return nil, errors.New("has a control character in its path")
	}
	return ensemble, nil
}

// parseHostPort returns host:port. An IPv6 address needs brackets only before a port.
func parseHostPort(authority, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(authority)
	if err != nil {
		host, port = authority, defaultPort
		if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
			host = host[1 : len(host)-1]
		}
	}
	switch {
	case host == "":
		return "", errors.New("has no host")
	case strings.Contains(host, ","):
		return "", errors.New("has several hosts where one is expected")
	case !validHost(host):
		return "", errors.New("has a host that is neither a name nor an IP address")
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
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

// endpoint returns the URL of one of a master's APIs.
func endpoint(master *url.URL, apiPath string) *url.URL {
	return &url.URL{Scheme: master.Scheme, Host: master.Host, Path: master.Path + apiPath}
}
