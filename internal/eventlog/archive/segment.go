// Package archive keeps the history in the state directory, for longer than the heartbeat log lasts.
//
// The history is a row of segments, one begun each day. A segment starts with a roll call
// and ends with the next one's, so it can be counted by itself. Once the page has no more
// use for its lines, they are replaced by their sums.
package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// DirName is the history's folder in the state directory.
	DirName = "history"
	// Detailed is how long every line is kept.
	Detailed = 7 * units.Day
	// segmentsKept hold thirteen whole months and the present one. They are
	// counted and not dated, so that a clock that jumps ahead deletes nothing.
	segmentsKept = 430
	// slack covers the difference between the writer's zone and the reader's.
	slack = 2 * units.Day
)

// A form is the end of a file's name, and says what the file holds of its segment.
type form string

const (
	allLines form = ".jsonl"
	poolSums form = ".pools.jsonl"
	hostSums form = ".hosts.jsonl"
)

var fileName = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(\.pools|\.hosts)?\.jsonl$`)

type segment struct {
	dir string
	// day is the local date on which it began, and nextDay is the next one's, if there is one.
	day, nextDay string
}

func dayOf(t time.Time) string { return t.Local().Format(time.DateOnly) }

func (s segment) path(f form) string { return filepath.Join(s.dir, s.day+string(f)) }

func (s segment) endsBefore(t time.Time) bool {
	return s.nextDay != "" && !t.IsZero() && s.nextDay < dayOf(t.Add(-slack))
}

func (s segment) beginsAfter(t time.Time) bool { return !t.IsZero() && s.day > dayOf(t.Add(slack)) }

// segmentsOf lists the history, oldest first. It leaves out what a clock that was far ahead has dated.
func segmentsOf(stateDir string) (segments []segment, err error) {
	dir := filepath.Join(stateDir, DirName)
	listing, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range listing {
		if parts := fileName.FindStringSubmatch(file.Name()); parts != nil {
			segments = append(segments, segment{dir: dir, day: parts[1]})
		}
	}
	segments = slices.DeleteFunc(slices.Compact(segments), func(s segment) bool { return s.beginsAfter(time.Now()) })
	for i := 1; i < len(segments); i++ {
		segments[i-1].nextDay = segments[i].day
	}
	return segments, err
}
