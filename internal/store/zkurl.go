package store

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

const (
	zooKeeperScheme = "zk://"
	zooKeeperPort   = "2181"
	longestPath     = 1024
)

var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

// ensemble is a parsed zk:// address.
type ensemble struct {
	servers []string
	root    string
	login   string // user:password, or empty
}

// String leaves out the login.
func (e ensemble) String() string { return zooKeeperScheme + strings.Join(e.servers, ",") + e.root }

// CheckZooKeeperURL reports what is wrong with a zk://[user:password@]host:port,host:port/path
// address. It contacts nothing.
func CheckZooKeeperURL(url string) error {
	_, err := parseEnsemble(url)
	return err
}

// CheckZooKeeperAccess reports an address that leaves the state, or its password, open to others.
func CheckZooKeeperAccess(url string, consent insecure.Consent) error {
	e, err := parseEnsemble(url)
	switch {
	case err != nil:
		return err
	case e.login == "":
		return consent.Check(insecure.OpenState)
	}
	return consent.CheckPlainText(insecure.ZooKeeper, e.servers...)
}

// parseEnsemble quotes none of url, since a mistyped one can have the password anywhere.
func parseEnsemble(url string) (e ensemble, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the address of the state %w: write it as zk://[user:password@]host:port,host:port/path", err)
		}
	}()
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	if !strings.EqualFold(scheme+"://", zooKeeperScheme) {
		return e, errors.New("does not begin with zk://")
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		e.login, rest = rest[:at], rest[at+1:]
		if !strings.Contains(e.login, ":") {
			return e, errors.New("has a login without a password")
		}
	}
	servers, root, _ := strings.Cut(rest, "/")
	for server := range strings.SplitSeq(servers, ",") {
		address, ok := serverAddress(strings.TrimSpace(server))
		if !ok {
			return e, fmt.Errorf("has a bad host or port in server %d", len(e.servers)+1)
		}
		e.servers = append(e.servers, address)
	}
	e.root = path.Clean("/" + root)
	switch {
	case e.root == "/":
		return e, errors.New("has no path, such as /hpcpool")
	case strings.HasPrefix(e.root+"/", "/zookeeper/"):
		return e, errors.New("has a path that ZooKeeper keeps for itself")
	case len(e.root) > longestPath:
		return e, fmt.Errorf("has a path of more than %d bytes", longestPath)
	case strings.ContainsFunc(e.root, illegalInPath):
		return e, errors.New("has a character in its path that ZooKeeper does not allow")
	}
	return e, nil
}

func serverAddress(server string) (address string, ok bool) {
	host, port, err := net.SplitHostPort(server)
	if err != nil {
		if host, port, err = net.SplitHostPort(server + ":" + zooKeeperPort); err != nil {
			host, port = server, zooKeeperPort // Perhaps IPv6 without brackets.
		}
	}
	ip, notIP := netip.ParseAddr(host)
	goodHost := hostName.MatchString(host) || notIP == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone()))
	number, err := strconv.ParseUint(port, 10, 16)
	return net.JoinHostPort(host, port), goodHost && err == nil && number > 0
}

func illegalInPath(r rune) bool {
	return unicode.IsControl(r) || r >= 0xD800 && r <= 0xF8FF || r >= 0xFFF0
}
