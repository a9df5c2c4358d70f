package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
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
	// A returned node's row outlasts a restart, and the events that tell of its setup's output do not.
	bareRow := hasLog && err == nil && isReturnedWithoutOutput(ctx, client, explanation.Sections[0])
	if !unknown && !onlyAHost && !bareRow || !hasLog {
		return explanation, err
	}
	life := lastClosedLife(ctx, r.target.StateDir, name)
	if life == nil || bareRow && !slices.ContainsFunc(life.Steps, func(step eventlog.Step) bool { return step.Reason == grow.ReasonSetupOutput }) {
		return explanation, err
	}
	status, err := client.Status(ctx, grow.Selection{})
	if err != nil {
		return explanation, err
	}
	if unknown {
		explanation.Time = time.Now()
	}
	returned := explain.Returned(life, lenderOf(status), time.Now())
	if bareRow {
		explanation.Sections = explanation.Sections[1:]
	}
	for i, section := range explanation.Sections {
		if section.Output == returned.Output {
			explanation.Sections[i].Output = ""
		}
	}
	explanation.Sections = slices.Insert(explanation.Sections, 0, returned)
	return explanation, nil
}

func isReturnedWithoutOutput(ctx context.Context, client *api.Client, section explain.Section) bool {
	if section.Kind != "node" || section.Output != "" {
		return false
	}
	status, err := client.Status(ctx, grow.Selection{Name: section.Name})
	return err == nil && slices.ContainsFunc(status.Nodes, func(n api.Node) bool { return n.Name == section.Name && n.Reason == grow.ReasonReturned })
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
