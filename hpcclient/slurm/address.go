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

// Address is where slurmrestd listens.
type Address struct {
	// base is the URL to which /slurm/VERSION/ROUTE is appended.
	base string
	// Socket is the path of a Unix socket, or empty for TCP.
	Socket string
}

func (a Address) String() string {
	if a.Socket != "" {
		return "unix://" + a.Socket
	}
	return a.base
}

// versionedPath is the end of a URL that was copied from an example request.
var versionedPath = regexp.MustCompile(`/slurm/v0\.0\.\d+(/\w*)?$`)

// ParseAddress reads a [Config.URL].
func ParseAddress(text string, consent insecure.Consent) (Address, error) {
	const forms = "write it as unix:///run/slurmrestd/socket or https://host[:port][/prefix]"
	if strings.ContainsAny(text, "@?#") {
		// Not quoted, since it may hold a secret.
		return Address{}, errors.New("slurmrestd's URL holds a login, a query or a fragment: " + forms)
	}
	u, err := url.Parse(text)
	switch {
	case err == nil && u.Scheme == "unix" && u.Host == "" && path.IsAbs(u.Path):
		return Address{base: "http://localhost", Socket: path.Clean(u.Path)}, nil
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return Address{}, fmt.Errorf("%q is not slurmrestd's URL: %s", text, forms)
	case u.Scheme == "http":
		if err := consent.CheckPlainText(insecure.Head, u.Hostname()); err != nil {
			return Address{}, fmt.Errorf("%q is plain http, so %w", text, err)
		}
	}
	return Address{base: versionedPath.ReplaceAllString(strings.TrimRight(u.String(), "/"), "")}, nil
}
