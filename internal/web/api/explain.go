package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

// Explanation answers GET /api/v1/explain.
type Explanation struct {
	// Time is in the controller's zone, as are the times within the sentences.
	Time     time.Time         `json:"time"`
	Sections []explain.Section `json:"sections"`
}

func (s *Server) explanation(r *http.Request) (*body, error) {
	query := r.URL.Query()
	pool, node, name, job := query.Get("pool"), query.Get("node"), query.Get("name"), strings.TrimSpace(query.Get("job"))
	taken := s.snapshot(question{nodes: grow.Selection{Name: node + name}})
	past, _ := s.events.all()
	view := explain.View{Status: taken.raw, Lender: s.options.Lender, DryRun: s.options.DryRun, Past: past}
	view.NodeNames = func() []string {
		ctx, cancel := context.WithTimeout(r.Context(), answerLimit)
		defer cancel()
		// Without them, the refusal only proposes no other name.
		names, _ := s.options.Controller.NodeNames(ctx)
		return names
	}
	view.Time = view.Time.Local()

	var sections []explain.Section
	var err error
	switch {
	case !slices.Contains([]string{pool, node, name, job}, pool+node+name+job):
		err = refuse(BadRequest, "give only one of pool, node, name and job")
	case taken.stuck():
		err = taken.err
	case taken.err != nil:
		sections = explain.Standby()
	case job != "":
		sections, err = s.explainJob(r.Context(), view, job)
	case pool != "":
		sections, err = view.Pool(pool)
	case node != "":
		sections, err = view.Node(node)
	case name != "":
		sections, err = view.Named(name)
	default:
		sections = view.All()
	}
	return encode(Explanation{Time: view.Time, Sections: sections}), err
}

func (s *Server) explainJob(ctx context.Context, view explain.View, id string) ([]explain.Section, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	report, err := s.options.Controller.FindJob(ctx, id)
	switch {
	case errors.Is(err, hpcclient.ErrNoSuchJob):
		return nil, refuse(UnknownName, "job %.80q was neither waiting nor running when the queue was last read: it has ended, is only a moment old, or has another id", id)
	case err != nil:
		return view.JobUnknown(id, err), nil
	}
	parts := make(chan []grow.JobStatus, 1)
	if err := s.options.Controller.Do(ctx, func(core *grow.Core, _ time.Time) error {
		parts <- core.JobStatuses(report.Demand)
		return nil
	}); err != nil {
		return nil, err
	}
	return view.Job(id, report, <-parts), nil
}
