package review

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// follow reads the file being written until another takes its name.
func (r *reading) follow(ctx context.Context, live *os.File) error {
	identity, err := live.Stat()
	if err != nil {
		return err
	}
	s := &scanner{name: live.Name()}
	wait := func() error {
		s.reportSkipped(r.Warn)
		return r.pause(ctx)
	}
	if err := r.scan(ctx, s, &tail{File: live, identity: identity, wait: wait}); err != nil {
		return err
	}

	// The file must not be read again under its new name.
	rotated, err := r.unread(filepath.Dir(live.Name()))
	for _, path := range rotated {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, identity) {
			r.done[path] = true
			return nil
		}
	}
	if len(rotated) > 0 && strings.HasSuffix(rotated[0], ".gz") {
		r.done[unzippedName(rotated[0])] = true
	}
	return err
}

func (r *reading) pause(ctx context.Context) error { return cmp.Or(r.Wait(), ctx.Err()) }

// A tail waits at the end of a file, even within a line. It ends once the file
// has been rotated, deleted or emptied.
type tail struct {
	*os.File
	identity fs.FileInfo
	wait     func() error
	offset   int64
	replaced bool
}

func (t *tail) Read(p []byte) (int, error) {
	for {
		n, err := t.File.Read(p)
		t.offset += int64(n)
		if !errors.Is(err, io.EOF) || t.replaced {
			return n, err
		}
		// After a rotation it reads once more, for what was written just before.
		if t.replaced = t.isReplaced(); !t.replaced {
			if err := t.wait(); err != nil {
				return 0, err
			}
		}
	}
}

func (t *tail) isReplaced() bool {
	info, err := os.Stat(t.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !os.SameFile(info, t.identity) || info.Size() < t.offset
}
