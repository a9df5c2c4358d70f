package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// samples maps a series, as it is exposed, to its value.
type samples map[string]string

// scraped leaves out the Go runtime's and the process's own series.
func scraped(t *testing.T, m *Metrics) samples {
	t.Helper()
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("the scrape gives %d: %s", reply.Code, reply.Body)
	}
	found := samples{}
	for line := range strings.Lines(reply.Body.String()) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "go_") && !strings.HasPrefix(line, "process_") {
			split := strings.LastIndex(line, " ")
			found[line[:split]] = strings.TrimSpace(line[split:])
		}
	}
	return found
}

// want takes an empty value to mean that there is no such series.
func (s samples) want(t *testing.T, values samples) {
	t.Helper()
	for series, value := range values {
		if s[series] != value {
			t.Errorf("%s is %q, not %q", series, s[series], value)
		}
	}
}

func withCredentials() *config.Settings {
	return &config.Settings{Credentials: []config.Credential{
		{Name: "head-token", Validity: func() (diagnosis.Validity, bool) { return diagnosis.Validity{NotAfter: time.Unix(1000, 0)}, true }},
		{Name: "kube-token", Validity: func() (diagnosis.Validity, bool) { return diagnosis.Validity{}, false }},
	}}
}

// busyCluster has that many nodes at work, which is its maximum, with more work
// queued, one host in quarantine, and demand that no pool serves.
func busyCluster(t *testing.T, nodes int) (*sim.Sim, *Metrics) {
	t.Helper()
	pool := sim.Pool("")
	pool.Limits.MaxNodes, pool.Limits.MaxCores, pool.QuarantineTime = nodes, 8000, time.Hour
	s := sim.New(sim.Config(pool), 1)
	s.AddHost("bad.corp", 8).Setup = sim.SetupFails
	job := s.Head.Submit(sim.Job{Nodes: nodes})
	s.Run(time.Minute)
	s.AddHosts("cn", nodes, 8)
	if !s.RunUntil(time.Hour, job.Running) {
		t.Fatal("the job never started")
	}
	s.Head.Submit(sim.Job{Cores: 5})
	s.Head.Submit(sim.Job{Cores: 4, Group: "Render"})
	if err := s.Lease(grow.Lease{Name: "course", Pool: "default", Nodes: 1}); err != nil {
		t.Fatal(err)
	}
	s.Run(time.Minute)

	m := New("v1.2.3", func() (grow.Status, error) {
		status := s.Core.Status()
		// It is only planned, so that the nodes stay as they are.
		reclaim, err := s.Core.PlanReclaim(grow.Reclaim{Nodes: 1, By: s.Now.Add(time.Hour)}, s.Now)
		status.Reclaims = append(status.Reclaims, reclaim)
		return status, err
	}, withCredentials)
	m.Observe(grow.Plan{Events: s.Events, Lender: grow.LenderPlan{Declines: []grow.Decline{{OfferIDs: []string{"a", "b"}, Reason: "wrong-os"}}}})
	return s, m
}

func TestFiguresAndReasons(t *testing.T) {
	_, m := busyCluster(t, 3)
	scraped(t, m).want(t, samples{
		`hpcpool_build_info{version="v1.2.3"}`: "1", `hpcpool_active`: "1", `hpcpool_mesos_subscribed`: "1", `hpcpool_quarantined_hosts`: "1",

		`hpcpool_lease_nodes{lease="course",pool="default",state="ready"}`: "1",
		`hpcpool_lease_ready_nodes{lease="course",pool="default"}`:         "1",

		`hpcpool_held_nodes{pool="default"}`:                  "3",
		`hpcpool_held_cores{pool="default"}`:                  "24",
		`hpcpool_maximum_nodes{pool="default"}`:               "3",
		`hpcpool_demand_cores{pool="default"}`:                "5",
		`hpcpool_unmet_demand_cores{pool="default"}`:          "5",
		`hpcpool_nodes{pool="default",state="running"}`:       "3",
		`hpcpool_nodes{pool="default",state="draining"}`:      "0",
		`hpcpool_blocked{pool="default",reason="at-maximum"}`: "1",
		`hpcpool_alerts{pool="",reason="unserved-demand"}`:    "1",
		`hpcpool_offers_declined_total{reason="wrong-os"}`:    "2",
		`hpcpool_notices_total{reason="quarantined"}`:         "1",
		`hpcpool_notices_total{reason="reload-refused"}`:      "0",
		`hpcpool_join_duration_seconds_count{pool="default"}`: "3",

		`hpcpool_transitions_total{pool="default",reason="demand",state="provisioning"}`:  "4",
		`hpcpool_transitions_total{pool="default",reason="setup-failed",state="closing"}`: "1",
	})
	if len(m.launchedAt) > 0 {
		t.Errorf("launches that are over are still kept: %v", m.launchedAt)
	}
}

func TestSeriesHaveThePrefixAndDoNotGrowWithTheCluster(t *testing.T) {
	_, few := busyCluster(t, 3)
	_, many := busyCluster(t, 100)
	small, large := scraped(t, few), scraped(t, many)
	for series := range large {
		if _, shared := small[series]; !shared || !strings.HasPrefix(series, prefix) || strings.Contains(strings.ToLower(series), "cn1") {
			t.Errorf("%s lacks the prefix, or depends on the nodes", series)
		}
	}
}

func TestDemandThatIsNotKnownIsNotZero(t *testing.T) {
	s, m := busyCluster(t, 1)
	s.Head.Fault = sim.DemandFails
	s.Run(time.Minute)
	scraped(t, m).want(t, samples{
		`hpcpool_demand_known`: "0", `hpcpool_demand_cores{pool="default"}`: "", `hpcpool_held_nodes{pool="default"}`: "1",
	})
}

func TestAStandbyAndAStuckLoopReportNoPools(t *testing.T) {
	for err, responsive := range map[error]string{controller.ErrNotActive: "1", context.DeadlineExceeded: "0"} {
		got := scraped(t, New("dev", func() (grow.Status, error) { return grow.Status{}, err }, withCredentials))
		got.want(t, samples{`hpcpool_active`: "0", `hpcpool_responsive`: responsive, `hpcpool_mesos_subscribed`: ""})
		got.want(t, samples{
			`hpcpool_credential_expiry_timestamp_seconds{credential="head-token"}`: "1000",
			`hpcpool_credential_expiry_timestamp_seconds{credential="kube-token"}`: "",
		})
		for series := range got {
			if strings.Contains(series, "pool=") {
				t.Errorf("after %v there is %s", err, series)
			}
		}
	}
}

func TestAPoolsFirstDeathsAndJoinsAreAStepFromZero(t *testing.T) {
	s := sim.New(sim.Config(sim.Pool("")), 1)
	settings := &config.Settings{Policy: sim.Config(sim.Pool(""))}
	scraped(t, New("dev", func() (grow.Status, error) { return s.Core.Status(), nil }, func() *config.Settings { return settings })).want(t, samples{
		`hpcpool_transitions_total{pool="default",reason="unhealthy",state="draining"}`: "0",
		`hpcpool_transitions_total{pool="default",reason="task-ended",state="closing"}`: "0",
		`hpcpool_join_duration_seconds_count{pool="default"}`:                           "0",
	})
}
