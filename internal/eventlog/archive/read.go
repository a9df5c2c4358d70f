package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Reader reads a state directory, whether or not a controller writes to it. The
// heartbeat log speaks only for the time outside the history, so nothing counts twice.
type Reader struct {
	StateDir string
	// Warn is told of whatever was skipped.
	Warn func(string)
}

// errEnough ends a reading early.
var errEnough = errors.New("enough was read")

// Charges hands book all that was used in the range, and perhaps more. Unless byHost is set, they may name no host.
func (r Reader) Charges(ctx context.Context, within review.Range, byHost bool, book func(review.Charge)) error {
	segments, err := segmentsOf(r.StateDir)
	if err != nil {
		return err
	}
	if len(segments) == 0 {
		return review.Log{Paths: []string{r.StateDir}, Warn: r.Warn}.Charges(ctx, book)
	}
	if err := r.chargesBefore(ctx, segments[0], book); err != nil {
		return err
	}
	sums := poolSums
	if byHost {
		sums = hostSums
	}
	// Each segment has a ledger of its own, as it will when it is summed up.
	ledger := review.NewLedger(book)
	defer func() { ledger.Finish() }()
	return r.read(ctx, segments, within, sums, func(line eventlog.Line) { ledger.Add(line) }, func() {
		ledger.Finish()
		ledger = review.NewLedger(book)
	})
}

// chargesBefore counts what the log has from before the first segment, as when old files were put back.
func (r Reader) chargesBefore(ctx context.Context, first segment, book func(review.Charge)) error {
	quiet, start := Reader{r.StateDir, func(string) {}}, time.Time{}
	_, err := quiet.stored(ctx, first, poolSums, func(line eventlog.Line) error {
		if start = line.Time.Time; line.Usage != nil {
			start = line.Since.Time
		}
		return errEnough
	})
	if !errors.Is(err, errEnough) {
		return err
	}
	ledger := review.NewLedger(book)
	defer ledger.Finish()
	return quiet.log(ctx, time.Time{}, func(line eventlog.Line) error {
		if !line.Time.Before(start) {
			return errEnough
		}
		ledger.Add(line)
		return nil
	})
}

// Recent hands over the lines of the last [Detailed] before a time, and some older ones that lead up to them.
func (r Reader) Recent(ctx context.Context, before time.Time, each func(eventlog.Line)) error {
	segments, err := segmentsOf(r.StateDir)
	if err != nil {
		return err
	}
	return r.read(ctx, segments, review.Range{Since: before.Add(-Detailed)}, poolSums, func(line eventlog.Line) {
		if line.IsHistory() && line.Time.Before(before) {
			each(line)
		}
	}, func() {})
}

// read calls begin before each segment that touches the range. The last goes on with the later lines of the log.
func (r Reader) read(ctx context.Context, segments []segment, within review.Range, sums form, each func(eventlog.Line), begin func()) error {
	take := func(line eventlog.Line) error {
		each(line)
		return nil
	}
	var latest time.Time
	for _, s := range segments {
		if s.beginsAfter(within.Until) {
			return nil
		}
		if s.endsBefore(within.Since) {
			continue
		}
		begin()
		end, err := r.stored(ctx, s, sums, take)
		if err != nil {
			return err
		}
		if end.After(latest) {
			latest = end
		}
	}
	return r.log(ctx, latest, take)
}

// stored reads a segment's lines or, if they have been replaced, its sums.
func (r Reader) stored(ctx context.Context, s segment, sums form, each func(eventlog.Line) error) (end time.Time, err error) {
	end, err = r.file(ctx, s.path(allLines), each)
	if errors.Is(err, fs.ErrNotExist) {
		end, err = r.file(ctx, s.path(sums), each)
	}
	if _, useless := errors.AsType[*review.NoLogError](err); useless || errors.Is(err, fs.ErrNotExist) {
		r.Warn(fmt.Sprintf("the history of %s is left out: %v", s.day, err))
		return end, nil
	}
	return end, err
}

// file also gives the latest time in it.
func (r Reader) file(ctx context.Context, path string, each func(eventlog.Line) error) (end time.Time, err error) {
	if _, err := os.Stat(path); err != nil {
		return end, err
	}
	latest, ahead := time.Now().Add(slack), 0
	err = review.Log{Paths: []string{path}, Warn: r.Warn}.Read(ctx, func(entry review.Entry) error {
		if entry.Time.After(latest) {
			// It would stop the time for all that follow.
			ahead++
			return nil
		}
		if entry.Time.After(end) {
			end = entry.Time.Time
		}
		return each(entry.Line)
	})
	if ahead > 0 {
		r.Warn(fmt.Sprintf("%s: skipped %s dated in the future", path, units.Counted(ahead, "line")))
	}
	return end, err
}

// log reads the heartbeat log's lines after a time. There may be no log.
func (r Reader) log(ctx context.Context, after time.Time, each func(eventlog.Line) error) error {
	log := review.Log{Paths: []string{r.StateDir}, NeededFrom: after, Once: true, Warn: r.Warn}
	err := log.Read(ctx, func(entry review.Entry) error {
		if !entry.Time.After(after) || entry.Time.After(time.Now().Add(slack)) {
			return nil
		}
		return each(entry.Line)
	})
	if _, useless := errors.AsType[*review.NoLogError](err); useless || errors.Is(err, errEnough) {
		return nil
	}
	return err
}
