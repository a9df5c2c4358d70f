package sim

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var recordIn = flag.String("record", "", "write each run into this folder, to compare before and after a change")

func TestInvariantsHoldUnderRandomFaults(t *testing.T) {
	if *onlySeed != 0 {
		tr := newTrial(specOf(*onlySeed))
		tr.injectFaults()
		problems := tr.settle()
		t.Log("\n" + tr.transcript())
		for _, problem := range problems {
			t.Error(problem)
		}
		return
	}
	var deceived atomic.Int64
	sweep(t, *seeds, func(seed uint64) []string { return runTrial(specOf(seed), &deceived) })
	t.Logf("jobs lost to a head that lied on every route: %d", deceived.Load())
}

func runTrial(f trialSpec, deceived *atomic.Int64) (problems []string) {
	tr := newTrial(f)
	tr.injectFaults()
	problems = tr.settle()
	deceived.Add(int64(tr.Deceived))
	if *recordIn != "" {
		if err := os.WriteFile(filepath.Join(*recordIn, fmt.Sprint(f.seed, ".txt")), []byte(tr.transcript()), 0o644); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

// These are too rare for the first few hundred seeds. A change in the order of random draws makes them ordinary runs.
func TestSeedsThatOnceFailed(t *testing.T) {
	unhurried := tempo{time.Second, 5 * time.Minute}
	runs := []trialSpec{
		// A launch waits for two hung writes, and for so long that its demand has gone.
		{137, onKubernetes, unhurried, "reply to a create,disk hangs"}, {129, onKubernetes, unhurried, "reply to a create,disk hangs"},
		// A pod is made after it was called lost, and meets the next launch on its node.
		{28, onKubernetes, unhurried, "reply to a create,disk hangs"},
		// A delete fails, and the core takes the kill back.
		{41, onKubernetes, unhurried, "every node in error"},
		// A pod is deleted by force under a dead kubelet, while the head calls its node dead.
		{14, onKubernetes, unhurried, "every node in error,kubelet dies"},
	}
	for _, seed := range []uint64{665, 6945, 7296, 9835, 10872, 12497, 12574, 14881, 15373, 16919, 18735, 18809, 23641} {
		runs = append(runs, trialSpec{seed: seed, lender: onMesos, tempo: unhurried})
	}
	for _, seed := range []uint64{
		6158, 8761, 9536, 9902, 13108, 13629, 14681, 19396, 20671, 29508, 59982, 68400, 80738, 155354, 167029, 212697, 252175, 283221,
		339723, 352045, 475641, 554078, 590475, 611804, 700480, 828092, 871508, 942569, 154668, 204047,
	} {
		runs = append(runs, specOf(seed))
	}
	for _, f := range runs {
		if problems := runTrial(f, new(atomic.Int64)); len(problems) > 0 {
			t.Errorf("%s: %s", f.flags(), problems[0])
		}
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(5) {
		first, second := newTrial(specOf(seed)), newTrial(specOf(seed))
		first.injectFaults()
		second.injectFaults()
		if len(first.Events) < 10 {
			t.Fatalf("seed %d gave only %d events", seed, len(first.Events))
		}
		if diff := cmp.Diff(first.Events, second.Events); diff != "" {
			t.Fatalf("seed %d gave two runs:\n%s", seed, diff)
		}
	}
}

// transcript merges what was done to the controller with what it did.
func (tr *trial) transcript() string {
	type line struct {
		at   time.Duration
		text string
	}
	var lines []line
	for _, entry := range tr.injected {
		at, _ := time.ParseDuration(strings.Fields(entry)[0])
		lines = append(lines, line{at, entry + "  <<<"})
	}
	for _, e := range tr.Events {
		at := e.Time.Sub(Start).Round(time.Millisecond)
		lines = append(lines, line{at, fmt.Sprintf("%12s %s %s %s %s%s (%s) %s", at, e.Kind, e.Pool, e.Host, e.Action, e.To, e.Reason, e.Detail)})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return int(a.at - b.at) })
	var transcript strings.Builder
	for _, job := range tr.jobs {
		fmt.Fprintf(&transcript, "job waited %s, lost %d\n", job.Started.Sub(job.Submitted).Round(time.Millisecond), job.Lost)
	}
	fmt.Fprintf(&transcript, "%+v\n%+v latency %s\n", tr.Config.Pools, tr.Head.Quirks, tr.Latency)
	for _, l := range lines {
		transcript.WriteString(l.text + "\n")
	}
	for _, job := range tr.Head.Jobs {
		fmt.Fprintf(&transcript, "left in the queue: %+v\n", *job)
	}
	for _, entry := range inOrder(tr.Head.Entries) {
		fmt.Fprintf(&transcript, "left on the head: %s %s %v, failed %t, frozen %t\n", entry.Name, entry.Phase, entry.Groups, entry.Failed, entry.Frozen)
	}
	return transcript.String()
}
