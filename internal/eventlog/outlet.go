package eventlog

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// queueLength holds two rounds in which a hundred thousand nodes all move.
	queueLength = 1 << 18
	batchBytes  = 256 << 10
	retryEvery  = time.Second
	// stuckAfter is how long one write may take before it counts as failed.
	stuckAfter = 10 * time.Second
)

// An outlet writes lines to one destination from a goroutine of its own, so
// that a stuck destination holds up nobody.
type outlet struct {
	name   string
	out    io.Writer
	format func(Line, []byte) []byte
	// other is told of this outlet's trouble. It may be nil.
	other *outlet

	mu sync.Mutex
	// queue shares its lines with the other outlet's.
	queue           [][]Line
	queued, dropped int
	// writingSince is zero between writes, and failure is the last one's.
	writingSince time.Time
	failure      error

	// text is the buffer of the outlet's own goroutine.
	text []byte

	wake    chan struct{}
	closing chan struct{}
	done    chan error
}

func newOutlet(name string, out io.Writer, format func(Line, []byte) []byte) *outlet {
	return &outlet{
		name: name, out: out, format: format,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan error, 1),
	}
}

// add queues the lines that fit, and never waits. They must not be changed afterwards. A nil outlet takes anything.
func (o *outlet) add(lines ...Line) {
	if o == nil {
		return
	}
	o.mu.Lock()
	fit := min(len(lines), queueLength-o.queued)
	beginsToDrop := fit < len(lines) && o.dropped == 0
	if fit > 0 {
		o.queue = append(o.queue, lines[:fit])
	}
	o.queued, o.dropped = o.queued+fit, o.dropped+len(lines)-fit
	o.mu.Unlock()

	select {
	case o.wake <- struct{}{}:
	default:
	}
	if beginsToDrop {
		o.other.add(notice(linesDropped, o.name+" is losing lines until it catches up"))
	}
}

// take empties the queue. Any dropped lines came after those in it.
func (o *outlet) take() [][]Line {
	o.mu.Lock()
	lines, dropped := o.queue, o.dropped
	o.queue, o.queued, o.dropped = nil, 0, 0
	o.mu.Unlock()

	if dropped > 0 {
		loss := notice(linesDropped, o.name+" lost "+units.Counted(dropped, "line"))
		loss.Count = dropped
		lines = append(lines, []Line{loss})
		o.other.add(loss)
	}
	return lines
}

func (o *outlet) run() error {
	if file, ok := o.out.(*rotatingFile); ok {
		defer file.Close()
	}
	for {
		select {
		case <-o.wake:
			if err := o.flush(); err != nil {
				return err
			}
		case <-o.closing:
			return o.flush()
		}
	}
}

func (o *outlet) flush() error {
	for queue := o.take(); len(queue) > 0; queue = o.take() {
		for _, lines := range queue {
			for _, line := range lines {
				o.text = o.format(line, o.text)
				if err := o.writeFrom(batchBytes); err != nil {
					return err
				}
			}
		}
		if err := o.writeFrom(1); err != nil {
			return err
		}
	}
	return nil
}

// writeFrom writes the text once it has so many bytes.
func (o *outlet) writeFrom(bytes int) error {
	if len(o.text) < bytes {
		return nil
	}
	if err := o.write(o.text); err != nil {
		return fmt.Errorf("the last lines of %s are lost: %w", o.name, err)
	}
	o.text = o.text[:0]
	return nil
}

// write tries until it works or the log closes, so that a disk that is
// full for a while costs no line.
func (o *outlet) write(batch []byte) error {
	n, cause := o.try(batch)
	if cause == nil {
		return nil
	}
	failedAt := time.Now()
	o.other.add(notice(grow.ReasonLogWriteFailed, fmt.Sprintf("lines for %s wait in memory: %v", o.name, cause)))
	for err, lastTry := cause, false; err != nil; {
		select {
		case <-time.After(retryEvery):
		case <-o.closing:
			lastTry = true
		}
		batch = batch[n:]
		if n, err = o.try(batch); err != nil && lastTry {
			return err
		}
	}
	o.addToBoth(notice(grow.ReasonLogWriteFailed, fmt.Sprintf("%s works again after %s of: %v", o.name, time.Since(failedAt).Round(time.Second), cause)))
	return nil
}

func (o *outlet) try(batch []byte) (int, error) {
	o.mu.Lock()
	o.writingSince = time.Now()
	o.mu.Unlock()
	n, err := o.out.Write(batch)
	o.mu.Lock()
	o.writingSince, o.failure = time.Time{}, err
	o.mu.Unlock()
	return n, err
}

func (o *outlet) err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.failure != nil:
		return fmt.Errorf("lines for %s wait in memory: %w", o.name, o.failure)
	case !o.writingSince.IsZero() && time.Since(o.writingSince) > stuckAfter:
		return fmt.Errorf("lines for %s wait in memory: a write has not returned within %s", o.name, stuckAfter)
	}
	return nil
}

func (o *outlet) addToBoth(line Line) {
	o.add(line)
	o.other.add(line)
}

func notice(why heartbeat.Reason, detail string) Line {
	return LineOf(grow.Event{Kind: grow.Noticed, Reason: why, Detail: detail})
}
