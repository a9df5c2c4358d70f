package review

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// JoinTimes sums up how long nodes took from launch to running. The median and
// the 95th percentile are times that occurred, at most 1% above the exact ones.
type JoinTimes struct {
	Count         int     `json:"count"`
	MedianSeconds float64 `json:"median_seconds"`
	P95Seconds    float64 `json:"p95_seconds"`
	WorstSeconds  float64 `json:"worst_seconds"`
}

// A histogram has buckets 1% wide: under 2,500 from a millisecond to a year.
type histogram map[int]bucket

type bucket struct {
	count   int
	longest time.Duration
}

func (h histogram) add(d time.Duration) {
	index := int(math.Log(float64(max(d, 1))) / math.Log(1.01))
	h[index] = bucket{h[index].count + 1, max(h[index].longest, d)}
}

// joinTimes is nil if no node joined.
func (h histogram) joinTimes() *JoinTimes {
	if len(h) == 0 {
		return nil
	}
	var times JoinTimes
	for _, b := range h {
		times.Count += b.count
	}
	percentile := func(percent int) float64 {
		rank := (times.Count*percent + 99) / 100
		for _, index := range slices.Sorted(maps.Keys(h)) {
			if rank -= h[index].count; rank <= 0 {
				return units.Rounded(h[index].longest.Seconds())
			}
		}
		return 0
	}
	times.MedianSeconds, times.P95Seconds, times.WorstSeconds = percentile(50), percentile(95), percentile(100)
	return &times
}
