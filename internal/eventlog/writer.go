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
	defaultMaxBytes = 50 << 20
	defaultFiles    = 10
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
	// MayRotate, if set, can put rotation off while someone still needs the oldest file.
	MayRotate func() bool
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

// Open starts a writer, which must be closed.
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
	file := newFile(options.Dir, cmp.Or(options.MaxBytes, defaultMaxBytes), cmp.Or(options.Files, defaultFiles))
	log := newOutlet("the heartbeat log", file, Line.AppendJSON)
	file.mayRotate = options.MayRotate
	file.stuck = func(err error) {
		log.addToBoth(notice(grow.ReasonLogWriteFailed, fmt.Sprintf("it grows past its limit until it can be rotated; close any program that holds it: %v", err)))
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
	w := &Writer{}
	w.close = sync.OnceValue(w.drain)
	if console != nil && log != nil {
		console.other, log.other = log, console
	}
	for _, o := range []*outlet{log, console} {
		if o != nil {
			w.outlets = append(w.outlets, o)
			go func() { o.done <- o.run() }()
		}
	}
	return w
}

// Record writes a line for each event.
func (w *Writer) Record(events ...grow.Event) {
	if len(events) == 0 {
		return
	}
	lines := make([]Line, len(events))
	for i, event := range events {
		lines[i] = LineOf(event)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range events {
		if event.Reason == grow.ReasonStandby || event.Reason == grow.ReasonDeposed {
			// The next summary does not speak for the time out of office.
			w.summarizedAt = time.Time{}
		}
	}
	w.send(lines)
}

// Summarize writes a line for each pool of an overview. Call it after recording
// the events that led to it: a review corrects its count of nodes by the summary.
func (w *Writer) Summarize(status grow.Status) {
	if status.AnotherIsActive {
		return
	}
	if status.Time.IsZero() {
		status.Time = time.Now()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var period time.Duration
	if !w.summarizedAt.IsZero() {
		period = max(status.Time.Sub(w.summarizedAt), 0)
	}
	w.summarizedAt = status.Time
	w.send(summaryLines(status, period))
}

func (w *Writer) send(lines []Line) {
	for _, o := range w.outlets {
		o.add(lines...)
	}
}

// Err says why a destination does not take lines now.
func (w *Writer) Err() (err error) {
	for _, o := range w.outlets {
		err = errors.Join(err, o.err())
	}
	return err
}

// Close writes what is queued, and gives up on a destination that is stuck.
// Lines recorded after it go nowhere.
func (w *Writer) Close() error { return w.close() }

func (w *Writer) drain() error {
	var errs []error
	// The log goes first, so that the console can still tell of its failure.
	for _, o := range w.outlets {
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
