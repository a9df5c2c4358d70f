// Package slurm drives a Slurm cluster through slurmrestd, with dynamic nodes.
//
// It speaks API versions v0.0.38 to v0.0.44, and uses the newest that the server
// has. v0.0.38 cannot change nodes, so with it the client runs scontrol. A reply
// that it cannot understand is an error, never "no demand" or "no nodes".
package slurm

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const defaultTimeout = 10 * time.Second

// Config says where slurmrestd is, and which nodes and jobs are the caller's concern.
type Config struct {
	// URL is slurmrestd's, as https://host[:port][/prefix].
	URL string
	// AllowPlainHTTP permits an http URL beyond loopback, although the token then travels in clear.
	AllowPlainHTTP bool
	// Authorities are the roots for an https URL, or nil for the system's.
	Authorities *x509.CertPool

	// TokenFile holds a JSON Web Token, alone or as `scontrol token` prints it.
	// It is read for each request, so it can be replaced at any time.
	TokenFile string
	// User is the token's user. If it is empty, the token's own claim is used.
	User string
	// Scontrol is the program's path or name, and is "scontrol" if empty.
	Scontrol string

	// OwnerFeature marks the caller's nodes. Only dynamic nodes that have it are ever changed.
	OwnerFeature string
	// Partitions has, by lower-case name, each partition that the caller adds nodes
	// to, and the features of those nodes. A job that names several partitions is
	// counted in the first of these that could start it.
	Partitions map[string][]string

	// Timeout limits each request and each run of scontrol, and is 10 s if zero.
	Timeout time.Duration
}

// Client is an [hpcclient.Head] for Slurm. Its demand keys are partition names,
// and a node's groups are its features.
type Client struct {
	config         Config
	reads, changes *retryablehttp.Client
	now            func() time.Time

	api        atomic.Pointer[api]
	clock      atomic.Pointer[clockReading]
	jobs       feed[jobRecord]
	nodes      feed[nodeRecord]
	partitions feed[partitionRecord]
}

var _ hpcclient.Head = (*Client)(nil)

// New checks the configuration. It contacts nothing, and reads no file.
func New(config Config) (*Client, error) {
	var err error
	if config.URL, err = baseURL(config.URL, config.AllowPlainHTTP); err != nil {
		return nil, err
	}
	switch {
	case config.TokenFile == "":
		return nil, errors.New("no token file is named: give one that holds the output of `scontrol token`")
	case config.OwnerFeature == "":
		return nil, errors.New("no owner feature is named: give the one that marks the nodes that may be changed")
	case config.Timeout < 0:
		return nil, fmt.Errorf("the time-out %v is negative: give a positive one", config.Timeout)
	}
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Scontrol = cmp.Or(config.Scontrol, "scontrol")
	served := make(map[string][]string, len(config.Partitions))
	for name, features := range config.Partitions {
		served[strings.ToLower(name)] = slices.Concat(features, []string{config.OwnerFeature})
	}
	config.Partitions = served

	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: config.Authorities, MinVersion: tls.VersionTLS12},
		DialContext:         (&net.Dialer{Timeout: config.Timeout}).DialContext,
		TLSHandshakeTimeout: config.Timeout,
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     30 * time.Second,
	}
	return &Client{
		config:     config,
		reads:      web.NewClient(transport, config.Timeout, 1, worthRetrying),
		changes:    web.NewClient(transport, config.Timeout, 0, worthRetrying),
		now:        time.Now,
		jobs:       feed[jobRecord]{name: "jobs", admit: jobRecord.admit},
		nodes:      feed[nodeRecord]{name: "nodes", admit: nodeRecord.admit},
		partitions: feed[partitionRecord]{name: "partitions", admit: partitionRecord.admit},
	}, nil
}

// versionedPath is the end of a URL that was copied from an example request.
var versionedPath = regexp.MustCompile(`/slurm/v0\.0\.\d+(/\w*)?$`)

// baseURL returns the URL to which /slurm/VERSION/ROUTE is appended.
func baseURL(text string, allowPlain bool) (string, error) {
	if strings.ContainsAny(text, "@?#") {
		// Not quoted, since it may hold a secret.
		return "", errors.New("slurmrestd's URL holds a login, a query or a fragment: write it as https://host[:port][/prefix]")
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return "", fmt.Errorf("%q is not slurmrestd's URL: write it as https://host[:port][/prefix], or as http://localhost:6820", text)
	case u.Scheme == "http" && !allowPlain && !web.IsLoopback(u.Hostname()):
		return "", fmt.Errorf("%q is plain http, so the token would cross the network in clear: use https or loopback, or allow plain http", text)
	}
	return versionedPath.ReplaceAllString(strings.TrimRight(u.String(), "/"), ""), nil
}
