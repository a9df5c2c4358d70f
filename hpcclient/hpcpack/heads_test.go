package hpcpack

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
)

func both(handler http.HandlerFunc) routes { return routes{demandCall: handler, drainCall: handler} }

func askDemand(ctx context.Context, c *Client) error {
	_, err := c.Demand(ctx)
	return err
}

func drainOne(ctx context.Context, c *Client) error { return c.drain(ctx, []string{"CN01"}) }

func breakOff(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Length", "100")
	ok("{}")(w, r)
}

func TestFailover(t *testing.T) {
	for name, test := range map[string]struct {
		call  func(context.Context, *Client) error
		first http.HandlerFunc
		// tries is how often the first head is asked, before the second takes over for good.
		tries int
		// sameCall is whether the second head gets the call that failed.
		sameCall bool
	}{
		"read, 404":       {askDemand, answer(404, ""), 1, true},
		"read, 500":       {askDemand, answer(500, ""), 2, true},
		"read, hang-up":   {askDemand, hangUp, 2, true},
		"read, cut short": {askDemand, breakOff, 1, true},
		"read, 401":       {askDemand, answer(401, ""), 1, false},
		"read, HTML":      {askDemand, ok("<html>"), 1, false},
		"change, 404":     {drainOne, answer(404, ""), 1, true},
		"change, 500":     {drainOne, answer(500, ""), 1, false},
		"change, 503":     {drainOne, answer(503, ""), 1, false},
		"change, hang-up": {drainOne, hangUp, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := startHead(t, both(test.first)), startHead(t, both(ok("{}")))
			client := clientFor(first, second)
			wantEqual(t, test.call(t.Context(), client) == nil, test.sameCall)
			wantEqual(t, len(second.take()) == 1, test.sameCall)

			wantSuccess(t, test.call(t.Context(), client))
			wantEqual(t, len(first.take()), test.tries)
			wantEqual(t, len(second.take()), 1)
		})
	}
}

func TestHeadsThatCannotBeReachedArePassedOver(t *testing.T) {
	untrusted := startHead(t, both(ok("{}")), presenting(issue("stranger", nil)))
	working := startHead(t, both(ok("{}")))
	wantSuccess(t, askDemand(t.Context(), clientFor(deadHead(t), untrusted, working)))
	wantSuccess(t, drainOne(t.Context(), clientFor(deadHead(t), untrusted, working)))
	wantEqual(t, untrusted.take(), nil)
	wantEqual(t, working.takeCalls(), []string{demandCall, drainCall})
}

func TestTimeOut(t *testing.T) {
	t.Parallel()
	first, second := startHead(t, both(hang)), startHead(t, both(ok("{}")))
	config := configFor(first, second)
	config.Timeout = 700 * time.Millisecond

	wantSuccess(t, askDemand(t.Context(), must(New(config))))
	client := must(New(config))
	wantError(t, drainOne(t.Context(), client), drainCall, "no answer in time")
	wantEqual(t, second.takeCalls(), []string{demandCall})
	wantSuccess(t, drainOne(t.Context(), client))
	wantEqual(t, first.takeCalls(), []string{demandCall, drainCall})
}

func TestHeadThatOutlastsTheCallersDeadlineIsLeft(t *testing.T) {
	t.Parallel()
	first, second := startHead(t, both(hang)), startHead(t, both(ok("{}")))
	client := clientFor(first, second)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if err := askDemand(ctx, client); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the deadline", err)
	}
	wantSuccess(t, askDemand(t.Context(), client))
	wantEqual(t, first.takeCalls(), []string{demandCall})
}

func TestStaysWithAHeadThatIsNotAtFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := startHead(t, both(inTurn(
		answer(400, `{"Message":"CN01 is not Online"}`),
		func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		ok("{}"),
	)))
	second := startHead(t, nil)
	client := clientFor(first, second)

	wantError(t, drainOne(t.Context(), client), "HTTP 400", "CN01 is not Online")
	if err := askDemand(ctx, client); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
	wantSuccess(t, askDemand(t.Context(), client))
	wantEqual(t, second.take(), nil)
}

func TestErrorNamesEveryHeadOnOneLine(t *testing.T) {
	dead, broken := deadHead(t), startHead(t, both(answer(500, "monitoring\r\nis down")))
	err := askDemand(t.Context(), clientFor(dead, broken))
	wantError(t, err, demandCall, dead.url, "refused", broken.url, "HTTP 500", "monitoring is down")
	wantEqual(t, strings.Count(err.Error(), "\n"), 0)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	target := startHead(t, both(ok("{}")))
	head := startHead(t, both(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target.url+r.RequestURI, http.StatusTemporaryRedirect)
	}))
	wantError(t, askDemand(t.Context(), clientFor(head)), "not followed", target.url)
	wantError(t, drainOne(t.Context(), clientFor(head)), "not followed")
	wantEqual(t, target.take(), nil)
}
