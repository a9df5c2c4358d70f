package slurm

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

// address is where slurmrestd listens.
type address struct {
	// base is the URL to which /slurm/VERSION/ROUTE is appended.
	base string
	// socket is the path of a Unix socket, or empty for TCP.
	socket string
}

func (a address) String() string {
	if a.socket != "" {
		return "unix://" + a.socket
	}
	return a.base
}

// versionedPath is the end of a URL that was copied from an example request.
var versionedPath = regexp.MustCompile(`/slurm/v0\.0\.\d+(/\w*)?$`)

func parseAddress(text string, consent insecure.Consent) (address, error) {
	const forms = "write it as unix:///run/slurmrestd/socket or https://host[:port][/prefix]"
	if strings.ContainsAny(text, "@?#") {
		// Not quoted, since it may hold a secret.
		return address{}, errors.New("slurmrestd's URL holds a login, a query or a fragment: " + forms)
	}
	u, err := url.Parse(text)
	switch {
	case err == nil && u.Scheme == "unix" && u.Host == "" && path.IsAbs(u.Path):
		return address{base: "http://localhost", socket: path.Clean(u.Path)}, nil
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return address{}, fmt.Errorf("%q is not slurmrestd's URL: %s", text, forms)
	case u.Scheme == "http":
		if err := consent.CheckPlainText(insecure.Head, u.Hostname()); err != nil {
			return address{}, fmt.Errorf("%q is plain http, so %w", text, err)
		}
	}
	return address{base: versionedPath.ReplaceAllString(strings.TrimRight(u.String(), "/"), "")}, nil
}

// SocketOf checks a [Config.URL], and returns the path of its Unix socket, or "" for TCP.
func SocketOf(text string, consent insecure.Consent) (string, error) {
	server, err := parseAddress(text, consent)
	return server.socket, err
}
