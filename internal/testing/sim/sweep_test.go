package sim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	seeds     = flag.Uint64("seeds", 300, "how many random runs to make")
	firstSeed = flag.Uint64("first", 1, "the seed of the first of them, so that a long run can be made in ranges")
	onlySeed  = flag.Uint64("seed", 0, "make only this run, and print all of it")
)

func TestMain(m *testing.M) {
	// A run keeps well under a megabyte, so by default the collector would hardly ever rest.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(2000)
	}
	os.Exit(m.Run())
}

// sweep makes count runs from the first seed on, and goes on past those that fail.
func sweep(t *testing.T, count uint64, run func(seed uint64) (problems []string)) {
	t.Helper()
	found := findFailures(*firstSeed, count, run, func(seed uint64, problem string) {
		t.Errorf("seed %d: %s\nrepeat it with: go test ./internal/testing/sim -run %s %s", seed, problem, t.Name(), specOf(seed).flags())
	})
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		t.Logf("%d failed with %q, first %v", found[kind].count, kind, found[kind].seeds)
	}
	t.Logf("ran seeds %d to %d", *firstSeed, *firstSeed+count-1)
}

// failures are those of one kind. Only the lowest seeds are kept, so that any number of runs fits in memory.
type failures struct {
	count int
	seeds []uint64
}

const seedsKept = 20

// particulars are the words with which two problems of a kind differ: times, counts, and the names of hosts and tasks.
var particulars = regexp.MustCompile(`^at \S+ |invariant \d|\S*(\d|\.corp|\.other|[A-Z]{4})\S*`)

func kindOf(problem string) string {
	return particulars.ReplaceAllStringFunc(problem, func(word string) string {
		switch {
		case strings.HasPrefix(word, "at "):
			return ""
		case strings.HasPrefix(word, "invariant "):
			return word
		}
		return "_"
	})
}

// findFailures tells of each new kind at once, since a long run may be cut short.
func findFailures(first, count uint64, run func(seed uint64) []string, tell func(seed uint64, problem string)) map[string]failures {
	var (
		mu      sync.Mutex
		begun   atomic.Uint64
		workers sync.WaitGroup
	)
	found := map[string]failures{}
	note := func(seed uint64, problem string) {
		mu.Lock()
		defer mu.Unlock()
		kind := kindOf(problem)
		if found[kind].count == 0 {
			tell(seed, problem)
		}
		lowest := slices.Sorted(slices.Values(append(found[kind].seeds, seed)))
		found[kind] = failures{found[kind].count + 1, lowest[:min(len(lowest), seedsKept)]}
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := begun.Add(1); n <= count; n = begun.Add(1) {
				if problems := catchPanic(first+n-1, run); len(problems) > 0 {
					note(first+n-1, problems[0])
				}
			}
		})
	}
	workers.Wait()
	return found
}

func catchPanic(seed uint64, run func(seed uint64) []string) (problems []string) {
	defer func() {
		if cause := recover(); cause != nil {
			problems = []string{fmt.Sprint("panic: ", cause)}
		}
	}()
	return run(seed)
}

func TestASweepGoesOnPastFailuresAndSortsThemByKind(t *testing.T) {
	told := 0
	found := findFailures(101, 100, func(seed uint64) []string {
		if seed == 200 {
			panic("no such row")
		}
		if seed%2 == 0 {
			return nil
		}
		return []string{fmt.Sprintf("at %ds, invariant 1: the task on cn%d.corp was killed", seed, seed)}
	}, func(uint64, string) { told++ })

	killed := failures{count: 50}
	for i := range uint64(seedsKept) {
		killed.seeds = append(killed.seeds, 101+2*i)
	}
	want := map[string]failures{"invariant 1: the task on _ was killed": killed, "panic: no such row": {1, []uint64{200}}}
	if diff := cmp.Diff(want, found, cmp.AllowUnexported(failures{})); diff != "" || told != len(want) {
		t.Errorf("%d kinds were told at once, and the sweep found:\n%s", told, diff)
	}
}
