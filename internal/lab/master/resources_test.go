package master

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

func TestTakingAndReturningResourcesLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := resourcesOf(world.Agent{Cores: 8, MemoryMB: 4096, ReservedFor: "hpc", ReservedCores: 6})
		begin := rapid.Int64Range(31000, 32000).Draw(t, "begin")
		taken := bundle{}.plus(bundle{
			scalar("cpus", rapid.Float64Range(0, 6).Draw(t, "cpus"), "hpc"),
			{name: "ports", spans: []span{{begin, rapid.Int64Range(begin, 32000).Draw(t, "end")}}},
		})
		rest := total.minus(taken)
		if !total.contains(taken) || rest.contains(taken) {
			t.Fatalf("%s less %s is %s", total.describe("hpc"), taken.describe("hpc"), rest.describe("hpc"))
		}
		if got, want := rest.plus(taken).describe("hpc"), total.describe("hpc"); got != want {
			t.Fatalf("got back %s, want %s", got, want)
		}
	})
}
