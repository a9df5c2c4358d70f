// Package slurm drives a Slurm cluster through slurmrestd, with dynamic nodes.
//
// It speaks API versions v0.0.38 to v0.0.44, and uses the newest that the server
// has. v0.0.38 cannot change nodes, so with it the client runs scontrol, as it
// always does for deadlines. A reply that it cannot understand is an error, never
// "no demand" or "no nodes".
package slurm

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

// Config says where slurmrestd is, and which nodes and jobs are the caller's concern.
type Config struct {
	// URL is slurmrestd's, as unix:///path or http(s)://host[:port][/prefix].
	URL string
	// Insecure permits an http URL beyond loopback, although the token then travels in clear.
	Insecure insecure.Consent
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
	// counted in the first of these that could start it, and names the others.
	Partitions map[string][]string

	// Timeout limits the wait for each MiB of a reply, and each run of scontrol, and is 10 s if zero.
	Timeout time.Duration
}

// Client is an [hpcclient.Head] for Slurm. Its demand keys are partition names,
// and a node's groups are its features.
type Client struct {
	config  Config
	address Address
	web     web.Client
	now     func() time.Time

	api              atomic.Pointer[api]
	clock            atomic.Pointer[clockReading]
	jobs             feed[jobRecord]
	queueTurn        chan struct{} // It is full while the queue is being read.
	lastQueue        atomic.Pointer[queueCopy]
	lastSite         atomic.Pointer[site]
	nodes            feed[nodeRecord]
	partitions       feed[partitionRecord]
	reservations     feed[reservationRecord]
	lastReservations atomic.Pointer[[]reservationRecord]
	licenses         feed[licenseRecord]
}

var _ hpcclient.Head = (*Client)(nil)

// New checks the configuration. It contacts nothing, and reads no file.
func New(config Config) (*Client, error) {
	server, err := ParseAddress(config.URL, config.Insecure)
	if err != nil {
		return nil, err
	}
	switch {
	case config.TokenFile == "":
		return nil, errors.New("no token file is named: give one that holds the output of `scontrol token`")
	case config.OwnerFeature == "":
		return nil, errors.New("no owner feature is named: give the one that marks the nodes that may be changed")
	}
	if config.Timeout, err = web.Timeout(config.Timeout); err != nil {
		return nil, err
	}
	config.Scontrol = cmp.Or(config.Scontrol, "scontrol")
	served := make(map[string][]string, len(config.Partitions))
	for name, features := range config.Partitions {
		served[strings.ToLower(name)] = slices.Concat(features, []string{config.OwnerFeature})
	}
	config.Partitions = served

	dialer := &net.Dialer{Timeout: config.Timeout}
	dial := dialer.DialContext
	if server.Socket != "" {
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", server.Socket)
		}
	}
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: config.Authorities, MinVersion: tls.VersionTLS12},
		DialContext:         dial,
		TLSHandshakeTimeout: config.Timeout,
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     30 * time.Second,
	}
	c := &Client{
		config:       config,
		address:      server,
		web:          web.NewClient(transport, 0, worthRetrying),
		now:          time.Now,
		queueTurn:    make(chan struct{}, 1),
		jobs:         feed[jobRecord]{name: "jobs", admit: jobRecord.admit, newCompactor: shareRequests},
		nodes:        feed[nodeRecord]{name: "nodes", admit: nodeRecord.admit},
		partitions:   feed[partitionRecord]{name: "partitions", admit: partitionRecord.admit},
		reservations: feed[reservationRecord]{name: "reservations", admit: reservationRecord.admit},
		licenses:     feed[licenseRecord]{name: "licenses", admit: licenseRecord.admit},
	}
	c.lastQueue.Store(newQueueCopy(listCopy[jobRecord]{}, nil))
	return c, nil
}
