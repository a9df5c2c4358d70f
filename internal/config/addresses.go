package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/store"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

const listenOff = "off"

var (
	headNames = textKind("names", parseHeadNames)
	headURL   = kind[string]{label: "url", parse: parseWord, show: hideInURL}
	stateURL  = kind[string]{label: "url", parse: parseStateURL, show: hideLogin}
	role      = textKind("name", parseRole)
	listen    = kind[string]{label: "address", parse: parseListen, show: func(address string) string { return cmp.Or(address, listenOff) }}

	hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)
)

// parseHeadNames returns host names with commas between them.
func parseHeadNames(text string) (string, error) {
	names := atCommas(cleanPath(text))
	if len(names) == 0 {
		return "", errors.New("no head node is named: write its host name, or several with commas between them")
	}
	for _, name := range names {
		switch {
		case strings.ContainsAny(name, ":/@"):
			return "", errors.New("a URL or a port is not a host name: write the bare names that nodes use, and give the URL as --head-url (head_url in a file)")
		case !hostName.MatchString(name):
			return "", fmt.Errorf("%q is not a host name: use letters, digits, dots and hyphens, with commas between several heads", name)
		}
	}
	return strings.Join(names, ","), nil
}

// SplitMasters leaves a zk:// address whole, since the commas in it are its own.
func SplitMasters(text string) []string {
	if strings.Contains(strings.ToLower(text), "zk://") {
		return []string{text}
	}
	return atCommas(text)
}

func parseStateURL(text string) (string, error) {
	address := plain.Visible(text)
	if !strings.HasPrefix(strings.ToLower(address), "zk://") {
		return "", errors.New("it is not a ZooKeeper address: write zk://host:port,host:port/path, or use --state-dir (state_dir in a file) for a folder")
	}
	return address, store.CheckZooKeeperURL(address)
}

func parseRole(text string) (string, error) {
	name := plain.Visible(text)
	_, err := framework.New(framework.Config{Masters: []string{"localhost"}, Roles: []string{name}})
	return name, err
}

func parseListen(text string) (string, error) {
	address := plain.Visible(text)
	if address == "" || strings.EqualFold(address, listenOff) {
		return "", nil
	}
	const mend = `write host:port, such as 127.0.0.1:8350, or "off"`
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("%q is not an address to listen on: %s", address, mend)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q has no port from 0 to 65535: %s", address, mend)
	}
	if _, err := netip.ParseAddr(host); err != nil && host != "" && !hostName.MatchString(host) {
		return "", fmt.Errorf("%q is neither a host name nor an IP address: %s", host, mend)
	}
	return address, nil
}
