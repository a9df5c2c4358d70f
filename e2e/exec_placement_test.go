//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func execPlacements(seen lab.Snapshot) (placed []string) {
	for _, task := range seen.Tasks {
		placed = append(placed, fmt.Sprint(task.Host, " ", task.Resources.CPUs, " ", task.Resources.MemoryMB, " ", task.Resources.GPUs))
	}
	slices.Sort(placed)
	return placed
}

func TestExecChoosesMachines(t *testing.T) {
	t.Parallel()
	agents := []lab.Agent{
		{Host: "a", Cores: 4, Attributes: []lab.Attribute{{Name: "node_group", Value: "_Private"}}},
		{Host: "b", Cores: 4, ReservedFor: "hpc", ReservedCores: 3, ReservedMemoryMB: 8000, Attributes: []lab.Attribute{{Name: "rack", Value: "r1"}}},
		{Host: "c", Cores: 4, GPUs: 2, Attributes: []lab.Attribute{{Name: "rack", Value: "r2"}}},
	}
	for flags, want := range map[string][]string{
		"-g _private -m 2g":            {"a 1 2048 0"},
		"-n 2 -c 2 --role hpc":         {"b 2 100 0", "b 2 100 0"},
		"-n 2 -p 1 --role hpc":         {"b 1 100 0", "c 1 100 0"},
		"-n 2 -G 1":                    {"c 1 100 1", "c 1 100 1"},
		"--constraint rack!=r1 -c 0.5": {"c 0.5 100 0"},
		"--whole-node":                 {"c 4 8192 2"},
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			l := newExecLab(t, agents...)
			wantEnd(t, l.start(flags, "true"), 0)
			wantSame(t, "the tasks", execPlacements(l.Snapshot()), want)
			l.wantNothingLeft()
		})
	}
}

func TestExecNeverMakesUpForBusyMachinesWithFreeOnes(t *testing.T) {
	t.Parallel()
	for flags, each := range map[string]int{"-n 4 -p 1": 1, "-n 4 --whole-node": 1, "-n 8 -p 2": 2} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			l := newExecLab(t, lab.Machines("cn", 4, 2)...)
			occupy := func(cpus float64) {
				l.Occupy("cn03.lab.example", cpus, 0)
				l.Occupy("cn04.lab.example", cpus, 0)
			}
			occupy(2)
			wantEnd(t, l.start(flags+" --start-timeout 2s", "true"), 1, "too few machines", "cn01.lab.example and 1 more: it has had as many ranks")
			before := len(l.Snapshot().Tasks)

			p := l.start(flags, "true")
			p.WaitLine("waiting to place")
			occupy(0)
			wantEnd(t, p, 0)
			ranks := map[string]int{}
			for _, task := range l.Snapshot().Tasks[before:] {
				ranks[task.Host]++
			}
			wantSame(t, "the ranks on each machine", slices.Collect(maps.Values(ranks)), []int{each, each, each, each})
		})
	}
}

func TestExecRetriesARankOnItsOnlyMachine(t *testing.T) {
	t.Parallel()
	l := newExecLab(t, lab.Machines("cn", 1, 2)...)
	wantEnd(t, l.start("-p 1 -r 1", "sh", "-c", `! mkdir "$0"`, filepath.Join(t.TempDir(), "tried")), 0, "retry 1 of 1")
}

func TestExecSaysWhatIsMissingAndHoldsNothing(t *testing.T) {
	t.Parallel()
	l := newExecLab(t, append(lab.Machines("cn", 3, 2), lab.Machines("other", 1, 8, lab.Attribute{Name: "os", Value: "bsd"})...)...)
	p := l.start("-c 4 --os windows_server", "sh", "-c", sleeper)
	p.WaitLine("waiting to place 1 rank (4 CPU, 100MB each)", "cn01.lab.example and 2 more: too few free CPUs (2 at most)", "other01.lab.example: the machine's os")
	l.until("every offer to be declined", func(s lab.Snapshot) bool { return len(s.Offers) == 0 })
	if err := l.AddAgent(lab.Machines("big", 1, 8)[0]); err != nil {
		t.Fatal(err)
	}
	p.WaitLine("[0] up")
	l.until("offers to be suppressed", func(s lab.Snapshot) bool { return len(s.Offers) == 0 && len(s.Frameworks[0].SuppressedRoles) == 1 })
}

