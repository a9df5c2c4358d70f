package framework

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

const (
	defaultMasterPort = "5050"

	operatorPath  = "/api/v1"
	schedulerPath = operatorPath + "/scheduler"
)

// masters is where to look for the leader: a fixed list, or else ZooKeeper.
type masters struct {
	listed    []*url.URL
	zooKeeper *zooKeeper
}

func (m masters) useTLS() bool {
	if m.zooKeeper != nil {
		return m.zooKeeper.masterScheme == "https"
	}
	return slices.ContainsFunc(m.listed, func(master *url.URL) bool { return master.Scheme == "https" })
}

// parseMasters reads Config.Masters. scheme is for addresses that have none.
func parseMasters(addresses []string, scheme string) (masters, error) {
	if len(addresses) == 0 {
		return masters{}, errors.New("no Mesos master is given: name at least one, as host, host:port, a URL or zk://host:port/path")
	}
	// First, so that no piece of a zk:// address that was split at a comma is quoted below.
	for _, address := range addresses {
		if !zkaddr.HasScheme(address) {
			continue
		}
		if len(addresses) > 1 {
			return masters{}, errors.New("a zk:// address cannot be combined with other masters: give it alone, with commas between its servers")
		}
		ensemble, err := parseZooKeeper(address, scheme)
		if err != nil {
			return masters{}, fmt.Errorf("the zk:// address of the Mesos masters %w: write it as %s", err, zkaddr.Form)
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
	host, err := zkaddr.HostPort(authority, defaultMasterPort)
	if err != nil {
		return nil, err
	}
	if prefix, err = url.PathUnescape(prefix); err != nil {
		return nil, errors.New("has a bad % escape in its path")
	}
	prefix = strings.TrimSuffix(path.Clean("/"+prefix), "/")
	return &url.URL{Scheme: scheme, Host: host, Path: strings.TrimSuffix(prefix, schedulerPath)}, nil
}

func parseZooKeeper(text, masterScheme string) (*zooKeeper, error) {
	address, err := zkaddr.Parse(text)
	switch {
	case err != nil:
		return nil, err
	case address.Path == "/":
		return nil, errors.New("has no path, such as /mesos")
	case strings.ContainsFunc(address.Path, unicode.IsControl):
		return nil, errors.New("has a control character in its path")
	}
	return &zooKeeper{address, masterScheme}, nil
}

// endpoint returns the URL of one of a master's APIs.
func endpoint(master *url.URL, apiPath string) *url.URL {
	return &url.URL{Scheme: master.Scheme, Host: master.Host, Path: master.Path + apiPath}
}
