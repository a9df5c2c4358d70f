package grow

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// tryEverySubset returns the best cover, whose cores are Unlimited if there is none, and the most cores within the limits.
func tryEverySubset(sizes []int, d deficit) (bestCores, bestCount, mostCores int) {
	bestCores = Unlimited
	for subset := range 1 << len(sizes) {
		cores, count := 0, 0
		for i, size := range sizes {
			cores, count = cores+size*(subset>>i&1), count+subset>>i&1
		}
		if cores > d.cores || count > d.slots {
			continue
		}
		if mostCores = max(mostCores, cores); cores >= d.lack.cores && (cores < bestCores || cores == bestCores && count < bestCount) {
			bestCores, bestCount = cores, count
		}
	}
	return bestCores, bestCount, mostCores
}

func TestCoverFindsWhatTryingEverySubsetFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 4, 6, 8, 12, 16, 28, 64}), 0, 10).Draw(t, "sizes")
		d := deficit{
			lack:  need{cores: rapid.IntRange(1, 120).Draw(t, "cores")},
			slots: rapid.IntRange(1, 10).Draw(t, "slots"),
			cores: rapid.OneOf(rapid.Just(Unlimited), rapid.IntRange(1, 150)).Draw(t, "room"),
		}
		bestCores, bestCount, mostCores := tryEverySubset(sizes, d)

		var offers []*candidate
		for _, size := range sizes {
			offers = append(offers, &candidate{machine: machine{cores: size, sockets: 1}})
		}
		chosen, rest := choose(offers, d)
		if rest.slots < 0 || rest.cores < 0 {
			t.Fatalf("went past the limits: %+v", rest)
		}
		if cores := d.cores - rest.cores; bestCores != Unlimited && (cores != bestCores || len(chosen) != bestCount) {
			t.Fatalf("chose %d cores on %d machines, want %d on %d", cores, len(chosen), bestCores, bestCount)
		} else if bestCores == Unlimited && cores != mostCores {
			t.Fatalf("chose %d cores, want the %d that the limits allow", cores, mostCores)
		}
	})
}

func TestALargeDemandIsStillCoveredExactly(t *testing.T) {
	var offers []*candidate
	for i := range 3000 {
		offers = append(offers, &candidate{machine: machine{cores: []int{64, 12, 8}[i%3]}})
	}
	_, rest := choose(offers, deficit{lack: need{cores: 50_020}, slots: Unlimited, cores: Unlimited})
	if got := Unlimited - rest.cores; got != 50_020 {
		t.Errorf("covered 50,020 cores with %d", got)
	}
}

func FuzzTaskID(f *testing.F) {
	f.Add("default", "cn01.example.test", 8)
	f.Add("gpu-2", "a.8c.b", 64)
	f.Fuzz(func(t *testing.T, pool, host string, cores int) {
		parseTaskID(host)
		if !usableHostName(host) || pool == "" || shortName(pool) != pool || cores < 0 || cores > maxMachineCores {
			return
		}
		id := newTaskID(pool, host, cores, time.Unix(2e9, 0))
		if got, ok := parseTaskID(id); !ok || got != (taskIdentity{pool, host, cores}) {
			t.Errorf("%q reads back as %+v", id, got)
		}
	})
}
