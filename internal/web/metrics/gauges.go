package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
)

var allGauges []*prometheus.Desc

func gauge(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(prefix+name, help, labels, nil)
	allGauges = append(allGauges, desc)
	return desc
}

type capacity struct{ nodes, cores *prometheus.Desc }

func capacityGauges(name, help string) capacity {
	return capacity{gauge(name+"_nodes", "Nodes "+help, "pool"), gauge(name+"_cores", "Cores "+help, "pool")}
}

type amount struct {
	capacity
	sockets, jobs *prometheus.Desc
}

func amountGauges(name, help string) amount {
	return amount{capacityGauges(name, help), gauge(name+"_sockets", "Sockets "+help, "pool"), gauge(name+"_jobs", "Jobs "+help, "pool")}
}

var (
	responsive  = gauge("responsive", "1 unless the control loop fails to answer.")
	active      = gauge("active", "1 if this controller acts, and 0 for a standby.")
	subscribed  = gauge("mesos_subscribed", "1 while there is a subscription to Mesos.")
	demandKnown = gauge("demand_known", "1 while the head's demand is fresh.")
	quarantined = gauge("quarantined_hosts", "Hosts that are resting after a failed setup.")
	alertsNow   = gauge("alerts", "Alerts that hold now.", "pool", "reason")

	demand   = amountGauges("demand", "that the head asks for. Absent while that is not known.")
	lack     = amountGauges("unmet_demand", "of the demand that no node held or arriving will serve. Absent while that is not known.")
	held     = capacityGauges("held", "borrowed.")
	arriving = capacityGauges("arriving", "that are being set up, or have only just joined.")
	idle     = capacityGauges("idle", "that have no job.")
	maximum  = capacityGauges("maximum", "that the pool may hold now. Absent if there is no limit.")

	minimum  = gauge("minimum_nodes", "The minimum that holds now.", "pool")
	nodes    = gauge("nodes", "Nodes in each state.", "pool", "state")
	paused   = gauge("paused", "1 while the pool is paused.", "pool")
	shortFor = gauge("shortage_seconds", "How long the pool has been short of machines, or 0.", "pool")
	blocked  = gauge("blocked", "1 for the reason why a pool that is short takes no offer.", "pool", "reason")
	ignored  = gauge("ignored_jobs", "Waiting jobs that borrow nothing.", "pool")
)

// gauges reads the status at each scrape, so that a pool that is gone leaves no series behind.
type gauges struct {
	status func() (grow.Status, error)
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range allGauges {
		out <- desc
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) value(desc *prometheus.Desc, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}

func (s scrape) count(desc *prometheus.Desc, count int, labels ...string) {
	s.value(desc, float64(count), labels...)
}

func (s scrape) flag(desc *prometheus.Desc, set bool, labels ...string) {
	if set {
		s.value(desc, 1, labels...)
	} else {
		s.value(desc, 0, labels...)
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	status, err := g.status()
	s.flag(responsive, err == nil || errors.Is(err, controller.ErrNotActive))
	s.flag(active, err == nil)
	if err != nil {
		return
	}
	s.flag(subscribed, status.Connected)
	s.flag(demandKnown, status.DemandKnown)

	resting := 0
	for _, host := range status.Hosts {
		if host.Until.After(status.Time) {
			resting++
		}
	}
	s.count(quarantined, resting)

	type inPool struct{ pool, reason string }
	alerts := map[inPool]int{}
	for _, alert := range status.Alerts {
		alerts[inPool{alert.Pool, string(alert.Reason)}]++
	}
	for key, count := range alerts {
		s.count(alertsNow, count, key.pool, key.reason)
	}
	for _, p := range status.Pools {
		for state, count := range p.States.Held() {
			s.count(nodes, count, p.Name, string(state))
		}
		s.count(nodes, p.States.Closed, p.Name, string(heartbeat.Closed))
		s.size(p)
		s.shortage(p, status.Time)
		if status.DemandKnown {
			s.amount(demand, p.Demand, p.Name)
			s.amount(lack, p.Lack, p.Name)
		}
	}
}

func (s scrape) amount(gauges amount, value grow.Amount, pool string) {
	s.count(gauges.cores, value.Cores, pool)
	s.count(gauges.nodes, value.Nodes, pool)
	s.count(gauges.sockets, value.Sockets, pool)
	s.count(gauges.jobs, value.Jobs, pool)
}

func (s scrape) size(p grow.PoolStatus) {
	for gauges, value := range map[capacity]grow.Capacity{held: p.Held, arriving: p.Arriving, idle: p.Idle} {
		s.count(gauges.nodes, value.Nodes, p.Name)
		s.count(gauges.cores, value.Cores, p.Name)
	}
	for desc, limit := range map[*prometheus.Desc]int{maximum.nodes: p.Limits.MaxNodes, maximum.cores: p.Limits.MaxCores} {
		if limit < grow.Unlimited {
			s.count(desc, limit, p.Name)
		}
	}
	s.count(minimum, p.Limits.MinNodes, p.Name)
}

func (s scrape) shortage(p grow.PoolStatus, now time.Time) {
	s.flag(paused, p.Paused, p.Name)
	var short time.Duration
	if !p.WantingSince.IsZero() {
		if short = now.Sub(p.WantingSince); p.Blocked != "" {
			s.count(blocked, 1, p.Name, string(p.Blocked))
		}
	}
	s.value(shortFor, short.Seconds(), p.Name)
	jobs := 0
	for _, cause := range p.Ignored {
		jobs += cause.Count
	}
	s.count(ignored, jobs, p.Name)
}
