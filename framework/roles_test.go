package framework

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func (r *rig) setRoles(limit time.Duration, roles ...string) error {
	ctx, cancel := context.WithTimeout(r.tb.Context(), limit)
	defer cancel()
	return r.SetRoles(ctx, roles)
}

// expectRoles wants a new subscription of the same framework, with all those roles suppressed.
func (r *rig) expectRoles(master *scriptedMaster, roles ...string) {
	r.tb.Helper()
	wantEqual(r.tb, expect[Subscribed](r).FrameworkID, "fw-1")
	synctest.Wait()
	calls := master.seen(callSubscribe)
	last := calls[len(calls)-1].Subscribe
	wantEqual(r.tb, [][]string{last.Framework.Roles, last.SuppressedRoles}, [][]string{roles, roles})
}

// forRole answers in the master's place whenever a SUBSCRIBE names the role.
func forRole(role string, with answer) script {
	return func(w http.ResponseWriter, call received) bool {
		named := call.Type == callSubscribe && slices.Contains(call.Subscribe.Framework.Roles, role)
		if named {
			with(w, call)
		}
		return named
	}
}

func slowly(http.ResponseWriter, received) bool {
	time.Sleep(time.Second)
	return false
}

func TestNewRolesMakeOneNewSubscription(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, nil)
		wantEqual(t, r.setRoles(time.Millisecond, "b", "a"), nil)
		r.expectDisconnected("new roles")
		r.expectRoles(master, "a", "b")

		wantEqual(t, r.setRoles(time.Millisecond, "a", "b", "a"), nil)
		wantError(t, r.setRoles(time.Millisecond, "bad role"), "space")
		r.expectCalm()
	})
}

func TestRolesCanChangeWhileTheMasterIsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := oneMaster(t, Config{}, slowly)
		r.start()
		synctest.Wait()
		wantEqual(t, r.setRoles(time.Minute, "a", "b"), nil)
		expect[Subscribed](r)
		r.expectDisconnected("new roles")
		r.expectRoles(master, "a", "b")
	})
}

func TestARefusedRoleLeavesTheOldOnes(t *testing.T) {
	for _, message := range []string{"Not authorized to use roles [ theirs ]", "Roles { theirs } are not present in the master's --roles"} {
		synctest.Test(t, func(t *testing.T) {
			r, master := subscribedTo(t, forRole("theirs", streamOnly(errorEvent(message))))
			began := time.Now()
			wantError(t, r.setRoles(time.Minute, "*", "theirs"), message)
			r.expectDisconnected("new roles")
			r.expectDisconnected(message)
			r.expectRoles(master, "*")
			wantEqual(t, time.Since(began), 0)
			r.expectCalm()
		})
	}
}

func TestAFaultIsNoVerdictOnARole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var away atomic.Bool
		r, master := subscribedTo(t, func(w http.ResponseWriter, call received) bool {
			return away.Swap(false) && always(callSubscribe, reply(http.StatusServiceUnavailable, ""))(w, call)
		})
		away.Store(true)
		wantEqual(t, r.setRoles(time.Minute, "a"), nil)
		r.expectDisconnected("new roles")
		r.expectDisconnected("no leader")
		r.expectRoles(master, "a")
	})
}

func TestRolesThatAreAcceptedTooLateAreTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, master := subscribedTo(t, slowly)
		wantError(t, r.setRoles(time.Second/2, "a"), "deadline exceeded")
		r.expectDisconnected("new roles")
		expect[Subscribed](r)
		r.expectDisconnected("new roles")
		r.expectRoles(master, "*")
	})
}

func TestWithNoMasterARoleCanBeDroppedButNotAdded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, Config{Masters: []string{"m1"}, Roles: []string{"a", "b"}}, cluster{}).start()
		wantError(t, r.setRoles(time.Minute, "a", "c"), "connection refused")
		wantEqual(t, r.setRoles(time.Minute, "a"), nil)
		r.update(func() { wantEqual(t, r.rolesToAsk(), []string{"a"}) })

		time.AfterFunc(time.Second, r.stop)
		wantError(t, r.setRoles(time.Hour, "c"), "has stopped")
	})
}

func TestAChangeOfRolesCutsTheBackoffShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := oneMaster(t, Config{Roles: []string{"theirs"}}, forRole("theirs", streamOnly(errorEvent("Not authorized"))))
		r.start()
		time.Sleep(time.Minute)
		wantEqual(t, r.setRoles(time.Millisecond, "ours"), nil)
	})
}
