// Package eventlog writes the heartbeat log and the console, and defines their lines.
package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// What zero [Options] stand for.
const (
	DefaultMaxBytes = 50 << 20
	DefaultFiles    = 10
)

// closeTimeout is how long Close waits for a stuck destination.
const closeTimeout = 5 * time.Second

// Options says where the lines go.
type Options struct {
	// Dir holds the log, and is made if need be. If it is empty, no file is written.
	Dir string
	// MaxBytes is the size at which a file is rotated.
	MaxBytes int64
	// Files is how many rotated files are kept, besides the one being written.
	Files int
	// Console may be nil.
	Console io.Writer
	// ConsoleFormat is "text", "json" or "auto", which is text on a terminal.
	ConsoleFormat string
}

// Writer takes lines from any goroutine, and makes none of them wait.
type Writer struct {
	outlets []*outlet
	close   func() error

	// mu gives all outlets the lines in one order.
	mu           sync.Mutex
	summarizedAt time.Time
}

// Open starts a journal, which must be closed.
func Open(options Options) (*Writer, error) {
	if options.MaxBytes < 0 || options.Files < 0 {
		return nil, errors.New("the heartbeat log's size and number of files must not be negative")
	}
	console, err := consoleOutlet(options)
	if err != nil {
		return nil, err
	}
	if options.Dir == "" {
		return start(console, nil), nil
	}
	file := newFile(options.Dir, cmp.Or(options.MaxBytes, DefaultMaxBytes), cmp.Or(options.Files, DefaultFiles))
	log := newOutlet("the heartbeat log", file, Line.AppendJSON)
	file.stuck = func(err error) {
		log.tellBoth(notice(writeFailed, fmt.Sprintf("it grows past its limit until it can be rotated; close any program that holds it: %v", err)))
	}
	return start(console, log), nil
}

func consoleOutlet(options Options) (*outlet, error) {
	format := cmp.Or(options.ConsoleFormat, "auto")
	switch {
	case format != "auto" && format != "text" && format != "json":
		return nil, fmt.Errorf("%q is no console format: use auto, text or json", format)
	case options.Console == nil:
		return nil, nil
	case format == "json" || format == "auto" && !plain.IsTerminal(options.Console):
		return newOutlet("the console", options.Console, Line.AppendJSON), nil
	}
	text := &consoleText{columns: Columns{Zone: time.Local, Colour: plain.WantsColour(options.Console)}, figures: map[string]string{}}
	return newOutlet("the console", options.Console, text.append), nil
}

// start runs those of the outlets that are not nil.
func start(console, log *outlet) *Writer {
	j := &Writer{}
	j.close = sync.OnceValue(j.drain)
	if console != nil && log != nil {
		console.other, log.other = log, console
	}
	for _, o := range []*outlet{log, console} {
		if o != nil {
			j.outlets = append(j.outlets, o)
			go func() { o.done <- o.run() }()
		}
	}
	return j
}

// Record writes a line for each event.
func (j *Writer) Record(events ...grow.Event) {
	if len(events) == 0 {
		return
	}
	lines := make([]Line, len(events))
	for i, event := range events {
		lines[i] = LineOf(event)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, event := range events {
		if event.Reason == "standby" || event.Reason == "deposed" {
			// The next summary does not speak for the time out of office.
			j.summarizedAt = time.Time{}
		}
	}
	j.send(lines)
}

// Summarize writes a line for each pool. Call it after recording the events
// that led to the status: a review corrects its count of nodes by the summary.
func (j *Writer) Summarize(status grow.Status) {
	if status.Time.IsZero() {
		status.Time = time.Now()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	var period time.Duration
	if !j.summarizedAt.IsZero() {
		period = max(status.Time.Sub(j.summarizedAt), 0)
	}
	j.summarizedAt = status.Time
	j.send(summaryLines(status, period))
}

func (j *Writer) send(lines []Line) {
	for _, o := range j.outlets {
		o.add(lines...)
	}
}

// Err says why a destination does not take lines now.
func (j *Writer) Err() (err error) {
	for _, o := range j.outlets {
		err = errors.Join(err, o.err())
	}
	return err
}

// Close writes what is queued, and gives up on a destination that is stuck.
// Lines recorded after it go nowhere.
func (j *Writer) Close() error { return j.close() }

func (j *Writer) drain() error {
	var errs []error
	// The log goes first, so that the console can still tell of its failure.
	for _, o := range j.outlets {
		close(o.closing)
		select {
		case err := <-o.done:
			errs = append(errs, err)
		case <-time.After(closeTimeout):
			errs = append(errs, fmt.Errorf("the last lines of %s are lost: it did not take them within %s", o.name, closeTimeout))
		}
	}
	return errors.Join(errs...)
}
