package batch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

type stream string

const (
	stdout stream = "stdout"
	stderr stream = "stderr"
)

// source is whose output a line is. An MPI proxy has no rank.
type source struct {
	Rank *int   `json:"rank,omitempty"`
	Host string `json:"host"`
}

func (s source) mark() string {
	if s.Rank == nil {
		return "[" + plain.Line(s.Host) + "] "
	}
	return "[" + strconv.Itoa(*s.Rank) + "] "
}

// Screen is one of the process's two streams.
type Screen struct {
	io.Writer
	Terminal bool
}

// Console is where a run's output and messages go. Tasks' lines wait for the
// reader; the run's own messages are queued, so that it never does.
type Console struct {
	Stdout, Stderr Screen
	JSON           bool // stdout carries records in place of marked lines
	Quiet          bool // only what went wrong for good is said

	broken context.Context // ends at the first failure to write, which is its cause
	fail   context.CancelCauseFunc

	writing sync.Mutex
	drawn   int // the width of the progress line on the screen

	mu       sync.Mutex
	queued   []message
	progress string
	flushing bool
}

type message struct {
	to   stream
	text []byte
}

func (c *Console) notef(format string, args ...any) {
	if !c.Quiet {
		c.warnf(format, args...)
	}
}

func (c *Console) warnf(format string, args ...any) {
	c.queue(message{stderr, []byte("hpcpool exec: " + plain.Line(fmt.Sprintf(format, args...)) + "\n")})
}

func (c *Console) showProgress(progress string) {
	if !c.Stderr.Terminal || c.Quiet {
		return
	}
	c.mu.Lock()
	changed := c.progress != progress
	c.progress = progress
	c.mu.Unlock()
	if changed {
		c.queue()
	}
}

func (c *Console) queue(messages ...message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queued = append(c.queued, messages...); !c.flushing {
		c.flushing = true
		go c.write()
	}
}

// show writes a task's lines, with nothing between them.
func (c *Console) show(from source, on stream, lines [][]byte) {
	if len(lines) == 0 {
		return
	}
	var text []byte
	mark := from.mark()
	for _, line := range lines {
		if c.JSON {
			text = append(text, outputRecord(from, on, line)...)
			continue
		}
		if c.screen(on).Terminal {
			line = inert(line)
		}
		text = append(append(append(text, mark...), line...), '\n')
	}
	if c.JSON {
		on = stdout
	}
	c.write(message{on, text})
}

// inert keeps tabs, drops the CR of a Windows line, and spells out other control characters.
func inert(line []byte) []byte {
	cells := strings.Split(string(bytes.TrimSuffix(line, []byte{'\r'})), "\t")
	for i, cell := range cells {
		cells[i] = plain.Line(cell)
	}
	return []byte(strings.Join(cells, "\t"))
}

func (c *Console) screen(s stream) Screen {
	if s == stdout {
		return c.Stdout
	}
	return c.Stderr
}

// write sends what is queued and then the messages, above the progress line.
func (c *Console) write(messages ...message) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	messages, c.queued, c.flushing = append(c.queued, messages...), nil, false
	progress := c.progress
	c.mu.Unlock()

	if c.drawn > 0 {
		fmt.Fprintf(c.Stderr, "\r%*s\r", c.drawn, "")
	}
	for _, m := range messages {
		if _, err := c.screen(m.to).Write(m.text); err != nil {
			c.fail(fmt.Errorf("writing the output: %w", err))
		}
	}
	if c.drawn = len(progress); c.drawn > 0 {
		fmt.Fprint(c.Stderr, progress)
	}
}

// fault is the first failure to write.
func (c *Console) fault() error { return context.Cause(c.broken) }

// finish writes all that is queued, unless ctx ends and the reader is stuck.
// Output that could not be written spoils a success.
func (c *Console) finish(ctx context.Context, result Result) Result {
	c.showProgress("")
	c.summarize(result)
	written := make(chan struct{})
	go func() {
		c.write()
		close(written)
	}()
	select {
	case <-written:
	case <-ctx.Done():
		select {
		case <-written:
		case <-time.After(time.Second):
		}
	}
	if err := c.fault(); err != nil && result.Outcome == Succeeded {
		result.Outcome, result.Err = Broken, err
	}
	return result
}
