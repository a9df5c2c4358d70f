package framework

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestStoppingLeavesTheFrameworkRegistered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, nil)
		wantEqual(t, expect[Subscribed](r.start()), Subscribed{FrameworkID: "fw-1", Master: "m1:5050"})
		wantError(t, r.Run(t.Context(), func(Event) {}), "already running")
		r.stop()
		wantEqual(t, <-r.result, nil)
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE")
		if master.seen(callSubscribe)[0].request.Context().Err() == nil {
			t.Error("the stream is still open")
		}
	})
}

func TestSilentStreamIsDroppedAfterFiveHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		for _, record := range []string{heartbeatEvent, `{"type":"NOT_YET_INVENTED","novelty":[1]}`, heartbeatEvent} {
			time.Sleep(99 * time.Second)
			master.emit(record)
		}
		lastHeard := time.Now()
		r.expectDisconnected("5 missed heartbeats")
		wantEqual(t, time.Since(lastHeard), 5*20*time.Second)
		wantEqual(t, expect[Subscribed](r).FrameworkID, "fw-1")
	})
}

func TestSlowHandlerIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, nil)
		r.onEvent = func(Event) { time.Sleep(110 * time.Second) }
		expect[Subscribed](r.start())
		master.emit(updateEvent("a", ""), updateEvent("b", ""), updateEvent("c", ""))
		for _, task := range []string{"a", "b", "c"} {
			wantEqual(t, expect[Update](r).TaskID, task)
		}
	})
}

func TestFailedAttemptIsExplainedAndKeepsTheID(t *testing.T) {
	headersOnly := func(w http.ResponseWriter, call received) {
		streamOnly(heartbeatEvent)(w, call)
		hang(w, call)
	}
	for name, test := range map[string]struct {
		fault answer
		want  string
	}{
		"no reply":      {hang, "not confirmed within 15s"},
		"no SUBSCRIBED": {headersOnly, "not confirmed within 15s"},
		"hang-up":       {hangUp, "no answer"},
		"login":         {reply(http.StatusUnauthorized, "401 Unauthorized."), "login refused"},
		"election":      {reply(http.StatusServiceUnavailable, "No leader elected"), "no leader"},
		"wrong path":    {reply(http.StatusNotFound, ""), "check the port and the path"},
		"web page":      {reply(http.StatusOK, "<html>"), "no Mesos-Stream-Id"},
		"escape codes":  {reply(http.StatusBadGateway, "bad\x1b[2J\r\ngateway"), "HTTP 502: bad [2J gateway"},
		"ACL":           {streamOnly(errorEvent("Not authorized to register framework  with roles { web }")), "master's ACLs"},
		"principal":     {streamOnly(errorEvent("Changing framework's principal is not allowed.")), "principal is not allowed"},
		"bad JSON":      {streamOnly(`{"type":`), "cannot be read"},
		"empty id":      {streamOnly(subscribedEvent("")), "no framework id"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := oneMaster(t, Config{ID: "saved"}, once(callSubscribe, test.fault))
				r.start().expectDisconnected(test.want)
				wantEqual(t, expect[Subscribed](r).FrameworkID, "saved")
			})
		})
	}
}

func TestRemovedFrameworkRegistersAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := oneMaster(t, Config{ID: "saved"}, once(callSubscribe, streamOnly(errorEvent("Framework has been removed"))))
		r.start().expectDisconnected("has been removed")
		wantEqual(t, expect[Removed](r).FrameworkID, "saved")
		wantEqual(t, expect[Subscribed](r).FrameworkID, "fw-1")
	})
}

func TestSuccessorIsLeftInCharge(t *testing.T) {
	stepsAside := func(r *rig, master *scriptedMaster, history string) {
		master.emit(errorEvent("Framework failed over"))
		if err := <-r.result; !errors.Is(err, ErrFailedOver) {
			r.tb.Errorf("Run returned %v", err)
		}
		wantHistory(r.tb, master, history)
	}
	t.Run("told by the stream", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r, master := subscribedTo(t, nil)
			stepsAside(r, master, "SUBSCRIBE")
		})
	})
	t.Run("told by a refused call first", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r, master := subscribedTo(t, always(callRevive, reply(http.StatusBadRequest, "The stream ID 'stream-1' included in this request didn't match")))
			r.Revive(nil)
			time.Sleep(lastWordTimeout / 2)
			stepsAside(r, master, "SUBSCRIBE REVIVE")
		})
	})
	t.Run("but our own late attempt is no successor", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r, master := oneMaster(t, Config{ID: "saved"}, once(callSubscribe, hang))
			r.start().expectDisconnected("not confirmed")
			expect[Subscribed](r)
			master.emit(errorEvent("Framework failed over"))
			r.expectDisconnected("earlier attempt of ours")
			expect[Subscribed](r)
			stepsAside(r, master, "SUBSCRIBE SUBSCRIBE SUBSCRIBE")
		})
	})
}

func TestBackoffGrowsUntilASubscriptionHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		wantWait := func(most time.Duration) time.Duration {
			t.Helper()
			master.closeStream()
			r.expectDisconnected("closed the event stream")
			lost := time.Now()
			expect[Subscribed](r)
			waited := time.Since(lost)
			if waited < most/2 || waited > most {
				t.Errorf("waited %s, want %s to %s", waited, most/2, most)
			}
			return waited
		}
		for _, most := range []time.Duration{200, 400, 800, 1600, 3200} {
			wantWait(most * time.Millisecond)
		}
		if a, b, c := wantWait(5*time.Second), wantWait(5*time.Second), wantWait(5*time.Second); a == b && b == c {
			t.Error("there is no jitter")
		}
		r.expectCalm()
		wantWait(200 * time.Millisecond)
	})
}

func TestRootIsGivenUpOnlyWhenAMasterRefusesIt(t *testing.T) {
	refusal := streamOnly(errorEvent("User 'root' is not allowed to run frameworks without --root_submissions set"))
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{NonRootUser: "hpc"}, once(callSubscribe, refusal))
		expect[Subscribed](r.start())
		users := convert(master.seen(callSubscribe), func(call received) string { return call.Subscribe.Framework.User })
		wantEqual(t, users, []string{"root", "hpc"})
	})
	synctest.Test(t, func(t *testing.T) {
		r, _ := oneMaster(t, Config{}, always(callSubscribe, refusal))
		r.start().expectDisconnected("an account other than root as --user")
	})
}

func TestNoConnectionOutlivesASubscriptionThatHadAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		var dials atomic.Int32
		dial := r.client.Load().transport.DialContext
		r.SetCredentials(Config{})
		reloaded := r.client.Load().transport
		reloaded.Proxy, reloaded.DialContext = nil, func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, network, address)
		}
		r.Revive(nil)
		synctest.Wait()
		master.closeStream()
		expect[Disconnected](r)
		expect[Subscribed](r)
		wantEqual(t, dials.Load(), 2)
	})
}
