package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/hpcpool/hpcpool/internal/security/permission"
)

// FileName is the file being written. A rotated file has the time of its
// rotation before the extension.
const FileName = "heartbeat.jsonl"

// rotatingFile leaves the naming and pruning of files to lumberjack, but
// chooses the moment itself: between two lines, and without giving up on the
// lines if the file cannot be renamed.
type rotatingFile struct {
	files    *lumberjack.Logger
	maxBytes int64
	prepared bool
	// torn is set while the last write ended within a line.
	torn      bool
	rotatedAt time.Time
	// stuck is called with the first of a run of failed rotations.
	stuck   func(error)
	isStuck bool
	// mayRotate may be nil.
	mayRotate func() bool
}

// newFile opens nothing, so that a full disk is met by a write, which is tried again.
func newFile(dir string, maxBytes int64, rotated int) *rotatingFile {
	return &rotatingFile{maxBytes: maxBytes, files: &lumberjack.Logger{
		Filename: filepath.Join(dir, FileName), MaxSize: math.MaxInt32, MaxBackups: rotated,
	}}
}

func (f *rotatingFile) prepare() error {
	if err := permission.MkdirAll(filepath.Dir(f.files.Filename)); err != nil {
		return err
	}
	usable, err := PrepareToAppend(f.files.Filename)
	if err == nil && !usable {
		err = f.rotate()
	}
	f.prepared = err == nil
	return err
}

// PrepareToAppend ends a torn last line. A file is not usable if an editor has saved it as UTF-16.
func PrepareToAppend(path string) (usable bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return true, err
	}
	first, last := make([]byte, min(size, 4)), make([]byte, 1)
	_, firstErr := file.ReadAt(first, 0)
	_, lastErr := file.ReadAt(last, size-1)
	if err := cmp.Or(firstErr, lastErr); err != nil || bytes.IndexByte(first, 0) >= 0 {
		return false, err
	}
	if last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return true, err
}

// Write takes whole lines, or the rest of a write that failed.
func (f *rotatingFile) Write(lines []byte) (written int, err error) {
	if !f.prepared {
		err = f.prepare()
	}
	for written < len(lines) && err == nil {
		var n int
		n, err = f.files.Write(f.makeRoom(lines[written:]))
		if written += n; n > 0 {
			f.torn = lines[written-1] != '\n'
		}
	}
	return written, err
}

// makeRoom returns the lines that go into the present file, at least one.
func (f *rotatingFile) makeRoom(lines []byte) []byte {
	size := f.size()
	if f.mayRotate != nil && !f.mayRotate() {
		return lines
	}
	firstLine := bytes.IndexByte(lines, '\n') + 1
	if size > 0 && size+int64(firstLine) > f.maxBytes && !f.torn {
		err := f.rotate()
		if err != nil && !f.isStuck {
			f.stuck(err)
		}
		if f.isStuck = err != nil; f.isStuck {
			return lines
		}
		size = 0
	}
	room := max(f.maxBytes-size, int64(firstLine))
	if room >= int64(len(lines)) || firstLine == 0 {
		return lines
	}
	return lines[:bytes.LastIndexByte(lines[:room], '\n')+1]
}

// size asks each time, because someone may have moved, deleted or emptied the file.
func (f *rotatingFile) size() int64 {
	info, err := os.Stat(f.files.Filename)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		// The next write opens whatever has the name now.
		_ = f.files.Close()
	}
	if err != nil {
		return 0
	}
	return info.Size()
}

func (f *rotatingFile) rotate() error {
	// Two rotations in one millisecond would get one name.
	time.Sleep(2*time.Millisecond - time.Since(f.rotatedAt))
	err := f.files.Rotate()
	f.rotatedAt = time.Now()
	if errors.Is(err, fs.ErrPermission) && f.size() == 0 {
		// Only the chown after the rename was refused, as the systemd unit has it. The next write opens the new file.
		return nil
	}
	return err
}

func (f *rotatingFile) Close() error { return f.files.Close() }
