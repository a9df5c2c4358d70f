// Package hpcpack drives a Microsoft HPC Pack head node (2016 Update 2 or
// later) through its /HpcManager/api routes.
//
// Those routes have no published specification. The client is therefore strict
// about the fields it depends on, and ignores the rest: a reply that it cannot
// understand is an error, never "no demand" or "no nodes".
package hpcpack

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/security/trust"
)

// DefaultGroups are those that HPC Pack puts a new compute node in by itself.
var DefaultGroups = []string{"ComputeNodes", "LinuxNodes"}

// NameLength is where Windows cuts a host name to make a node's name.
const NameLength = 15

const (
	apiRoot = "/HpcManager/api"
	// batchSize is the most names that one request carries.
	batchSize = 500
)

// Config says where a cluster's head nodes are, and how to trust them.
type Config struct {
	// URLs are the heads, each as https://host[:port][/prefix]. /HpcManager/api/
	// is appended unless it is there.
	URLs []string

	// Insecure permits plain http beyond loopback.
	Insecure insecure.Consent

	// Terms need a pin or an authority. The name in the head's certificate is never checked.
	trust.Terms

	// MaxTLSVersion is TLS 1.2 if zero. TLS 1.3 works only with a head that
	// asks for the client certificate during the first handshake.
	MaxTLSVersion uint16

	// Timeout limits each request, and is 10 s if zero.
	Timeout time.Duration
}

// Client is an [hpcclient.Head] for HPC Pack. It tries the heads in turn, and
// stays with the one that answers.
type Client struct {
	heads *heads
	now   func() time.Time

	// listAllUntil is set while the heads are taken to lack the route for
	// reading chosen nodes.
	listAllUntil atomic.Pointer[time.Time]
	// answersForOffline is set once the head has called an Offline node idle.
	answersForOffline atomic.Bool
	// groupsLock is a channel so that waiting for it can be cancelled.
	groupsLock chan struct{}
}

var _ hpcclient.Head = (*Client)(nil)

// New checks the configuration, and contacts nothing.
func New(config Config) (*Client, error) {
	if len(config.URLs) == 0 {
		return nil, errors.New("no head node is named: give at least one URL, such as https://head01")
	}
	timeout, err := web.Timeout(config.Timeout)
	if err != nil {
		return nil, err
	}
	bases := make([]string, len(config.URLs))
	for i, text := range config.URLs {
		if bases[i], err = BaseURL(text, config.Insecure); err != nil {
			return nil, err
		}
	}
	secure, err := tlsConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		heads:      newHeads(bases, secure, timeout),
		now:        time.Now,
		groupsLock: make(chan struct{}, 1),
	}, nil
}

// BaseURL returns the URL to which routes are appended.
func BaseURL(text string, consent insecure.Consent) (string, error) {
	if strings.Contains(text, "@") {
		// Not quoted, since it may hold a password.
		return "", errors.New("a head node URL holds a user name: remove it, since the head takes only a client certificate")
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") || strings.ContainsAny(text, "?#"):
		return "", fmt.Errorf("%q is not a head node URL: write it as https://host[:port][/prefix]", text)
	case u.Scheme == "http":
		if err := consent.CheckPlainText(insecure.Head, u.Hostname()); err != nil {
			return "", fmt.Errorf("%q is plain http, so %w", text, err)
		}
	}
	base := strings.TrimRight(u.String(), "/")
	switch path := strings.ToLower(strings.TrimRight(u.Path, "/")); {
	case strings.HasSuffix(path, strings.ToLower(apiRoot)):
		return base + "/", nil
	case strings.HasSuffix(path, "/hpcmanager"):
		return base + "/api/", nil
	default:
		return base + apiRoot + "/", nil
	}
}
