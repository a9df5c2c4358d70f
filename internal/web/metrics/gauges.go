package metrics

import (
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
)

// gauges reads the status at each scrape, so that a pool that is gone leaves no series behind.
type gauges func() (grow.Status, error)

// Describe names nothing beforehand, which lets each gauge be described where it is read.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	s := scrape{out, prometheus.Labels{}}
	status, err := g()
	s.flag("responsive", err == nil || errors.Is(err, controller.ErrNotActive), "1 unless the control loop fails to answer.")
	s.flag("active", err == nil, "1 if this controller acts, and 0 for a standby.")
	if err != nil {
		return
	}
	s.flag("mesos_subscribed", status.Connected, "1 while there is a subscription to the lender.")
	s.flag("demand_known", status.DemandKnown, "1 while the head's demand is fresh.")

	resting := 0
	for _, host := range status.Hosts {
		if host.Until.After(status.Time) {
			resting++
		}
	}
	s.count("quarantined_hosts", resting, "Hosts that are resting after a failed setup.")

	type inPool struct{ pool, reason string }
	alerts := map[inPool]int{}
	for _, alert := range status.Alerts {
		alerts[inPool{alert.Pool, string(alert.Reason)}]++
	}
	for key, count := range alerts {
		s.with("pool", key.pool).with("reason", key.reason).count("alerts", count, "Alerts that hold now.")
	}
	s.requests(status)
	for _, p := range status.Pools {
		pool := s.with("pool", p.Name)
		pool.size(p)
		pool.shortage(p, status.Time)
		if status.DemandKnown {
			pool.amount("demand", p.Demand, "that the head asks for. Absent while that is not known.")
			pool.amount("unmet_demand", p.Lack, "of the demand that no node held or arriving will serve. Absent while that is not known.")
		}
	}
}

func (s scrape) size(p grow.PoolStatus) {
	states := maps.Collect(p.States.Held())
	states[heartbeat.Closed] = p.States.Closed
	for state, count := range states {
		s.with("state", string(state)).count("nodes", count, "Nodes in each state.")
	}
	s.capacity("held", p.Held, "borrowed.")
	s.capacity("arriving", p.Arriving, "that are being set up.")
	s.capacity("busy", p.Busy, "that have a job.")
	s.count("unhealthy_nodes", p.Unhealthy, "Nodes that have joined, and look dead.")
	s.capacity("idle", p.Idle, "that have no job.")
	s.count("warm_nodes", p.WarmNodes, "Idle nodes that stay past the idle timeout while the lender has room.")
	s.count("outdated_nodes", p.Outdated, "Nodes that were set up with older settings.")
	s.count("minimum_nodes", p.Limits.MinNodes, "The minimum that holds now.")
	if p.Limits.MaxNodes < grow.Unlimited {
		s.count("maximum_nodes", p.Limits.MaxNodes, "Nodes that the pool may hold now. Absent if there is no limit.")
	}
	if p.Limits.MaxCores < grow.Unlimited {
		s.count("maximum_cores", p.Limits.MaxCores, "Cores that the pool may hold now. Absent if there is no limit.")
	}
}

func (s scrape) requests(status grow.Status) {
	for _, l := range status.Leases {
		if lease := s.with("pool", l.Pool).with("lease", l.Name); l.State != grow.LeaseEnded {
			lease.with("state", string(l.State)).count("lease_nodes", l.Nodes, "Nodes that a lease asks for, by its state.")
			lease.count("lease_ready_nodes", len(l.Hosts), "Nodes that a lease has ready.")
		}
	}
	for _, r := range status.Reclaims {
		reclaim := s.with("pool", r.Pool).with("reclaim", strconv.Itoa(r.ID))
		reclaim.count("reclaim_outstanding_nodes", r.Nodes-r.Returned, "Machines that a reclaim still waits for.")
		reclaim.gauge("reclaim_deadline_timestamp_seconds", float64(r.By.Unix()), "When a reclaim's machines are due.")
	}
}

func (s scrape) shortage(p grow.PoolStatus, now time.Time) {
	s.flag("paused", p.Paused, "1 while the pool is paused.")
	var short time.Duration
	if !p.WantingSince.IsZero() {
		if short = now.Sub(p.WantingSince); p.Blocked != "" {
			s.with("reason", string(p.Blocked)).count("blocked", 1, "1 for the reason why a pool that is short takes no offer.")
		}
	}
	s.gauge("shortage_seconds", short.Seconds(), "How long the pool has been short of machines, or 0.")
	jobs := 0
	for _, cause := range p.Ignored {
		jobs += cause.Count
	}
	s.count("ignored_jobs", jobs, "Waiting jobs that borrow nothing.")
}

// scrape sends gauges that share some labels.
type scrape struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s scrape) with(label, value string) scrape {
	s.labels = maps.Clone(s.labels)
	s.labels[label] = value
	return s
}

func (s scrape) gauge(name string, value float64, help string) {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help, ConstLabels: s.labels})
	gauge.Set(value)
	s.out <- gauge
}

func (s scrape) count(name string, count int, help string) { s.gauge(name, float64(count), help) }

func (s scrape) flag(name string, set bool, help string) {
	if set {
		s.gauge(name, 1, help)
	} else {
		s.gauge(name, 0, help)
	}
}

func (s scrape) capacity(name string, value grow.Capacity, help string) {
	s.count(name+"_nodes", value.Nodes, "Nodes "+help)
	s.count(name+"_cores", value.Cores, "Cores "+help)
}

func (s scrape) amount(name string, value grow.Amount, help string) {
	s.capacity(name, grow.Capacity{Nodes: value.Nodes, Cores: value.Cores}, help)
	s.count(name+"_sockets", value.Sockets, "Sockets "+help)
	s.count(name+"_jobs", value.Jobs, "Jobs "+help)
}
