package hpcpack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

// call is one use of a route.
type call struct {
	method string
	route  Route
	body   []byte
	// decode takes a read's reply. It is nil for a change, whose reply is ignored.
	decode func(reply []byte) error
}

func (c call) isRead() bool { return c.decode != nil }

// heads sends each call to whichever of a cluster's head nodes answers.
type heads struct {
	bases   []string
	current atomic.Int64 // The index in bases at which the next call starts.
	web     web.Client
}

// read makes a call that is safe to repeat, and returns its decoded reply.
func read[T any](ctx context.Context, h *heads, c call, decode func([]byte) (T, error)) (T, error) {
	var result T
	c.decode = func(reply []byte) (err error) {
		result, err = decode(reply)
		return err
	}
	err := h.do(ctx, c)
	return result, err
}

func get(route Route) call { return call{method: http.MethodGet, route: route} }

func post[T []string | nodeSelection | newGroup](route Route, body T) call {
	encoded, _ := json.Marshal(body) // These types hold only strings, so it cannot fail.
	return call{method: http.MethodPost, route: route, body: encoded}
}

func (h *heads) do(ctx context.Context, c call) error {
	var causes headErrors
	count := int64(len(h.bases))
	first := h.current.Load()
	for turn := range count {
		if err := ctx.Err(); err != nil {
			causes = append(causes, err)
			break
		}
		at := (first + turn) % count
		connected, err := h.exchange(ctx, h.bases[at], c)
		if err == nil {
			h.current.Store(at)
			return nil
		}
		causes = append(causes, fmt.Errorf("%s: %w", h.bases[at], err))
		if ctx.Err() == context.Canceled || isRejection(statusOf(err)) {
			break // Neither is the head's fault.
		}
		// Moving on even when this call ends here keeps a head that hangs past
		// the caller's deadline, or talks nonsense, from getting every call.
		h.current.CompareAndSwap(at, (at+1)%count)
		if ctx.Err() != nil || !mayTryNext(c, connected, err) {
			break
		}
	}
	return fmt.Errorf("%s %s: %w", c.method, c.route, causes)
}

// mayTryNext lets a change go to another head only if it surely was not carried out.
func mayTryNext(c call, connected bool, err error) bool {
	status := statusOf(err)
	switch {
	case !connected || lacksRoute(status):
		return true
	case !c.isRead() || errors.Is(err, errBadReply):
		return false
	default:
		return status == 0 || status >= http.StatusInternalServerError
	}
}
