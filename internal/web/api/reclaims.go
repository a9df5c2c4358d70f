package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

const (
	reclaimPath, reclaimsPath = "/api/v1/reclaim", "/api/v1/reclaims"
	// clockSkew lets a caller whose clock is behind ask for now.
	clockSkew = time.Minute
)

func (s *Server) handleReclaims() {
	s.handle(http.MethodPost, reclaimPath, endpoint(s.reclaim))
	s.Mount(endpoint(func(*http.Request) (*body, error) {
		status, err := s.Status()
		return encode(Reclaims{each(status.Reclaims, reclaimOf)}), err
	}), reclaimsPath)
	s.handle(http.MethodDelete, reclaimsPath+"/{id}", endpoint(s.cancelReclaim))
}

func reclaimOf(r grow.ReclaimStatus) Reclaim {
	return Reclaim{
		ID: r.ID, Pool: r.Pool, Nodes: r.Nodes, Hosts: r.Named, By: r.By.UTC(), Until: r.Until.UTC(), Force: r.Force,
		Returned: r.Returned, MaxNodes: maximum(r.MaxNodes), Outlook: r.Outlook, Hedges: r.Hedges,
		Plan: each(r.Chosen, func(n grow.ChosenNode) PlannedNode {
			jobs := each(n.Jobs, func(job hpcclient.RunningJob) string { return job.ID })
			return PlannedNode{Node: n.Name, Pool: n.Pool, Lease: n.Lease, Busy: n.Busy, Jobs: jobs, FreeAt: n.FreeAt.UTC(), InTime: n.InTime, Unreachable: n.Unreachable}
		}),
	}
}

func (s *Server) reclaim(r *http.Request) (*body, error) {
	var request ReclaimRequest
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	outcome, saved, err := steer(s, r, func(on steering) (ReclaimOutcome, error) { return on.reclaim(request) })
	if !saved && !request.DryRun {
		outcome.Message += unsavedWarning
	}
	return encode(outcome), err
}

func (r ReclaimRequest) check(now time.Time) error {
	switch {
	case (r.Nodes != 0) == (len(r.Hosts) > 0):
		return refuse(BadRequest, "give either a number of nodes or the names of hosts")
	case r.Nodes < 0:
		return refuse(BadRequest, "nodes must be 1 or more")
	case r.By.IsZero():
		return refuse(BadRequest, "give the deadline as by, such as %s", now.Add(time.Hour).UTC().Format(time.RFC3339))
	case r.By.Before(now.Add(-clockSkew)):
		return refuse(BadRequest, "the deadline, %s, has passed by the controller's clock", r.By.Format(time.RFC3339))
	}
	return checkSpan("by", r.By, r.Until, now)
}

func (s steering) reclaim(request ReclaimRequest) (outcome ReclaimOutcome, err error) {
	if err = request.check(s.now); err != nil {
		return outcome, err
	}
	if _, err = s.poolsMeantBy(request.Pool); err != nil {
		return outcome, err
	}
	wanted := grow.Reclaim{Pool: request.Pool, Nodes: request.Nodes, By: request.By, Until: request.Until, Force: request.Force}
	for _, host := range request.Hosts {
		n, err := s.about(host).FindHeld(host)
		if err != nil {
			return outcome, err
		}
		wanted.Named = append(wanted.Named, n.Name)
	}

	act, lead := s.core.AddReclaim, ""
	if request.DryRun {
		act, lead = s.core.PlanReclaim, "This is only the plan, and nothing was changed. "
	}
	status, err := act(wanted, s.now)
	isRepeat := slices.ContainsFunc(s.status.Reclaims, func(r grow.ReclaimStatus) bool { return r.ID == status.ID })
	if isRepeat {
		lead = "This reclaim exists already, and nothing was changed. "
	} else if status.Nodes < request.Nodes {
		lead += fmt.Sprintf("There are not %s to return, only %d. ", units.Counted(request.Nodes, "machine"), status.Nodes)
	}
	view := explain.View{Status: s.status}
	view.Time = s.now.Local()
	section := view.Reclaim(status)
	outcome = ReclaimOutcome{Outcome{[]string{}, lead + strings.Join(append([]string{section.Headline}, section.Facts...), " ")}, reclaimOf(status)}
	if !request.DryRun && !isRepeat {
		outcome.Changed = []string{strconv.Itoa(status.ID)}
	}
	return outcome, err
}

func (s *Server) cancelReclaim(r *http.Request) (*body, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return nil, refuse(UnknownName, "%.80q is not the number of a reclaim", r.PathValue("id"))
	}
	return s.answerChange(r, func(on steering) (Outcome, error) {
		message := fmt.Sprintf("Reclaim %d is cancelled. Nodes that were draining for it come back, and its machines may be borrowed again.", id)
		return Outcome{Changed: []string{strconv.Itoa(id)}, Message: message}, on.core.CancelReclaim(id, on.now)
	})
}

func (r Reclaims) complete() bool { return r.Reclaims != nil }

// Reclaims lists the reclaims.
func (c *Client) Reclaims(ctx context.Context) (Reclaims, error) {
	return call[Reclaims](ctx, c, request{method: http.MethodGet, path: reclaimsPath})
}

// Reclaim asks for machines back, or only for the plan.
func (c *Client) Reclaim(ctx context.Context, reclaim ReclaimRequest) (ReclaimOutcome, error) {
	content := encode(reclaim)
	if content.err != nil {
		return ReclaimOutcome{}, content.err
	}
	return call[ReclaimOutcome](ctx, c, request{method: http.MethodPost, path: reclaimPath, content: content.plain})
}

// CancelReclaim ends a reclaim.
func (c *Client) CancelReclaim(ctx context.Context, id int) (Outcome, error) {
	return call[Outcome](ctx, c, request{method: http.MethodDelete, path: reclaimsPath + "/" + strconv.Itoa(id)})
}
