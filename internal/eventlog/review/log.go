// Package review reads the heartbeat log back: its lines, one node's lives, or what was used.
// Everything streams, so memory does not grow with the log.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Log says what to read.
type Log struct {
	// Paths is one state directory, or any number of files.
	Paths []string
	// Warn is told of whatever was skipped.
	Warn func(string)
	// NeededFrom allows rotated files that end before it to be passed over.
	NeededFrom time.Time
	// InOrder refuses files that cover the same time, for a reader that adds lines up.
	InOrder bool
	// Once takes such files, but skips their lines from the time that was read already.
	Once bool
	// Wait makes Read follow a directory until the context ends. It is called
	// whenever there is nothing more to read, and returns when to look again.
	Wait func() error
}

// NoLogError means that a path holds no heartbeat log.
type NoLogError struct{ Path, Why string }

func (e *NoLogError) Error() string { return "no heartbeat log at " + e.Path + ": " + e.Why }

// ErrOverlap means that two files cover the same time.
var ErrOverlap = errors.New("their times cannot be added up: name only one, or merge their lines by time into one file")

// Read hands each line to each, oldest first.
func (l Log) Read(ctx context.Context, each func(Entry) error) error {
	r := &reading{Log: l, each: each, done: map[string]bool{}}
	if len(l.Paths) == 1 {
		if info, err := os.Stat(l.Paths[0]); err == nil && info.IsDir() {
			return r.directory(ctx, l.Paths[0])
		}
	}
	paths, err := expand(l.Paths)
	if err != nil {
		return err
	}
	if l.Wait != nil {
		return &NoLogError{l.Paths[0], "only a state directory can be followed"}
	}
	for _, file := range inOrder(paths) {
		if err := r.path(ctx, file.path); err != nil {
			return err
		}
	}
	return r.verdict()
}

// reading is one pass over a log.
type reading struct {
	Log
	each func(Entry) error
	// done has the rotated files that were dealt with, by unzippedName.
	done map[string]bool
	// last is the time of the last line, and lastFile is where it was.
	last     time.Time
	lastFile string
	// opening is the first line of lastFile.
	opening string
	// unreadable is the verdict on a file that had lines, but none to use.
	unreadable *NoLogError
}

// verdict refuses a log of which nothing could be used, which must not pass for an empty one.
func (r *reading) verdict() error {
	if r.lastFile == "" && r.unreadable != nil {
		return r.unreadable
	}
	return nil
}

func (r *reading) directory(ctx context.Context, dir string) error {
	for {
		if finished, err := r.next(ctx, dir); err != nil || finished {
			return cmp.Or(err, r.verdict())
		}
	}
}

// next reads the rotated files that are left, or else the one being written.
// That is opened first: if no file has been rotated by then, it is the next.
func (r *reading) next(ctx context.Context, dir string) (finished bool, err error) {
	live, err := open(filepath.Join(dir, eventlog.FileName))
	if err == nil {
		defer live.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	rotated, err := r.unread(dir)
	switch {
	case err != nil:
		return false, err
	case len(rotated) > 0:
		return false, r.rotated(ctx, inOrder(rotated))
	case live != nil && r.Wait != nil:
		return false, r.follow(ctx, live)
	case live != nil:
		return true, r.scan(ctx, &scanner{name: live.Name()}, live)
	case r.Wait != nil:
		return false, r.pause(ctx)
	case len(r.done) == 0:
		return false, &NoLogError{dir, "it has no " + eventlog.FileName}
	}
	return true, nil
}

func (r *reading) unread(dir string) ([]string, error) {
	paths, err := rotatedIn(dir)
	return slices.DeleteFunc(paths, func(path string) bool { return r.done[unzippedName(path)] }), err
}

func (r *reading) rotated(ctx context.Context, files []datedFile) error {
	for i, file := range files {
		r.done[unzippedName(file.path)] = true
		if i+1 < len(files) && !file.start.IsZero() && files[i+1].start.Before(r.NeededFrom) {
			continue
		}
		err := r.path(ctx, file.path)
		if errors.Is(err, fs.ErrNotExist) {
			err = r.path(ctx, file.path+".gz")
		}
		if errors.Is(err, fs.ErrNotExist) {
			r.Warn(file.path + " was deleted before it could be read")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) path(ctx context.Context, path string) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.scan(ctx, &scanner{name: path}, file)
}

// overlapAllowed covers lines that are recorded slightly out of order.
const overlapAllowed = time.Minute

// begin takes a file's first line, and says up to which time its lines are to be skipped.
func (r *reading) begin(name string, first Entry) (repeatsUntil time.Time, err error) {
	overlaps := r.last.Sub(first.Time.Time) > overlapAllowed || r.opening == string(first.JSON)
	r.opening = string(first.JSON)
	switch overlap := name + " begins before " + r.lastFile + " ends"; {
	case !overlaps:
	case r.InOrder:
		err = fmt.Errorf("%s, so %w", overlap, ErrOverlap)
	case r.Once:
		r.Warn(overlap + ": its lines from that time are skipped")
		repeatsUntil = r.last
	default:
		r.Warn(overlap + ": lines that are in both count twice")
	}
	return repeatsUntil, err
}

func (r *reading) scan(ctx context.Context, s *scanner, file io.ReadCloser) error {
	// Closing the file is what interrupts a read.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	var refused error
	var repeatsUntil time.Time
	err := s.scan(file, func(entry Entry) error {
		if s.entries == 1 {
			repeatsUntil, refused = r.begin(s.name, entry)
		}
		if refused != nil || !entry.Time.After(repeatsUntil) {
			return refused
		}
		r.last, r.lastFile = entry.Time.Time, s.name
		refused = r.each(entry)
		return refused
	})
	switch {
	case refused != nil:
		return refused
	case ctx.Err() != nil:
		return ctx.Err()
	case s.entries > 0:
	case s.skipped[newer].count > 0:
		r.unreadable = &NoLogError{s.name, "its lines are " + flawWords[newer]}
	case s.damage != "":
		r.unreadable = &NoLogError{s.name, "no line can be read, and " + s.damage}
	case s.skipped[tooLong].count > 0 || errors.Is(err, errCutShort):
		r.unreadable = &NoLogError{s.name, "no line can be read"}
	}
	s.reportSkipped(r.Warn)
	if errors.Is(err, errCutShort) {
		r.Warn(s.name + ": " + err.Error())
	} else if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}
