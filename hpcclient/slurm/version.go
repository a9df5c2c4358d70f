package slurm

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// version is the last part of an API version's name.
type version int

const (
	oldestVersion version = 38
	newestVersion version = 44
)

func (v version) String() string { return fmt.Sprintf("v0.0.%d", int(v)) }

func (v version) changesNodes() bool { return v >= 39 }

func (v version) showsPlaceholders() bool { return v >= 40 }

// survivesAnyDeletion has been seen on 24.11. The slurmctld of 22.05 crashes when a job ends of which one node was deleted.
func (v version) survivesAnyDeletion() bool { return v >= 42 }

// timestamp writes a time for a query. Two versions refuse a bare number.
func (v version) timestamp(t time.Time) string {
	if v == 40 || v == 41 {
		return fmt.Sprint("uts", t.Unix())
	}
	return fmt.Sprint(t.Unix())
}

// api is the version in use, and the release of Slurm that was found to serve it.
type api struct {
	version version
	release string
}

// findAPI returns the newest version that the server has.
func (c *Client) findAPI(ctx context.Context) (*api, error) {
	if known := c.api.Load(); known != nil {
		return known, nil
	}
	for v := newestVersion; v >= oldestVersion; v-- {
		reply, err := c.exchange(ctx, v, call{method: http.MethodGet, route: "ping"})
		switch {
		case isNotFound(err):
			continue
		case err != nil:
			return nil, err
		}
		found := &api{version: v, release: reply.release}
		c.api.Store(found)
		return found, nil
	}
	return nil, fmt.Errorf("%s has none of Slurm's API versions %s to %s: check the URL, and the plugins that slurmrestd's -s and -d options load",
		c.address, oldestVersion, newestVersion)
}

// do makes a call. An upgrade shows as a missing route or as another release,
// and either has the version found again.
func (c *Client) do(ctx context.Context, k call) (envelope, error) {
	used, err := c.findAPI(ctx)
	if err != nil {
		return envelope{}, err
	}
	reply, err := c.exchange(ctx, used.version, k)
	if isNotFound(err) || reply.release != "" && reply.release != used.release {
		c.api.CompareAndSwap(used, nil)
	}
	if !isNotFound(err) {
		return reply, err
	}
	found, findErr := c.findAPI(ctx)
	switch {
	case findErr != nil:
		return envelope{}, findErr
	case found.version == used.version:
		return reply, err
	}
	return c.exchange(ctx, found.version, k)
}
