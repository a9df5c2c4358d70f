package testkube

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// startLimit allows for several clusters that start at once on a loaded machine.
const startLimit = 4 * time.Minute

// command needs no context: everything ends with the namespaces.
func command(program string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), program, args...)
}

// output runs a command, and returns its standard output without the space around it.
func output(tb testing.TB, c *exec.Cmd) string {
	tb.Helper()
	var complaints strings.Builder
	c.Stderr = &complaints
	said, err := c.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", c, err, said, &complaints)
	}
	return strings.TrimSpace(string(said))
}

type daemon struct {
	process *os.Process
	done    chan struct{}
}

func startDaemon(tb testing.TB, name string, c *exec.Cmd) *daemon {
	tb.Helper()
	log, err := os.OpenFile(filepath.Join(Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(tb, err)
	defer log.Close()
	c.Stdout, c.Stderr = log, log
	must(tb, c.Start())
	d := &daemon{c.Process, make(chan struct{})}
	go func() {
		_ = c.Wait() // Its log says why.
		close(d.done)
	}()
	return d
}

func (d *daemon) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func showLogs(tb testing.TB) {
	tb.Helper()
	if !tb.Failed() {
		return
	}
	const shown = 1500
	logs, _ := filepath.Glob(Dir + "/*.log")
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		tb.Logf("%s ends:\n%s", filepath.Base(path), text[max(0, len(text)-shown):])
	}
}

func await(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for began := time.Now(); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Since(began) > startLimit {
			tb.Fatalf("waited %s for %s", startLimit, what)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
