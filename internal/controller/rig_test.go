package controller

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/store"
)

const patience = time.Minute

// rig is a controller that has not been started, and a lab of two machines.
type rig struct {
	*Controller
	t      *testing.T
	lab    *lab.Lab
	config string

	mu      sync.Mutex
	events  []grow.Event
	noticed chan struct{}
}

func newRig(t *testing.T, flags ...string) *rig {
	t.Helper()
	t.Parallel()
	cluster, err := lab.Start(lab.Options{Agents: lab.Machines("cn", 2, 8), AllocationInterval: 20 * time.Millisecond})
	must(t, err)
	t.Cleanup(func() {
		cluster.Close()
		want(t, "violations", len(cluster.Snapshot().Violations), 0)
	})
	dir := t.TempDir()
	r := &rig{t: t, lab: cluster, config: filepath.Join(dir, "site.yaml"), noticed: make(chan struct{}, 1)}
	r.configure("min_nodes: 0")
	certificate := filepath.Join(dir, "client.pem")
	must(t, os.WriteFile(certificate, cluster.CertificatePEM, 0o600))

	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	source := config.AddFlags(set)
	must(t, set.Parse(append([]string{
		"--config", r.config, "--mesos", cluster.MesosURL, "--head-url", cluster.HeadURL, "--state-dir", dir,
		"--listen", "off", "--poll-interval", "100ms", "--settle-time", "1s",
	}, flags...)))
	load := func() (*config.Settings, error) {
		return source.Load([]string{"node.ps1", "setup.exe", "head01", cluster.Thumbprint, certificate})
	}
	settings, err := load()
	must(t, err)
	log, err := eventlog.Open(eventlog.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	r.Controller = New(Options{Settings: settings, Reread: load, Journal: log, Observe: r.observe})
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) configure(yaml string) {
	r.t.Helper()
	must(r.t, os.WriteFile(r.config, []byte(yaml), 0o600))
}

func (r *rig) openStore() store.Store {
	r.t.Helper()
	saved, err := OpenStore(r.options.Settings)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, saved.Close()) })
	return saved
}

// start returns once the controller has subscribed. Its stop gives Run's result.
func (r *rig) start(saved store.Store) (stop func() error) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.Run(ctx, saved) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	r.t.Cleanup(func() { must(r.t, stop()) })
	r.awaitEvent(grow.ReasonSubscribed)
	return stop
}

func (r *rig) observe(plan grow.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, plan.Events...)
	select {
	case r.noticed <- struct{}{}:
	default:
	}
}

func (r *rig) awaitEvent(why heartbeat.Reason) grow.Event {
	r.t.Helper()
	deadline := time.After(patience)
	for {
		r.mu.Lock()
		events := r.events
		r.mu.Unlock()
		if i := slices.IndexFunc(events, func(e grow.Event) bool { return e.Reason == why }); i >= 0 {
			return events[i]
		}
		select {
		case <-r.noticed:
		case <-deadline:
			r.t.Fatalf("no event has the reason %s: %+v", why, events)
		}
	}
}

func (r *rig) await(what string, done func(lab.Snapshot) bool) lab.Snapshot {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	seen, err := r.lab.WaitFor(ctx, done)
	if err != nil {
		r.t.Fatalf("waiting for %s: %v\n%+v", what, err, seen)
	}
	return seen
}

func (r *rig) awaitNodes(count int) lab.Snapshot {
	r.t.Helper()
	return r.await("the pool to reach its size", func(now lab.Snapshot) bool {
		return len(now.LiveTasks()) == count && len(now.ReadyNodes()) == count && len(now.Entries) == count
	})
}

// awaitPolls lets the controller go round a few more times.
func (r *rig) awaitPolls() lab.Snapshot {
	r.t.Helper()
	enough := r.lab.Snapshot().HeadRequests[head.GrowDecision] + 5
	return r.await("more polls", func(now lab.Snapshot) bool { return now.HeadRequests[head.GrowDecision] >= enough })
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func pause(core *grow.Core, now time.Time) error { return core.Pause("default", time.Time{}, now) }

func unpause(core *grow.Core, now time.Time) error { return core.Unpause("default", now) }

func drain(node string) func(*grow.Core, time.Time) error {
	return func(core *grow.Core, now time.Time) error { return core.DrainNode(node, false, now) }
}

func unquarantine(host string) func(*grow.Core, time.Time) error {
	return func(core *grow.Core, now time.Time) error { return core.Unquarantine(host, now) }
}
