package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	patience = time.Minute
	noDemand = `echo '{"demand": {}}'`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clientOfFile(t *testing.T, content string) *Client {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my head")
	// A child that another test forks meanwhile would hold the file open, and so make it unfit to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, []byte(content), 0o700))
	return New(path, patience)
}

// clientOf runs a script in its own folder. All that this starts holds a shared lock on the file "alive".
func clientOf(t *testing.T, script string) *Client {
	t.Helper()
	return clientOfFile(t, "#!/bin/bash\ncd \"${0%/*}\"; exec 9>alive; flock -s 9\n"+script+"\n")
}

func (c *Client) beside(name string) string { return filepath.Join(filepath.Dir(c.path), name) }

func wantNoProcess(t *testing.T, c *Client) {
	t.Helper()
	alive, err := os.Open(c.beside("alive"))
	must(t, err)
	defer alive.Close()
	if err := syscall.Flock(int(alive.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		t.Errorf("a process is left: %v", err)
	}
}

func TestEachVerbGetsItsInputAsOneLine(t *testing.T) {
	c := clientOf(t, `set -e; read -r line; echo "$# $1 $line" >>calls; echo '{"demand": {}, "nodes": []}'`)
	_, err := c.Demand(t.Context())
	must(t, err)
	_, err = c.Nodes(t.Context(), []string{"cn2", "cn1", "cn2"})
	must(t, err)
	for _, step := range []hpcclient.Step{hpcclient.Drain, hpcclient.Resume, hpcclient.Remove} {
		must(t, c.Apply(t.Context(), hpcclient.Order{Step: step, Names: []string{`a"; $b`}}))
		must(t, c.Apply(t.Context(), hpcclient.Order{Step: step}))
	}
	wantError(t, c.Apply(t.Context(), hpcclient.Order{Step: hpcclient.Group, Names: []string{"cn1"}}), "no verb for the step group")

	calls, err := os.ReadFile(c.beside("calls"))
	must(t, err)
	wantEqual(t, string(calls), `1 demand {}
1 nodes {"hosts": ["cn1", "cn2"]}
1 drain {"names": ["a\"; $b"]}
1 resume {"names": ["a\"; $b"]}
1 remove {"names": ["a\"; $b"]}
`)
	wantEqual(t, c.Warning(), "")
}

func TestAProgramNeedNotReadItsInput(t *testing.T) {
	c := clientOf(t, "echo 'no JSON'; echo chatter >&2")
	// Far more than a pipe holds.
	must(t, c.Apply(t.Context(), hpcclient.Order{Step: hpcclient.Drain, Names: slices.Repeat([]string{"cn1"}, 200_000)}))
	wantEqual(t, c.Warning(), "")
}

func TestHpcpoolsVariablesDoNotReachTheProgram(t *testing.T) {
	t.Setenv("HPCPOOL_MESOS_SECRET", "hunter2")
	t.Setenv("QUEUE_URL", "kept")
	_, err := clientOf(t, `echo "[${HPCPOOL_MESOS_SECRET-}] [$QUEUE_URL]" >&2; exit 1`).Demand(t.Context())
	wantError(t, err, "[] [kept]")
}

func TestAFailureIsNamedAndLeavesNoProcess(t *testing.T) {
	for script, phrase := range map[string]string{
		noDemand + "; echo 'no route' >&2; exit 3":                    "my head demand' failed (exit status 3): no route",
		noDemand + "; sleep 600 & kill -KILL $$":                      "failed (signal: killed)",
		`printf 'a\033[2J\r\n\xff\xe2\x80\xaeb\0' >&2; exit 1`:        ": a [2J ? b",
		"{ echo first; seq 100000; echo last; } >&2; exit 1":          " 99999 100000 last",
		"echo why >&2; setsid yes & wait":                             "was killed for writing more than 16MB to standard output: why",
		"trap '' PIPE TERM; " + noDemand + "; yes >&2":                "was killed for writing more than 16MB to standard error: y y",
		noDemand + "; head -c $((16 << 20)) /dev/zero | tr '\\0' ' '": "more than 16MB",
	} {
		t.Run(phrase, func(t *testing.T) {
			t.Parallel()
			c := clientOf(t, script)
			got, err := c.Demand(t.Context())
			wantError(t, err, phrase)
			wantEqual(t, got, nil)
			wantPlain(t, err)
			wantNoProcess(t, c)
		})
	}
}

func TestAFailedDrainIsNoRefusal(t *testing.T) {
	err := clientOf(t, "echo 'no such node' >&2; exit 1").Apply(t.Context(), hpcclient.Order{Step: hpcclient.Drain, Names: []string{"cn1"}})
	wantError(t, err, "no such node")
	wantEqual(t, errors.Is(err, hpcclient.ErrRefused), false)
}

func TestAProgramThatCannotStartIsNamed(t *testing.T) {
	for _, content := range []string{noDemand, "#!/absent/python\n", "#!/bin/sh\r\n"} {
		_, err := clientOfFile(t, content).Demand(t.Context())
		wantError(t, err, "first line is #! and an installed interpreter")
	}
}

func TestAHangEndsAtTheTimeLimit(t *testing.T) {
	c := clientOfFile(t, "#!/bin/sh\n"+noDemand+"; trap '' TERM; sleep 600")
	c.timeout = 50 * time.Millisecond
	got, err := c.Demand(t.Context())
	wantError(t, err, "was killed for not ending within 50ms")
	wantEqual(t, got, nil)
}

func TestCancellingEndsTheWholeFamily(t *testing.T) {
	c := clientOf(t, "setsid sleep 600 & timeout 600 sleep 600 & echo >ready; wait")
	must(t, syscall.Mkfifo(c.beside("ready"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(c.beside("ready")) // It blocks until the script writes.
		cancel()
	}()
	_, err := c.Demand(ctx)
	wantEqual(t, errors.Is(err, context.Canceled), true)
	wantNoProcess(t, c)
}

func TestChildrenAreKilledAndTheAnswerStands(t *testing.T) {
	const quietly = " </dev/null &>/dev/null &"
	for name, child := range map[string]string{
		"holds the pipes":              "sleep 600 &",
		"holds none":                   "sleep 600" + quietly,
		"has a group and no variables": "set -m; env -i sleep 600" + quietly,
		"has a session and the pipes":  "setsid sleep 600 &",
		"is a daemon":                  "setsid --fork sleep 600" + quietly,
		"keeps forking":                "setsid bash -c 'for _ in {1..100}; do sleep 600 & done; wait'" + quietly,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clientOf(t, noDemand+"\n"+child)
			got, err := c.Demand(t.Context())
			must(t, err)
			wantEqual(t, got, demand{})
			wantNoProcess(t, c)
			wantError(t, errors.New(c.Warning()), "demand' left processes running, which were killed")
		})
	}
}

func TestACallEndsOnlyItsOwnProcesses(t *testing.T) {
	c := clientOf(t, `read -r line; sleep 600 &>/dev/null & sleep 0.0$((RANDOM % 9)); echo "${line/hosts/nodes}" | sed 's/"cn[0-9]*"/{"name": &}/'`)
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() {
			host := fmt.Sprint("cn", i)
			if nodes, err := c.Nodes(t.Context(), []string{host}); !strings.HasPrefix(described(nodes), host+"/") {
				t.Errorf("%s gave %v, %v", host, nodes, err)
			}
		})
	}
	calls.Wait()
	wantNoProcess(t, c)
}
