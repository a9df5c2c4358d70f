package slurm

import (
	"context"
	"net/http"
	"time"
)

const (
	clockShelfLife = time.Minute
	// clockDoubt is how far apart two clocks that agree may seem, since slurmctld tells whole seconds.
	clockDoubt = 2 * time.Second
)

// clockReading ties slurmctld's clock to ours. The two may differ, and both
// update_time and a job's begin time are on slurmctld's.
type clockReading struct {
	// theirs is zero if slurmctld's statistics could not be read.
	theirs, ours time.Time
}

// headTime returns a time that slurmctld's clock has reached. If that is not known, it returns ours.
func (c *Client) headTime(ctx context.Context) (now time.Time, known bool) {
	reading := c.clock.Load()
	if reading == nil || c.now().Sub(reading.ours) > clockShelfLife {
		reading = c.readClock(ctx)
		c.clock.Store(reading)
	}
	if reading.theirs.IsZero() {
		return c.now(), false
	}
	return reading.theirs.Add(c.now().Sub(reading.ours)), true
}

// skew returns how far slurmctld's clock is ahead of ours, in whole seconds.
func (c *Client) skew(ctx context.Context) time.Duration {
	theirs, _ := c.headTime(ctx)
	if skew := theirs.Sub(c.now()).Round(time.Second); skew.Abs() > clockDoubt {
		return skew
	}
	return 0
}

// onOurClock converts one of Slurm's times. Zero stays zero.
func onOurClock(theirs number, skew time.Duration) time.Time {
	if theirs == 0 {
		return time.Time{}
	}
	return time.Unix(int64(theirs), 0).Add(-skew)
}

func (c *Client) readClock(ctx context.Context) *clockReading {
	var statistics struct {
		Now number `json:"req_time"`
	}
	_, err := c.do(ctx, call{
		method: http.MethodGet, route: "diag",
		field: "statistics", read: into(&statistics),
	})
	if err != nil || statistics.Now == 0 {
		return &clockReading{ours: c.now()}
	}
	return &clockReading{theirs: time.Unix(int64(statistics.Now), 0), ours: c.now()}
}
