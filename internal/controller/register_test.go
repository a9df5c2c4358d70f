package controller

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
	"github.com/hpcpool/hpcpool/internal/store"
)

func wantWords(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

// again returns a second controller for the same lab.
func (r *rig) again(change func(*framework.Config)) *rig {
	next := &rig{t: r.t, lab: r.lab, config: r.config, noticed: make(chan struct{}, 1)}
	options := r.options
	options.Settings, options.Observe = new(*options.Settings), next.observe
	lender := options.Settings.Lender.(mesos.Config)
	change(&lender.Framework)
	options.Settings.Lender = lender
	next.Controller = New(options)
	return next
}

// proxy passes on to the lab's master each request that intercept leaves alone.
func (r *rig) proxy(intercept func(http.ResponseWriter, *http.Request) (answered bool)) []string {
	master, err := url.Parse(r.lab.MesosURL)
	must(r.t, err)
	forward := httputil.NewSingleHostReverseProxy(master)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !intercept(w, request) {
			forward.ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(server.Close)
	return []string{server.URL}
}

func TestAFirstStartWaitsForTheMasterAndThenLooks(t *testing.T) {
	r := newRig(t)
	must(t, r.start(r.openStore())())

	var up atomic.Bool
	// Only the operator API is down, so that to skip the look would succeed.
	masters := r.proxy(func(w http.ResponseWriter, request *http.Request) bool {
		down := !up.Load() && request.URL.Path == "/api/v1"
		if down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down
	})
	newcomer := r.again(func(mesos *framework.Config) { mesos.Masters = masters })
	ended := make(chan error, 1)
	go func() { ended <- newcomer.Run(t.Context(), noStore{}) }()
	newcomer.awaitEvent(grow.ReasonMesosDisconnected)
	up.Store(true)
	wantWords(t, <-ended, "another framework")
	want(t, "frameworks", len(r.lab.Snapshot().Frameworks), 1)
}

// crashing loses every write that follows the subscription.
type crashing struct{ store.Store }

func (s crashing) Save(ctx context.Context, changes grow.Changes) error {
	if changes.Principal != nil {
		return errors.New("crashed")
	}
	return s.Store.Save(ctx, changes)
}

func TestACrashJustAfterTheFirstSubscriptionLocksNobodyOut(t *testing.T) {
	r := newRig(t)
	saved := r.openStore()
	must(t, r.start(crashing{saved})())
	r.again(func(*framework.Config) {}).start(saved)
	want(t, "frameworks", len(r.lab.Snapshot().Frameworks), 1)
}

func TestAStateWithNoSavedPrincipalGetsATrueMessageAndThenSavesIt(t *testing.T) {
	r := newRig(t, "--min-nodes", "1", "--mesos-principal", "old")
	saved := r.openStore()
	stop := r.start(saved)
	r.awaitNodes(1)
	must(t, stop())
	state, err := saved.Load(t.Context())
	must(t, err)
	state.Principal = nil
	must(t, saved.Save(t.Context(), grow.Changes{State: state}))

	runAsAnother := func() error {
		return r.again(func(mesos *framework.Config) { mesos.Principal = "new" }).Run(t.Context(), saved)
	}
	wantWords(t, runAsAnother(), `--mesos-principal "old"`)
	r.lab.HideFrameworks()
	wantWords(t, runAsAnother(), "another principal, or none")

	asBefore := r.again(func(*framework.Config) {})
	stop = asBefore.start(saved)
	must(t, asBefore.Do(t.Context(), pause))
	must(t, asBefore.AwaitSave(t.Context()))
	must(t, stop())
	wantWords(t, runAsAnother(), `--mesos-principal "old"`)
	want(t, "live tasks", len(r.lab.Snapshot().LiveTasks()), 1)
}

func TestAnAbandonedNamesakeRaisesAnAlertButStopsNoControllerWithAState(t *testing.T) {
	r := newRig(t, "--min-nodes", "1")
	stop := r.start(r.openStore())
	r.awaitNodes(1)
	must(t, stop())

	saved, err := store.OpenFile(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, saved.Close()) })
	must(t, saved.Save(t.Context(), grow.Changes{State: grow.State{LenderID: "second", Principal: new("")}}))
	second := r.again(func(*framework.Config) {})
	second.start(saved)
	want(t, "the kind of event", second.awaitEvent(grow.ReasonNamesake).Kind, grow.Raised)
}

func TestCallsThatWaitForTheMasterRaiseAnAlert(t *testing.T) {
	r := newRig(t, "--min-nodes", "1")
	answer := make(chan struct{})
	masters := r.proxy(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Header.Get("Mesos-Stream-Id") != "" {
			<-answer
		}
		return false
	})
	slow := r.again(func(mesos *framework.Config) { mesos.Masters = masters })
	slow.start(r.openStore())
	wantWords(t, errors.New(slow.awaitEvent(grow.ReasonMesosSlow).Detail), "the master has yet to answer")
	close(answer)
	slow.awaitNodes(1)
	status, err := slow.Status(t.Context())
	must(t, err)
	want(t, "alerts", len(status.Alerts), 0)
}
