package head

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"reflect"
	"time"
)

// Fault is a way in which a route answers badly.
type Fault int

// The faults of a route. Only with the last three does the request take effect.
const (
	healthy     Fault = iota
	Hang              // no answer until the fault is cleared
	ServerError       // 500 with JSON, HTML and nothing in turn
	HTMLPage          // 200, as from a proxy's login page
	EmptyList         // 200 with [], or {} for the grow decision
	Oversized         // 200 with a gibibyte of white space in a list
	PartialList       // the first half of a list
	CutOffJSON        // the first half of the bytes
	LostReply         // ServerError after doing the work
)

func (f Fault) reachesHead() bool { return f == healthy || f >= PartialList }

// awaitTurn counts a request and holds it while its route is slow or hangs. It
// gives the fault that then applies, and whether the client is still present.
func (h *Head) awaitTurn(ctx context.Context, route Route) (fault Fault, present bool) {
	var delay time.Duration
	h.world.Do(func() {
		h.requests[route]++
		delay = h.delay
	})
	select {
	case <-ctx.Done():
		return healthy, false
	case <-time.After(delay):
	}
	for {
		changed := h.world.View(func() { fault = cmp.Or(h.routeFaults[route], h.routeFaults[AllRoutes]) })
		if fault != Hang {
			return fault, true
		}
		select {
		case <-ctx.Done():
			return healthy, false
		case <-changed:
		}
	}
}

func (h *Head) writeReply(w http.ResponseWriter, route Route, answer reply, fault Fault) {
	switch {
	case fault == ServerError || fault == LostReply:
		h.writeServerError(w)
	case fault == HTMLPage:
		writePage(w, http.StatusOK)
	case fault == EmptyList && route == GrowDecision:
		writeJSON(w, http.StatusOK, []byte("{}"))
	case fault == EmptyList:
		writeJSON(w, http.StatusOK, []byte("[]"))
	case fault == Oversized:
		writeOversized(w)
	case fault == CutOffJSON && answer.status == http.StatusOK:
		body := answer.encode()
		writeJSON(w, http.StatusOK, body[:len(body)/2])
	case fault == PartialList && reflect.TypeOf(answer.body).Kind() == reflect.Slice:
		list := reflect.ValueOf(answer.body)
		success(list.Slice(0, list.Len()/2).Interface()).write(w)
	default:
		answer.write(w)
	}
}

func (h *Head) writeServerError(w http.ResponseWriter) {
	var turn int
	h.world.Do(func() {
		turn = h.serverErrors % 3
		h.serverErrors++
	})
	switch turn {
	case 0:
		failure(http.StatusInternalServerError, "An error has occurred.").write(w)
	case 1:
		writePage(w, http.StatusInternalServerError)
	default:
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func writeOversized(w http.ResponseWriter) {
	writeJSON(w, http.StatusOK, []byte("["))
	mebibyte := bytes.Repeat([]byte(" "), 1<<20)
	for range 1 << 10 {
		if _, err := w.Write(mebibyte); err != nil {
			return
		}
	}
	_, _ = w.Write([]byte("]"))
}
