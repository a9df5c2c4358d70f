package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

// explain adds from the heartbeat log a node that the controller has forgotten.
// The log can be large, so it is read here and not by the controller.
func (r *remote) explain(ctx context.Context, client *api.Client, name string) (api.Explanation, error) {
	explanation, err := client.Explain(ctx, name)
	refusal, refused := errors.AsType[*api.Error](err)
	unknown := refused && refusal.Code == api.UnknownName
	onlyAHost := err == nil && explanation.Sections[0].Kind == "host"
	// Beside --addr, a directory that nobody named may be another controller's.
	hasLog := r.target.Address == "" || r.target.StateDir != config.DefaultStateDir
	if !unknown && !onlyAHost || !hasLog {
		return explanation, err
	}
	life := lastClosedLife(ctx, r.target.StateDir, name)
	if life == nil {
		return explanation, err
	}
	status, err := client.Status(ctx)
	if err != nil {
		return explanation, err
	}
	if unknown {
		explanation.Time = time.Now()
	}
	explanation.Sections = slices.Insert(explanation.Sections, 0, explain.Returned(life, lenderOf(status), time.Now()))
	return explanation, nil
}

// lastClosedLife is nil if the log has none or cannot be read, which 'hpcpool log' would explain.
func lastClosedLife(ctx context.Context, stateDir, name string) (last *eventlog.Life) {
	log := review.Log{Paths: []string{stateDir}, Warn: func(string) {}}
	err := log.Lives(ctx, review.Filter{Nodes: []string{name}}, func(life *eventlog.Life) {
		if last == nil || life.End.After(last.End.Time) {
			last = life
		}
	})
	if err != nil || last == nil || last.State != heartbeat.Closed {
		return nil
	}
	return last
}
