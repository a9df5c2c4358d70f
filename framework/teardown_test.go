package framework

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestTeardownEndsRunThoughTheStreamClosesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, always(callTeardown, acceptAfter(2*time.Second)))
		time.AfterFunc(time.Second, master.closeStream)
		r.Kill(TaskRef{TaskID: "t"})
		wantEqual(t, r.Teardown(t.Context()), nil)
		wantEqual(t, <-r.result, nil)
		wantEqual(t, r.Teardown(t.Context()), nil)
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE KILL TEARDOWN")
	})
}

func TestTeardownWaitsForASubscriptionAndRepeatsWhenInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, once(callTeardown, hangUp))
		wantEqual(t, r.start().Teardown(t.Context()), nil)
		wantHistory(t, master, "SUBSCRIBE TEARDOWN SUBSCRIBE TEARDOWN")
	})
}

func TestTeardownSaysWhyItFailed(t *testing.T) {
	for want, answers := range map[string]script{
		"login refused":  always(callSubscribe, reply(http.StatusUnauthorized, "")),
		"does not match": always(callTeardown, reply(http.StatusBadRequest, "Authenticated principal 'a' does not match")),
		"deadline":       always(callTeardown, hang),
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := oneMaster(t, Config{}, answers)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				wantError(t, r.start().Teardown(ctx), want)
				wantEqual(t, len(r.result), 0)
				r.stop()
				<-r.result
				wantError(t, r.Teardown(t.Context()), "has stopped")
			})
		})
	}
}

func TestAbandonedTeardownIsNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, always(callKill, acceptAfter(2*time.Second)))
		r.Kill(TaskRef{TaskID: "t"})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, r.Teardown(ctx), "deadline")
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE KILL")
	})
}
