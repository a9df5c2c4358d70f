package api

import (
	"net/http"
	"time"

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
	pool, node, name := query.Get("pool"), query.Get("node"), query.Get("name")
	taken := s.snapshot()
	past, _ := s.events.all()
	view := explain.View{Status: taken.raw, Lender: s.options.Lender, DryRun: s.options.DryRun, Past: past}
	view.Time = view.Time.Local()

	var sections []explain.Section
	var err error
	switch {
	case pool != "" && node+name != "", node != "" && name != "":
		err = refuse(BadRequest, "give only one of pool, node and name")
	case taken.stuck():
		err = taken.err
	case taken.err != nil:
		sections = explain.Standby()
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
