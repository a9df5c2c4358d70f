package framework

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLaunchesOrKillsInARowOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, func(w http.ResponseWriter, call received) bool {
			return call.Type != callSubscribe && always(call.Type, acceptAfter(time.Second))(w, call)
		})
		began := time.Now()
		for range laneWidth + 1 {
			r.Launch([]Offer{offerOf(t, fourCPUs)}, plainTask("t"))
		}
		r.Kill(TaskRef{TaskID: "a"})
		r.Kill(TaskRef{TaskID: "b"})
		r.Reconcile(nil)
		r.Decline([]string{"O2"}, time.Hour)
		r.Decline([]string{"O3"}, time.Hour)
		r.Revive(nil)
		wantEqual(t, time.Since(began), 0)
		r.expectCalm()
		wantEqual(t,
			strings.Join(convert(master.seen("")[1:], func(c received) string { return fmt.Sprintf("%s@%s", c.Type, c.at.Sub(began)) }), " "),
			strings.Repeat("ACCEPT@0s ", laneWidth)+"ACCEPT@1s KILL@2s KILL@2s RECONCILE@3s DECLINE@4s DECLINE@5s REVIVE@6s")
	})
}

func TestAcknowledgementFollowsTheHandlerAndPassesOtherCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, always(callReconcile, hang))
		r.onEvent = func(Event) { time.Sleep(time.Second) }
		began := time.Now()
		expect[Subscribed](r.start())
		r.Reconcile(nil)
		master.emit(updateEvent("reconciled", ""), updateEvent("t", "dXVpZA=="))
		time.Sleep(5 * time.Second)

		wantHistory(t, master, "SUBSCRIBE RECONCILE ACKNOWLEDGE")
		ack := master.seen(callAcknowledge)[0]
		wantEqual(t, ack.at.Sub(began), 3*time.Second)
		wantJSON(t, ack.body, `{"framework_id":{"value":"fw-1"},"type":"ACKNOWLEDGE",
			"acknowledge":{"agent_id":{"value":"S0"},"task_id":{"value":"t"},"uuid":"dXVpZA=="}}`)
	})
}

func TestUpdateHandledDuringShutdownIsNotAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, nil)
		r.onEvent = func(event Event) {
			if _, ok := event.(Update); ok {
				r.stop()
			}
		}
		expect[Subscribed](r.start())
		master.emit(updateEvent("t", "dXVpZA=="))
		wantEqual(t, <-r.result, nil)
		wantHistory(t, master, "SUBSCRIBE")
	})
}

func TestCallInDoubtEndsTheSubscription(t *testing.T) {
	faults := map[string]answer{"time-out": hang, "broken connection": hangUp, "bad gateway": reply(http.StatusBadGateway, "<html>")}
	for _, line := range recording(t, "refused-calls") {
		if line.Status != http.StatusBadRequest || strings.HasPrefix(line.Reply, "The stream ID") || line.Reply == "Framework cannot be found" {
			faults[fmt.Sprintf("%d %.20s", line.Status, line.Reply)] = reply(line.Status, line.Reply)
		}
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, master := subscribedTo(t, once(callDecline, fault))
				r.Decline([]string{"O1"}, time.Hour)
				r.Kill(TaskRef{TaskID: "dropped"})
				wantEqual(t, expect[CallFailed](r).Call, "DECLINE")
				r.expectDisconnected("DECLINE failed")
				wantEqual(t, expect[Subscribed](r).FrameworkID, "fw-1")
				r.Revive(nil)
				r.expectCalm()
				wantHistory(t, master, "SUBSCRIBE DECLINE SUBSCRIBE REVIVE")
				wantEqual(t, master.seen(callRevive)[0].request.Header.Get(streamIDHeader), "stream-2")
			})
		})
	}
}

func TestMalformedCallKeepsTheSubscription(t *testing.T) {
	for _, line := range recording(t, "refused-calls") {
		if !strings.HasPrefix(line.Reply, "Failed to") {
			continue
		}
		t.Run(line.Reply[:17], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, master := subscribedTo(t, once(callKill, reply(line.Status, line.Reply)))
				r.Kill(TaskRef{TaskID: "t"})
				r.Revive(nil)
				wantError(t, expect[CallFailed](r).Err, line.Reply[:17])
				r.expectCalm()
				wantHistory(t, master, "SUBSCRIBE KILL REVIVE")
			})
		})
	}
}

func TestFailedLaunchHoldsNoMachine(t *testing.T) {
	for name, test := range map[string]struct {
		offer   Offer
		history string
	}{
		"refused by the master": {offerOf(t, fourCPUs), "SUBSCRIBE ACCEPT DECLINE"},
		"made by the caller":    {Offer{ID: "O1", AgentID: "S0"}, "SUBSCRIBE DECLINE"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, master := subscribedTo(t, always(callAccept, reply(http.StatusBadRequest, "Failed to convert JSON")))
				r.Launch([]Offer{test.offer}, plainTask("t"))
				wantEqual(t, expect[CallFailed](r).Call, "ACCEPT")
				r.expectCalm()
				wantHistory(t, master, test.history)
				wantEqual(t, master.seen(callDecline)[0].Decline.OfferIDs, []wireID{{"O1"}})
			})
		})
	}
}

func TestLaunchOnARescindedOfferIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, always(callAccept, acceptAfter(time.Second)))
		r.Launch([]Offer{offerOf(t, fourCPUs)}, plainTask("used"))
		master.emit(`{"type":"RESCIND","rescind":{"offer_id":{"value":"O1"}}}`, string(recording(t, "updates")[1].Body))
		wantEqual(t, expect[Rescinded](r).OfferID, "O1")
		wantEqual(t, expect[Update](r).Reason, "REASON_INVALID_OFFERS")
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE ACCEPT")
	})
}

func TestCallsWithoutASubscriptionAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, nil)
		r.Launch([]Offer{offerOf(t, fourCPUs)}, plainTask("t"))
		r.Revive(nil)
		expect[Subscribed](r.start())
		r.expectCalm()
		wantHistory(t, master, "SUBSCRIBE")
	})
}

func TestLongListsAreSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		r.Reconcile(make([]TaskRef, 2*maxIDsPerCall+1))
		r.Decline(make([]string, maxIDsPerCall+2), time.Second)
		r.expectCalm()
		wantEqual(t, convert(master.seen(callReconcile), func(c received) int { return len(c.Reconcile.Tasks) }), []int{maxIDsPerCall, maxIDsPerCall, 1})
		wantEqual(t, convert(master.seen(callDecline), func(c received) int { return len(c.Decline.OfferIDs) }), []int{maxIDsPerCall, 2})
	})
}

// launchMany launches over real sockets, and returns how many connections that took.
func launchMany(tb testing.TB, count int) int64 {
	tb.Helper()
	var connections atomic.Int64
	master := &scriptedMaster{}
	server := httptest.NewUnstartedServer(master)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	tb.Cleanup(server.Close)
	r := newRig(tb, Config{Masters: []string{server.URL}}).start()
	expect[Subscribed](r)
	offers := recordedOffers(tb, "resources")[1:2]
	for range count {
		r.Launch(offers, plainTask("t"))
	}
	wantEqual(tb, r.Teardown(tb.Context()), nil)
	wantEqual(tb, len(master.seen(callAccept)), count)
	return connections.Load()
}

func TestLaunchesShareAFewConnections(t *testing.T) {
	if connections := launchMany(t, 500); connections > 4*laneWidth {
		t.Errorf("500 launches opened %d connections", connections)
	}
}

func BenchmarkTenThousandLaunches(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(launchMany(b, 10_000)), "connections")
	}
}