func TestExecPlacesAgainWhatNeverStarted(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(l execLab) (flags, says string){
		"a lost ACCEPT": func(l execLab) (string, string) {
			l.DropCalls("ACCEPT", 2) // Each holds a machine, unless its offer is declined.
			return "", "no record of its launch"
		},
		"a rescinded offer": func(l execLab) (string, string) {
			l.RescindOnAccept(1)
			return "", "invalid offers"
		},
		"a download that hangs": func(l execLab) (string, string) {
			var requests atomic.Int32
			files := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if requests.Add(1) == 1 {
					<-r.Context().Done()
				}
			}))
			l.t.Cleanup(files.Close)
			return "--start-timeout 3s --uri " + files.URL + fmt.Sprintf("/file#sha256=%x", sha256.Sum256(nil)), "not running after 3s"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newExecLab(t)
			flags, says := spoil(l)
			p := l.start(flags, "echo", "ran")
			wantEnd(t, p, 0, says, "placing it again")
			wantSame(t, "stdout", p.Stdout(), "[0] ran\n")
			l.wantNothingLeft()
		})
	}
}

func TestExecRetriesALostTaskAndKillsItIfItReturns(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	p := l.start("-r 1", "sh", "-c", sleeper)
	first := p.WaitLines(1, "] up ")
	l.PartitionAgent("cn01.lab.example", time.Millisecond)
	p.WaitLine("output of rank 0 on cn01.lab.example may be missing", "no answer")
	p.WaitLine("rank 0 got lost on cn01.lab.example", "retry 1 of 1")
	p.WaitLines(2, "] up ")
	l.HealAgent("cn01.lab.example")
	wantProcessesGone(t, first)
}

func TestExecRepeatsNoUnreachableRankWithoutRetries(t *testing.T) {
	t.Parallel()
	l, mark := newExecLab(t), filepath.Join(t.TempDir(), "ran")
	// The download comes between the launch and the news that the task runs.
	silence := sync.OnceFunc(func() { l.SilenceStream() })
	files := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { silence() }))
	t.Cleanup(files.Close)
	p := l.start("--no-output --reconnect-time 1m --uri "+files.URL+fmt.Sprintf("/file#sha256=%x", sha256.Sum256(nil)),
		"sh", "-c", `! mkdir "$0" || exec sleep 600`, mark)
	testbin.Await(t, "the rank to run", func() bool { _, err := os.Stat(mark); return err == nil })
	l.PartitionAgent("cn01.lab.example", time.Millisecond)
	l.CutStream()
	wantEnd(t, p, 10, "rank 0 got lost on cn01.lab.example")
	wantSame(t, "launches", l.Snapshot().Launches, 1)
}

func TestExecOutlivesTroubleWithTheMaster(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		trouble  func(execLab)
		launches int
	}{
		"a cut stream":        {func(l execLab) { l.CutStream() }, 1},
		"a restart":           {func(l execLab) { l.RestartMaster(time.Second) }, 1},
		"a removed framework": {func(l execLab) { l.RemoveFramework() }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, gate := newExecLab(t), filepath.Join(t.TempDir(), "gate")
			p := l.start("-r 1 --reconnect-time 1m", "sh", "-c", `echo up; until [ -e "$0" ]; do sleep 0.05; done; echo through`, gate)
			p.WaitLine("[0] up")
			test.trouble(l)
			p.WaitLine("back in touch")
			if err := os.WriteFile(gate, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			wantEnd(t, p, 0, "[0] through")
			wantSame(t, "launches", l.Snapshot().Launches, test.launches)
		})
	}
}

func TestExecLogsInOnlyWhereItIsTold(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	wantEnd(t, l.start("--agent-principal=", "echo", "hi"), 1, "cannot read output from cn01", "HTTP 401", "--agent-principal", "every rank succeeded")
	wantEnd(t, l.start("--agent-principal= --no-output", "echo", "hi"), 0)
	wantEnd(t, l.start("--agent-principal= --mesos-principal other", "true"), 1, "cannot register with Mesos", "login refused")
}
