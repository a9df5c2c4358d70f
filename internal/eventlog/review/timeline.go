package review

import (
	"context"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Lives hands each the whole of every life that is partly in the filter's range, and that has one of its reasons.
func (l Log) Lives(ctx context.Context, filter Filter, each func(*eventlog.Life)) error {
	hasReason := map[*eventlog.Life]bool{}
	history := eventlog.History{KeepSteps: true, Ended: func(life *eventlog.Life) {
		if from, to := filter.clip(life.Start.Time, life.End.Time); hasReason[life] && !to.Before(from) && filter.contains(from) {
			each(life)
		}
		delete(hasReason, life)
	}}
	err := l.Read(ctx, func(entry Entry) error {
		if !filter.matchSubject(entry.Line) {
			history.Advance(entry.Line)
		} else if life := history.Add(entry.Line).Life; life != nil && filter.matchReason(entry.Line) {
			hasReason[life] = true
		}
		return nil
	})
	if err == nil {
		history.Finish()
	}
	return err
}
