package api

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

const (
	leasesPath = "/api/v1/leases"
	// mostNodes is far beyond any pool, and keeps sums of nodes small.
	mostNodes = 1_000_000
	wordRule  = "up to 63 letters, digits, '-', '_' and '.', starting with a letter or a digit"
)

// A word means the same in a URL, a shell, a metric's label and any head's list of groups.
var word = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func (s *Server) handleLeases() {
	s.Mount(endpoint(func(*http.Request) (*body, error) {
		status, err := s.Status()
		return encode(Leases{each(status.Leases, leaseOf)}), err
	}), leasesPath)
	s.Mount(endpoint(s.lease), leasesPath+"/{name}")
	s.handle(http.MethodPut, leasesPath+"/{name}", endpoint(s.putLease))
	s.handle(http.MethodDelete, leasesPath+"/{name}", endpoint(s.deleteLease))
}

func leaseOf(l grow.LeaseStatus) Lease {
	return Lease{
		Name: l.Name, LeaseRequest: LeaseRequest{Pool: l.Pool, Nodes: l.Nodes, Group: l.Group, From: l.From.UTC(), Until: l.Until.UTC()},
		State: l.State, BorrowsAt: l.BeginsAt.UTC(), Hosts: append([]string{}, l.Hosts...), Arriving: l.Coming,
	}
}

func (s *Server) lease(r *http.Request) (*body, error) {
	status, err := s.Status()
	if err != nil {
		return nil, err
	}
	lease, err := explain.FindLease(status.Leases, r.PathValue("name"))
	return encode(leaseOf(lease)), err
}

func (s *Server) putLease(r *http.Request) (*body, error) {
	var request LeaseRequest
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	name := r.PathValue("name")
	lease, saved, err := steer(s, r, func(on steering) (grow.LeaseStatus, error) { return on.putLease(name, request) })
	if err == nil && !saved {
		err = refuse(NotSaved, "the lease could not be saved, so a restart would undo it: send the request again once the state can be saved")
	}
	return encode(leaseOf(lease)), err
}

func (s steering) putLease(name string, request LeaseRequest) (grow.LeaseStatus, error) {
	err := request.check(name, s.now)
	if err == nil && alerted(s.status, grow.ReasonStateUnsaved) {
		err = refuse(NotSaved, "the state cannot be saved now, so no lease is made or changed")
	}
	if err != nil {
		return grow.LeaseStatus{}, err
	}
	present, _ := explain.FindLease(s.status.Leases, name)
	pools, err := s.poolsMeantBy(cmp.Or(request.Pool, present.Pool))
	if i := slices.Index(pools, "default"); i >= 0 {
		pools = pools[i : i+1]
	}
	if err == nil && len(pools) != 1 {
		err = refuse(BadRequest, "name the lease's pool: %s", strings.Join(pools, " or "))
	}
	if err == nil {
		err = s.core.PutLease(grow.Lease{Name: name, Pool: pools[0], Nodes: request.Nodes, Group: request.Group, From: request.From, Until: request.Until}, s.now)
	}
	if err != nil {
		return grow.LeaseStatus{}, err
	}
	return explain.FindLease(s.core.LeaseStatuses(), name)
}

func refuseName(of, name string) error {
	return refuse(BadRequest, "%.80q cannot be a %s's name: use %s", name, of, wordRule)
}

func (r LeaseRequest) check(name string, now time.Time) error {
	switch {
	case !word.MatchString(name):
		return refuseName("lease", name)
	case r.Group != "" && !word.MatchString(r.Group):
		return refuseName("group", r.Group)
	case r.Nodes < 1 || r.Nodes > mostNodes:
		return refuse(BadRequest, "nodes must be from 1 to %d; to end a lease, delete it", mostNodes)
	}
	return checkSpan("from", r.From, r.Until, now)
}

// checkSpan takes a start or an end that is zero.
func checkSpan(startName string, start, until, now time.Time) error {
	for _, at := range []time.Time{start, until} {
		if !at.IsZero() && (at.After(now.AddDate(mostYearsAhead, 0, 0)) || at.Before(now.AddDate(-mostYearsAhead, 0, 0))) {
			return refuse(BadRequest, "%s is more than %d years away", at.Format(time.RFC3339), mostYearsAhead)
		}
	}
	switch {
	case until.IsZero():
	case !until.After(start):
		return refuse(BadRequest, "until, %s, is not after %s, %s", until.Format(time.RFC3339), startName, start.Format(time.RFC3339))
	case !until.After(now):
		return refuse(BadRequest, "until, %s, has passed by the controller's clock", until.Format(time.RFC3339))
	}
	return nil
}

func (s *Server) deleteLease(r *http.Request) (*body, error) {
	return s.answerChange(r, func(on steering) (Outcome, error) {
		lease, err := explain.FindLease(on.status.Leases, r.PathValue("name"))
		if err == nil {
			err = on.core.DeleteLease(lease.Name, on.now)
		}
		return Outcome{Changed: []string{lease.Name}, Message: "The lease " + lease.Name + " is deleted. Its nodes are ordinary ones again, and their jobs run on."}, err
	})
}

func (l Lease) complete() bool  { return l.State != "" }
func (l Leases) complete() bool { return l.Leases != nil }

// Leases lists the leases.
func (c *Client) Leases(ctx context.Context) (Leases, error) {
	return call[Leases](ctx, c, request{method: http.MethodGet, path: leasesPath})
}

// Lease asks how a lease stands.
func (c *Client) Lease(ctx context.Context, name string) (Lease, error) {
	return callLease[Lease](ctx, c, name, request{method: http.MethodGet})
}

// PutLease makes or replaces a lease.
func (c *Client) PutLease(ctx context.Context, name string, lease LeaseRequest) (Lease, error) {
	content := encode(lease)
	if content.err != nil {
		return Lease{}, content.err
	}
	return callLease[Lease](ctx, c, name, request{method: http.MethodPut, content: content.plain})
}

// DeleteLease ends a lease.
func (c *Client) DeleteLease(ctx context.Context, name string) (Outcome, error) {
	return callLease[Outcome](ctx, c, name, request{method: http.MethodDelete})
}

// callLease lets no name lead to another path.
func callLease[Reply answer](ctx context.Context, c *Client, name string, r request) (reply Reply, err error) {
	if !word.MatchString(name) {
		return reply, refuseName("lease", name)
	}
	r.path = leasesPath + "/" + name
	return call[Reply](ctx, c, r)
}
