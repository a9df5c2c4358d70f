package archive

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

// An appender adds lines to segments. What a full disk does not take waits for the next flush.
type appender struct {
	// segment gets the next line. If it has no day, that line's date begins one.
	segment segment
	waiting []chunk
	// prepared is the file whose torn last line, if a crash left one, has been ended.
	prepared string
}

type chunk struct {
	path string
	text []byte
}

func (a *appender) add(lines ...eventlog.Line) {
	if len(lines) == 0 {
		return
	}
	a.segment.day = cmp.Or(a.segment.day, dayOf(lines[0].Time.Time))
	if path := a.segment.path(allLines); len(a.waiting) == 0 || a.waiting[len(a.waiting)-1].path != path {
		a.waiting = append(a.waiting, chunk{path: path})
	}
	const roomForALine = 512
	last := &a.waiting[len(a.waiting)-1]
	for _, line := range lines {
		if cap(last.text)-len(last.text) < roomForALine {
			// By itself, append would copy a burst five times over.
			last.text = slices.Grow(last.text, len(last.text)+roomForALine)
		}
		last.text = line.AppendJSON(last.text)
	}
}

func (a *appender) bytesWaiting() (bytes int) {
	for _, c := range a.waiting {
		bytes += len(c.text)
	}
	return bytes
}

// hasLostItsFile reports whether someone has moved or deleted what was written, which named the nodes.
func (a *appender) hasLostItsFile() bool {
	if a.prepared == "" || len(a.waiting) > 0 {
		return false
	}
	_, err := os.Stat(a.prepared)
	return errors.Is(err, fs.ErrNotExist)
}

func (a *appender) flush() error {
	for ; len(a.waiting) > 0; a.waiting = a.waiting[1:] {
		if err := a.write(&a.waiting[0]); err != nil {
			return err
		}
	}
	a.waiting = nil
	return nil
}

// write opens the file each time, because someone may have moved or deleted it.
func (a *appender) write(c *chunk) error {
	if err := permission.MkdirAll(a.segment.dir); err != nil {
		return err
	}
	if a.prepared != c.path {
		if _, err := eventlog.PrepareToAppend(c.path); err != nil {
			return err
		}
		a.prepared = c.path
	}
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(c.text)
	c.text = c.text[n:]
	return cmp.Or(err, file.Close())
}
