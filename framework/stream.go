package framework

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const missedHeartbeats = 5

// stream reads the events of one SUBSCRIBE response.
type stream struct {
	ctx     context.Context // of the request
	abort   context.CancelCauseFunc
	body    io.Reader
	records *bufio.Reader
	silence time.Duration // how long one read may wait; zero until SUBSCRIBED says
}

func newStream(ctx context.Context, abort context.CancelCauseFunc, body io.Reader) *stream {
	s := &stream{ctx: ctx, abort: abort, body: body}
	s.records = bufio.NewReaderSize(s, 64<<10)
	return s
}

// Read counts as silence only the time spent waiting for bytes, so that neither
// a huge event nor a slow handler is mistaken for a dead master.
func (s *stream) Read(p []byte) (int, error) {
	if s.silence > 0 {
		watchdog := time.AfterFunc(s.silence, func() {
			s.abort(fmt.Errorf("silent for %s, which is %d missed heartbeats", s.silence, missedHeartbeats))
		})
		defer watchdog.Stop()
	}
	return s.body.Read(p)
}

// next returns the next notice that has an event.
func (s *stream) next() (notice, error) {
	for {
		record, err := readRecord(s.records)
		if err != nil {
			return notice{}, s.explain(err)
		}
		if next, err := decodeEvent(record); err != nil || next.event != nil {
			return next, err
		}
	}
}

func (s *stream) explain(err error) error {
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case errors.Is(err, io.EOF):
		return errors.New("it closed the event stream")
	}
	return fmt.Errorf("the event stream broke: %w", err)
}

// awaitSubscribed reads up to the SUBSCRIBED event and returns its framework id.
func (s *stream) awaitSubscribed() (string, error) {
	for {
		next, err := s.next()
		if err != nil {
			return "", err
		}
		if subscribed, ok := next.event.(Subscribed); ok {
			s.silence = missedHeartbeats * next.heartbeat
			return subscribed.FrameworkID, nil
		}
	}
}

// forward sends on the remaining notices, and returns why the stream ended.
func (s *stream) forward(notices chan<- notice) error {
	for {
		next, err := s.next()
		if err != nil {
			return err
		}
		if _, repeated := next.event.(Subscribed); repeated {
			continue
		}
		select {
		case notices <- next:
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}
