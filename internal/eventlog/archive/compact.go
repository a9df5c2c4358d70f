package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

// compact deletes the segments that are too many, and sums up those that are old enough.
func compact(ctx context.Context, reader Reader) error {
	segments, err := segmentsOf(reader.StateDir)
	for i, s := range segments {
		if i < len(segments)-segmentsKept {
			err = errors.Join(err, remove(s.path(allLines)), remove(s.path(hostSums)), remove(s.path(poolSums)))
		} else if s.endsBefore(time.Now().Add(-Detailed)) {
			err = errors.Join(err, sumUp(ctx, reader, s))
		}
	}
	return err
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// endOfQuarter gives periods that no zone's midnight falls within.
func endOfQuarter(t time.Time) time.Time {
	const quarter = 15 * time.Minute
	return t.Truncate(quarter).Add(quarter).UTC()
}

// sumUp deletes the lines last. Readers prefer them, so a crash on the way changes nothing.
func sumUp(ctx context.Context, reader Reader, s segment) error {
	pools, hosts, named := sums{}, sums{}, map[string]bool{}
	ledger := review.NewLedger(func(charge review.Charge) {
		if len(named) < review.MostHosts {
			named[charge.Host] = true
		} else if !named[charge.Host] && charge.Host != "" {
			charge.Host = review.OtherHosts
		}
		hosts.add(charge, review.EndOfDay(time.Local))
		charge.Host = ""
		pools.add(charge, endOfQuarter)
	})
	var damage []string
	_, err := Reader{reader.StateDir, func(warning string) { damage = append(damage, warning) }}.file(ctx, s.path(allLines), func(line eventlog.Line) error {
		ledger.Add(line)
		return nil
	})
	if _, useless := errors.AsType[*review.NoLogError](err); useless || errors.Is(err, fs.ErrNotExist) {
		// What cannot be read may be a later release's, so it stays.
		return nil
	} else if err != nil {
		return err
	}
	ledger.Finish()
	if err := cmp.Or(hosts.save(s.path(hostSums)), pools.save(s.path(poolSums))); err != nil {
		return err
	}
	for _, warning := range damage {
		reader.Warn(warning)
	}
	return remove(s.path(allLines))
}

// sums has a sum for each subject and period.
type sums map[account]sum

type account struct {
	review.Subject
	periodEnd time.Time
}

type sum struct {
	review.Range
	eventlog.Usage
}

func (s sums) add(charge review.Charge, endOf func(time.Time) time.Time) {
	for part := range charge.Split(endOf) {
		key := account{part.Subject, endOf(part.From)}
		s[key] = sum{s[key].With(part), s[key].Plus(part.Usage)}
	}
}

func (s sums) save(path string) error {
	var text []byte
	for _, key := range slices.SortedFunc(maps.Keys(s), func(a, b account) int {
		return cmp.Or(s[a].Since.Compare(s[b].Since), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Lease, b.Lease))
	}) {
		text = eventlog.Line{
			Version: eventlog.Version, Event: eventlog.Used, Time: eventlog.Time{Time: s[key].Until}, Pool: key.Pool, Host: key.Host, Lease: key.Lease,
			HistoryFields: eventlog.HistoryFields{Since: eventlog.Time{Time: s[key].Since}, Usage: new(s[key].Rounded())},
		}.AppendJSON(text)
	}
	if err := remove(path); err != nil {
		return err
	}
	file, err := permission.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Sync(), file.Close())
}
