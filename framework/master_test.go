package framework

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// received is a call as a master saw it.
type received struct {
	wireCall
	body    []byte
	request *http.Request
	at      time.Time
}

// script answers a call in place of the master, or returns false to let the master answer.
type script func(http.ResponseWriter, received) bool

// scriptedMaster accepts every call unless its script says otherwise. It sends
// no heartbeats of its own.
type scriptedMaster struct {
	script script

	mu      sync.Mutex
	calls   []received
	streams []chan string // an empty record closes one
}

func (m *scriptedMaster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := received{request: r, at: time.Now()}
	call.body, _ = io.ReadAll(r.Body)
	if json.Unmarshal(call.body, &call.wireCall) != nil || r.Header.Get("Content-Type") != "application/json" {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	m.mu.Lock()
	m.calls = append(m.calls, call)
	m.mu.Unlock()
	switch {
	case m.script != nil && m.script(w, call):
	case call.Type == callSubscribe:
		m.serveStream(w, call)
	case call.Type == callGetAgents:
		fmt.Fprint(w, `{"type":"GET_AGENTS","get_agents":{"agents":[{"agent_info":{"hostname":"cn01"}}]}}`)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func (m *scriptedMaster) serveStream(w http.ResponseWriter, call received) {
	records := make(chan string, 100)
	m.mu.Lock()
	m.streams = append(m.streams, records)
	number := len(m.streams)
	m.mu.Unlock()

	w.Header().Set(streamIDHeader, fmt.Sprint("stream-", number))
	writeRecord(w, subscribedEvent(cmp.Or(call.FrameworkID.Value, fmt.Sprint("fw-", number))))
	for {
		select {
		case record := <-records:
			if record == "" {
				return
			}
			writeRecord(w, record)
		case <-call.request.Context().Done():
			return
		}
	}
}

// emit sends records on the newest stream.
func (m *scriptedMaster) emit(records ...string) {
	m.mu.Lock()
	stream := m.streams[len(m.streams)-1]
	m.mu.Unlock()
	for _, record := range records {
		stream <- record
	}
}

func (m *scriptedMaster) closeStream() { m.emit("") }

// seen returns the calls of one type, or with "" all of them.
func (m *scriptedMaster) seen(kind callType) []received {
	m.mu.Lock()
	defer m.mu.Unlock()
	var calls []received
	for _, call := range m.calls {
		if kind == "" || call.Type == kind {
			calls = append(calls, call)
		}
	}
	return calls
}

// history lists the types of the calls seen so far.
func (m *scriptedMaster) history() string {
	return strings.Join(convert(m.seen(""), func(call received) string { return string(call.Type) }), " ")
}

func writeRecord(w http.ResponseWriter, record string) {
	fmt.Fprintf(w, "%d\n%s", len(record), record)
	_ = http.NewResponseController(w).Flush()
}

// answer is how a script deals with a call.
type answer func(http.ResponseWriter, received)

func always(kind callType, with answer) script {
	return func(w http.ResponseWriter, call received) bool {
		if call.Type == kind {
			with(w, call)
		}
		return call.Type == kind
	}
}

func once(kind callType, with answer) script {
	first := make(chan struct{}, 1)
	first <- struct{}{}
	return func(w http.ResponseWriter, call received) bool {
		if call.Type != kind {
			return false
		}
		select {
		case <-first:
			with(w, call)
			return true
		default:
			return false
		}
	}
}

func reply(status int, text string) answer {
	return func(w http.ResponseWriter, _ received) {
		w.WriteHeader(status)
		fmt.Fprint(w, text)
	}
}

func redirect(location string) answer {
	return func(w http.ResponseWriter, _ received) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

func acceptAfter(delay time.Duration) answer {
	return func(w http.ResponseWriter, _ received) {
		time.Sleep(delay)
		w.WriteHeader(http.StatusAccepted)
	}
}

func streamOnly(record string) answer {
	return func(w http.ResponseWriter, _ received) {
		w.Header().Set(streamIDHeader, "short-stream")
		writeRecord(w, record)
	}
}

func hang(_ http.ResponseWriter, call received) { <-call.request.Context().Done() }
func hangUp(http.ResponseWriter, received)      { panic(http.ErrAbortHandler) }

const heartbeatEvent = `{"type":"HEARTBEAT"}`

func subscribedEvent(id string) string {
	return fmt.Sprintf(`{"type":"SUBSCRIBED","subscribed":{"framework_id":{"value":%q},"heartbeat_interval_seconds":20.0}}`, id)
}

func errorEvent(message string) string {
	return fmt.Sprintf(`{"type":"ERROR","error":{"message":%q}}`, message)
}

func updateEvent(task, uuid string) string {
	return fmt.Sprintf(`{"type":"UPDATE","update":{"status":{"task_id":{"value":%q},"agent_id":{"value":"S0"},"state":"TASK_RUNNING","uuid":%q}}}`, task, uuid)
}
