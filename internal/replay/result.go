package replay

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Result is what one run cost. A wait is from a job's submission to its start.
type Result struct {
	Settings Settings `json:"-"`

	Jobs       int     `json:"jobs"`
	MeanWait   float64 `json:"mean_wait_seconds"`
	MedianWait float64 `json:"median_wait_seconds"`
	P95Wait    float64 `json:"p95_wait_seconds"`
	// BusyNodeHours counts a node while it has at least one job.
	BusyNodeHours float64 `json:"busy_node_hours"`
	BusyCoreHours float64 `json:"busy_core_hours"`
	// HeldNodeHours counts a machine from its launch until it is given back.
	HeldNodeHours float64 `json:"held_node_hours"`
	Launches      int     `json:"launches"`
	PeakNodes     int     `json:"peak_nodes"`
	// LackedNodeHours counts idle nodes for as long as the lender's owner lacked them. It is nil unless the lender has a size.
	LackedNodeHours *float64 `json:"lender_lacked_node_hours,omitempty"`
	// KilledJobs counts those of Jobs that a drain timeout ended.
	KilledJobs int `json:"killed_jobs"`

	sizes meter
}

func (w *world) result(settings Settings) *Result {
	waits := w.queue.waits
	slices.Sort(waits)
	total := 0.0
	for _, wait := range waits {
		total += wait.Seconds()
	}
	count, used := len(waits), w.meter.total()
	var lacked *float64
	if w.LenderSize > 0 {
		lacked = new(units.Rounded(w.room.lacked / 3600))
	}
	return &Result{
		Settings:        settings,
		Jobs:            count,
		MeanWait:        units.Rounded(total / float64(count)),
		MedianWait:      units.Rounded((waits[(count-1)/2].Seconds() + waits[count/2].Seconds()) / 2),
		P95Wait:         units.Rounded(waits[(95*count+99)/100-1].Seconds()),
		BusyNodeHours:   units.Rounded(used.busy / 3600),
		BusyCoreHours:   units.Rounded(used.cores / 3600),
		HeldNodeHours:   units.Rounded(used.held / 3600),
		Launches:        w.lender.launches,
		PeakNodes:       w.lender.peak,
		LackedNodeHours: lacked,
		KilledJobs:      w.queue.killed,
		sizes:           w.meter,
	}
}

// Lacked is LackedNodeHours, or 0.
func (r *Result) Lacked() float64 {
	if r.LackedNodeHours == nil {
		return 0
	}
	return *r.LackedNodeHours
}

func (r *Result) held() float64     { return r.HeldNodeHours }
func (r *Result) meanWait() float64 { return r.MeanWait }

const (
	// mostPeriods is about as many as a chart can show.
	mostPeriods = 400
	// firstWidth doubles into whole hours.
	firstWidth = time.Hour / 1024
)

// meter adds up the pool's use in periods of one width, which doubles as the run grows.
type meter struct {
	width   time.Duration
	periods []usage
	end     time.Duration
}

// usage is in node-seconds and core-seconds.
type usage struct{ held, busy, cores float64 }

func (u usage) plus(other usage) usage {
	return usage{u.held + other.held, u.busy + other.busy, u.cores + other.cores}
}

// pass records a stretch of time in which nothing changed.
func (m *meter) pass(from, to time.Duration, held, busy, cores int) {
	for to/mostPeriods >= m.width {
		merged := make([]usage, (len(m.periods)+1)/2, mostPeriods)
		for i, period := range m.periods {
			merged[i/2] = merged[i/2].plus(period)
		}
		m.width, m.periods = 2*m.width, merged
	}
	for m.end = to; from < to; {
		i := int(from / m.width)
		if i == len(m.periods) {
			m.periods = append(m.periods, usage{})
		}
		until := min(to, time.Duration(i+1)*m.width)
		seconds := (until - from).Seconds()
		// The conversions forbid fused multiply-adds, whose results differ between processors.
		used := usage{float64(seconds * float64(held)), float64(seconds * float64(busy)), float64(seconds * float64(cores))}
		m.periods[i], from = m.periods[i].plus(used), until
	}
}

func (m *meter) total() (sum usage) {
	for _, period := range m.periods {
		sum = sum.plus(period)
	}
	return sum
}
