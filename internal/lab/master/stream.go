package master

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

type ending int

const (
	open     ending = iota
	finished        // with the final chunk
	cutOff          // without it
)

// stream buffers a subscription's events, so a slow reader holds up no one.
type stream struct {
	id        string
	framework *framework
	unsent    []byte
	ending    ending
	silent    bool
	wake      chan struct{}
}

func newStream() *stream {
	return &stream{id: world.NewUUID().String(), wake: make(chan struct{}, 1)}
}

// send queues one RecordIO record. On a nil or silent stream it is lost.
func (s *stream) send(e event) {
	if s == nil || s.silent || s.ending != open {
		return
	}
	record, err := json.Marshal(e)
	if err != nil {
		panic(err) // events hold nothing that JSON cannot express
	}
	s.unsent = append(fmt.Appendf(s.unsent, "%d\n", len(record)), record...)
	s.signal()
}

func (s *stream) fail(message string) {
	s.send(event{Type: "ERROR", Error: &errorEvent{message}})
	s.end(finished)
}

func (s *stream) end(how ending) {
	s.ending = how
	s.signal()
}

func (s *stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (m *Master) serveStream(w http.ResponseWriter, r *http.Request, s *stream) {
	defer m.world.Do(func() {
		if !s.silent { // nothing crosses a silent connection, not even its end
			m.connectionLost(s)
		}
	})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(streamHeader, s.id)
	for {
		select {
		case <-r.Context().Done():
			return
		case <-s.wake:
		}
		var records []byte
		var how ending
		m.world.View(func() {
			records, s.unsent = s.unsent, nil
			if !s.silent {
				how = s.ending
			}
		})
		if _, err := w.Write(records); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		if how == cutOff {
			panic(http.ErrAbortHandler)
		}
		if how == finished {
			return
		}
	}
}
