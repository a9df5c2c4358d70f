// Package metrics exposes the controller to Prometheus. No label names a node
// or a host, so the number of series does not grow with the cluster.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
)

const prefix = "hpcpool_"

// Metrics counts what the controller does, and reads its gauges at each scrape.
type Metrics struct {
	registry *prometheus.Registry
	settings func() *config.Settings

	transitions, declined, actions, alerts, notices *prometheus.CounterVec
	joinTime                                        *prometheus.HistogramVec
	// launchedAt has the tasks that are provisioning. Only the control loop reports transitions, so it needs no lock.
	launchedAt map[string]time.Time
}

// New returns metrics whose gauges come from status, and from the settings in force.
func New(version string, status func() (grow.Status, error), settings func() *config.Settings) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges(status), expiries(settings))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "build_info", Help: "Always 1, with the version as a label.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)

	m := &Metrics{
		registry:    registry,
		settings:    settings,
		transitions: counter("transitions_total", "Nodes that entered a state.", "pool", "state", "reason"),
		declined:    counter("offers_declined_total", "Offers declined.", "reason"),
		actions:     counter("actions_total", "Requests to the head or to the lender, one for each node and attempt.", "pool", "action"),
		alerts:      counter("alerts_raised_total", "Alerts raised.", "reason"),
		notices:     counter("notices_total", "Notices in the heartbeat log.", "reason"),
		joinTime: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "join_duration_seconds", Help: "Time from borrowing a machine until it can take jobs.",
			Buckets: []float64{5, 15, 30, 60, 120, 180, 300, 450, 600, 900, 1800, 3600},
		}, []string{"pool"}),
		launchedAt: map[string]time.Time{},
	}
	for _, why := range rareNotices {
		m.notices.WithLabelValues(string(why))
	}
	return m
}

// rareNotices start at 0, since increase() cannot see the first step of a new series.
var rareNotices = []heartbeat.Reason{
	grow.ReasonQuarantined, grow.ReasonReloadRefused, grow.ReasonFrameworkRemoved, grow.ReasonChangeFailed, grow.ReasonCallFailed, grow.ReasonDeposed,
	grow.ReasonDiedBusy, grow.ReasonTokenRefused,
}

// deaths are the transitions by which a node is lost, in service or in setup.
var deaths = map[heartbeat.Reason]heartbeat.State{
	grow.ReasonUnhealthy: heartbeat.Draining, grow.ReasonFaulty: heartbeat.Draining, grow.ReasonTaskEnded: heartbeat.Closing,
	grow.ReasonProvisionTimeout: heartbeat.Draining, grow.ReasonSetupFailed: heartbeat.Closing, grow.ReasonLaunchLost: heartbeat.Closing,
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	exposition := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, pool := range m.settings().Policy.Pools {
			// A pool's series start at 0, like rareNotices.
			m.joinTime.WithLabelValues(pool.Name)
			for why, state := range deaths {
				m.transitions.WithLabelValues(pool.Name, string(state), string(why))
			}
		}
		exposition.ServeHTTP(w, r)
	})
}

// Observe counts what a plan did. It does not block.
func (m *Metrics) Observe(plan grow.Plan) {
	for _, decline := range plan.Lender.Declines {
		m.declined.WithLabelValues(string(decline.Reason)).Add(float64(len(decline.OfferIDs)))
	}
	for _, event := range plan.Events {
		switch event.Kind {
		case grow.Transition:
			m.transitions.WithLabelValues(event.Pool, string(event.To), string(event.Reason)).Inc()
			m.timeJoin(event)
		case grow.Acted:
			m.actions.WithLabelValues(event.Pool, event.Action).Inc()
		case grow.Raised:
			m.alerts.WithLabelValues(string(event.Reason)).Inc()
		case grow.Noticed:
			m.notices.WithLabelValues(string(event.Reason)).Inc()
		case grow.Declined, grow.Cleared, grow.Activity:
			// These tell only of changes, and the offers are counted above.
		}
	}
}

func (m *Metrics) timeJoin(event grow.Event) {
	launchedAt, seen := m.launchedAt[event.TaskID]
	if delete(m.launchedAt, event.TaskID); seen && len(m.launchedAt) == 0 {
		// A map keeps the room that a burst of launches made it take.
		m.launchedAt = map[string]time.Time{}
	}
	switch {
	case event.To == heartbeat.Provisioning && event.Reason != grow.ReasonAdopted:
		m.launchedAt[event.TaskID] = event.Time
	case event.To == heartbeat.Running && seen:
		m.joinTime.WithLabelValues(event.Pool).Observe(event.Time.Sub(launchedAt).Seconds())
	}
}
