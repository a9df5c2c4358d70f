package page

import (
	"encoding/json"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

func written(column []*int) string {
	text, _ := json.Marshal(column)
	return string(text)
}

func TestPoolsAreKeptApartAndSummed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		samplePools(p, poolOf("a", 10, 1), poolOf("b", 0, 2))
		time.Sleep(time.Second)
		samplePools(p, poolOf("a", 0, 3), poolOf("b", 7, 2))

		expect(t, "demand of a", written(ask(t, p, "pool=a").Series.DemandCores), "[10,0]")
		expect(t, "demand of all", written(ask(t, p, "").Series.DemandCores), "[10,7]")
		expect(t, "nodes of all", written(ask(t, p, "").Series.HeldNodes), "[3,5]")
		expect(t, "no such pool", written(ask(t, p, "pool=c").Series.HeldNodes), "[]")
	})
}

func TestWhatIsNotKnownIsNullAndNeverZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		samplePools(p, poolOf("a", 4, 1))
		time.Sleep(2 * time.Second) // a late tick
		sample(p, grow.Status{DemandKnown: false, Pools: []grow.PoolStatus{poolOf("a", 4, 2)}})
		time.Sleep(6 * time.Second) // a time as a standby
		samplePools(p, poolOf("a", 5, 3))

		series := ask(t, p, "").Series
		expect(t, "demand", written(series.DemandCores), "[4,4,null,null,null,null,null,null,5]")
		expect(t, "held", written(series.HeldNodes), "[1,1,2,null,null,null,null,null,3]")
	})
}

func TestTheChartWaitsASecondForTheHeadsFirstAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		p.Observe([]grow.Event{{Time: time.Now(), Kind: grow.Noticed, Reason: grow.ReasonStarted}})
		for _, want := range []string{"[]", "[null]"} {
			sample(p, grow.Status{Pools: []grow.PoolStatus{poolOf("a", 0, 0)}})
			expect(t, "demand", written(ask(t, p, "").Series.DemandCores), want)
			time.Sleep(time.Second)
		}
	})
}

func TestACoarseStepHidesNoWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		for second := range 400 {
			pool := poolOf("a", 0, 1100)
			if pool.Idle = pool.Held; second == 391 {
				pool.Busy, pool.Idle = grow.Capacity{Nodes: 1000, Cores: 8000}, grow.Capacity{Nodes: 100, Cores: 800}
			}
			samplePools(p, pool)
			time.Sleep(time.Second)
		}
		series := ask(t, p, "window=1h").Series
		expect(t, "step", series.StepSeconds, 10)
		expect(t, "busy nodes", written(series.BusyNodes[38:]), "[0,1000]")
		expect(t, "busy cores", written(series.BusyCores[38:]), "[0,8000]")
		expect(t, "idle nodes", written(series.IdleNodes[38:]), "[1100,100]")
	})
}

func TestABurstIsSeenForAWeekInASmallReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		idleFor := func(length, every time.Duration) {
			for range length / every {
				time.Sleep(every)
				samplePools(p, poolOf("a", 0, 0))
			}
		}
		hasBurst := func(parameters string) bool {
			series := ask(t, p, parameters).Series
			return slices.ContainsFunc(series.DemandCores, func(n *int) bool { return *n == 900 }) &&
				slices.ContainsFunc(series.HeldNodes, func(n *int) bool { return *n == 50 })
		}
		idleFor(2*time.Hour, time.Minute)
		samplePools(p, poolOf("a", 900, 50), poolOf("removed", 0, 0))
		idleFor(166*time.Hour, time.Minute)
		idleFor(time.Hour, longestHiccup)

		for window, step := range map[string]int{"6m": 1, "1h": 10, "6h": 60, "24h": 240, "168h": 1680, "7d": 1680} {
			series := ask(t, p, "window="+window).Series
			expect(t, window+" step", series.StepSeconds, step)
			expect(t, window+" points", len(series.HeldCores), stepsKept)
			expect(t, window+" has the burst", hasBurst("window="+window), step == 1680)
		}
		idleFor(2*time.Hour, time.Minute)
		expect(t, "the burst after a week", hasBurst("window=7d"), false)
		expect(t, "pools remembered", len(p.chart.pools), 1)
	})
}
