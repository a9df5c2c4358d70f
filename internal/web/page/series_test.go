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

func TestABurstIsSeenForADayInASmallReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		idleFor := func(length time.Duration) {
			for range length / longestHiccup {
				time.Sleep(longestHiccup)
				samplePools(p, poolOf("a", 0, 0))
			}
		}
		hasBurst := func(parameters string) bool {
			series := ask(t, p, parameters).Series
			return slices.ContainsFunc(series.DemandCores, func(n *int) bool { return *n == 900 }) &&
				slices.ContainsFunc(series.HeldNodes, func(n *int) bool { return *n == 50 })
		}
		idleFor(2 * time.Hour)
		samplePools(p, poolOf("a", 900, 50), poolOf("removed", 0, 0))
		idleFor(23 * time.Hour)

		for window, step := range map[string]int{"6m": 1, "1h": 10, "6h": 60, "24h": 240} {
			series := ask(t, p, "window="+window).Series
			expect(t, window+" step", series.StepSeconds, step)
			expect(t, window+" points", len(series.HeldCores), stepsKept)
			expect(t, window+" has the burst", hasBurst("window="+window), window == "24h")
		}
		idleFor(time.Hour + 5*time.Minute)
		expect(t, "the burst after a day", hasBurst("window=24h"), false)
		expect(t, "pools remembered", len(p.pools), 1)
	})
}
