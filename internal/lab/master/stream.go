package master

import (
	"fmt"
	"net/http"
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
}

// send queues one RecordIO record. On a nil or silent stream it is lost.
func (s *stream) send(kind string, body any) {
	if s == nil || s.silent || s.ending != open {
		return
	}
	record := envelope(kind, body)
	s.unsent = append(fmt.Appendf(s.unsent, "%d\n", len(record)), record...)
}

func (s *stream) fail(message string) {
	s.send("ERROR", member("message", message))
	s.ending = finished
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
		var records []byte
		var how ending
		changed := m.world.View(func() {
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
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		}
	}
}
