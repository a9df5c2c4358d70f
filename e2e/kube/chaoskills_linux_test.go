package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

const (
	longestOutage = 12 * time.Second
	// longestAim is how long a kill waits for a node to be in the state that it aims at.
	longestAim = 20 * time.Second
)

// aims make kills meet the states that last only a moment.
var aims = []heartbeat.State{heartbeat.Provisioning, heartbeat.Running, heartbeat.Draining, heartbeat.Closing}

// target is a process that is killed again and again, with no regard for the others.
type target struct {
	name        string
	longestRest time.Duration
	// kill sends SIGKILL once due returns true, or else says why not yet.
	kill  func(t *testing.T, due func() bool) error
	start func(*testing.T)
}

var errNotDue = errors.New("the kill is not due")

func whenDue(kill func(*testing.T)) func(*testing.T, func() bool) error {
	return func(t *testing.T, due func() bool) error {
		t.Helper()
		if !due() {
			return errNotDue
		}
		kill(t)
		return nil
	}
}

//nolint:thelper // These are the steps of subtests.
func (c *chaos) targets() []target {
	head := newCheckpoint(c.slurmSite)
	return []target{
		{"hpcpool", 30 * time.Second, whenDue(func(t *testing.T) {
			last := c.controllers[len(c.controllers)-1]
			if last.Exited() {
				t.Fatal("hpcpool ended by itself")
			}
			last.Kill()
		}), func(*testing.T) { c.startController() }},

		{"slurmctld", 40 * time.Second, func(t *testing.T, due func() bool) error {
			if err := head.reach(t); err != nil {
				return err
			}
			if !due() {
				return errNotDue
			}
			c.headUp.Lock()
			err := head.kill(t)
			if err != nil {
				c.headUp.Unlock()
			}
			return err
		}, func(t *testing.T) {
			defer c.headUp.Unlock()
			slurmSite{t: t}.must(slurmlab.StartSlurmctld(t.Context()))
		}},

		{"slurmrestd", 60 * time.Second, whenDue(func(t *testing.T) { killDaemon(t, "slurmrestd") }),
			func(t *testing.T) { slurmSite{t: t}.must(slurmlab.StartSlurmrestd(t.Context())) }},

		// It rests longest, since the scheduler and the kubelets are slow to come back to it.
		{"kube-apiserver", 4 * time.Minute, whenDue(func(t *testing.T) { c.StopAPIServer(t) }), func(t *testing.T) { c.StartAPIServer(t) }},
	}
}

func killDaemon(t *testing.T, name string) {
	t.Helper()
	process := slurmlab.Daemon(name)
	if err := process.Kill(); err != nil {
		t.Fatalf("%s ended by itself: %v\n%s", name, err, slurmlab.Log(name))
	}
	testbin.Await(t, name+" to end", func() bool { return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone) })
}

// killRepeatedly kills and restarts a target, at least once, until the time is up. A slow machine then gets the calm to finish.
func (c *chaos) killRepeatedly(ctx context.Context, t *testing.T, random *rand.Rand, victim target) {
	t.Helper()
	for pause(ctx, upTo(random, min(victim.longestRest, *chaosDuration))) && (time.Now().Before(c.end) || c.kills.byTarget()[victim.name] == 0) {
		aim, began := aims[random.IntN(len(aims))], time.Now()
		var held map[string]heartbeat.State
		due := func() bool {
			held, _ = c.held() // A read that meets a write misses the aim.
			return slices.Contains(slices.Collect(maps.Values(held)), aim) || time.Since(began) > longestAim
		}
		if !c.await(ctx, t, "a moment to kill "+victim.name, func() error { return victim.kill(t, due) }) {
			return
		}
		back := c.kills.add(victim.name, held)
		pause(ctx, upTo(random, longestOutage))
		victim.start(t)
		back()
	}
}

type kill struct {
	target string
	// back is zero while the target is down.
	at, back time.Time
	held     map[string]heartbeat.State
}

type killRecord struct {
	mu    sync.Mutex
	kills []kill
}

// add returns what to call when the target is back.
func (r *killRecord) add(target string, held map[string]heartbeat.State) (back func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := len(r.kills)
	r.kills = append(r.kills, kill{target: target, at: time.Now(), held: held})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.kills[i].back = time.Now()
	}
}

func (r *killRecord) all() []kill {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.kills)
}

func (r *killRecord) byTarget() map[string]int {
	counts := map[string]int{}
	for _, k := range r.all() {
		counts[k.target]++
	}
	return counts
}

// around lists the kills in a span, and in the half minute on each side.
func (r *killRecord) around(from, to time.Time) string {
	const margin = 30 * time.Second
	lines := []string{"Killed around then:"}
	for _, k := range r.all() {
		if k.at.After(from.Add(-margin)) && k.at.Before(to.Add(margin)) {
			until := "now"
			if !k.back.IsZero() {
				until = clock(k.back)
			}
			lines = append(lines, fmt.Sprintf("%s %s, down until %s, with the nodes %v", clock(k.at), k.target, until, k.held))
		}
	}
	return strings.Join(lines, "\n  ")
}

func (r *killRecord) String() string {
	kills, overlaps, met := r.all(), 0, map[heartbeat.State]int{}
	for i, k := range kills {
		if slices.ContainsFunc(kills[:i], func(earlier kill) bool { return earlier.back.After(k.at) }) {
			overlaps++
		}
		for _, state := range slices.Compact(slices.Sorted(maps.Values(k.held))) {
			met[state]++
		}
	}
	return fmt.Sprintf("%d kills %v, %d while another target was down, and by the nodes' states that they met %v", len(kills), r.byTarget(), overlaps, met)
}
