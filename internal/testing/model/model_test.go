// Package model checks the design of a node's life with spin. It runs none of the program's code.
package model

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

//go:embed node.pml
var model string

var (
	// The verifier exits with 0 and counts no error even if it has cut its search short.
	cutShort = regexp.MustCompile(`(?i)search not completed|depth too small|out of memory|MEMLIM|VECTORSZ`)
	states   = regexp.MustCompile(`\d+ states, stored`)
)

func TestInvariantsHold(t *testing.T) {
	t.Parallel()
	for _, invariant := range []string{"1", "2"} {
		t.Run(invariant, func(t *testing.T) {
			t.Parallel()
			out := search(t, model, invariant, "-O1")
			if !strings.Contains(out, "Full statespace search") || !strings.Contains(out, "errors: 0\n") || cutShort.MatchString(out) {
				t.Fatalf("the search failed, or was cut short:\n%s", out)
			}
			t.Log(states.FindString(out))
		})
	}
}

// TestCounterexamples changes one thing in the model, and wants the search to fail for it.
func TestCounterexamples(t *testing.T) {
	t.Parallel()
	const jobLost = "assertion violated  !(head.Busy)"
	for _, c := range []struct{ name, invariant, from, to, want string }{
		// Or invariant 1 would hold because no node that was in service is ever killed.
		{"a kill is reachable", "1", "assert(!head.Busy)", "assert(!n.WasInService)", "assertion violated  !(n.WasInService)"},

		{"no second look", "1", "grounds && confirmed &&", "grounds &&", jobLost},
		{"no wait for a resume", "1", "order(Resume); unsettle()", "order(Resume)", jobLost},
		{"no wait after a restart", "1", "steadyFirst = false; unsettle();", "steadyFirst = false; settled = true; looks = 0;", jobLost},
		{"a first look from before the resume", "1", "(looks == 2 || !n.WasInService)", "(looks > 0 || !n.WasInService)", jobLost},
		{"a task that comes back stays closing", "1", "n.TaskEnded = false; move(Draining)", "n.TaskEnded = false", jobLost},
		{"launch before save", "2", "(unsent && Saved)", "unsent", "assertion violated (saved.State!=0)"},
		{"a task that comes back is ignored", "2", "n.TaskEnded && task == Alive", "n.TaskEnded && task == Ended", "acceptance cycle"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if n := strings.Count(model, c.from); n != 1 {
				t.Fatalf("the model has %q %d times", c.from, n)
			}
			// These end early, so compiling is most of their time.
			if out := search(t, strings.Replace(model, c.from, c.to, 1), c.invariant, "-O0"); !strings.Contains(out, c.want) {
				t.Errorf("want %q:\n%s", c.want, out)
			}
		})
	}
}

// search builds spin's verifier for the model, and returns what it prints.
func search(t *testing.T, source, invariant, optimization string) string {
	t.Helper()
	spin := testneed.Program(t, "apt-get install spin", "spin")
	// spin calls gcc by name, as its preprocessor.
	gcc := testneed.Program(t, "apt-get install gcc libc6-dev", "gcc")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "node.pml"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	// A run may stop anywhere, which -E allows. Only invariant 2 has cycles to look for.
	cycles, mode := "-DSAFETY", "-E"
	if invariant == "2" {
		cycles, mode = "-USAFETY", "-a"
	}
	run(spin, "-DINVARIANT_"+invariant, "-a", "node.pml")
	run(gcc, cycles, optimization, "-DNOREDUCE", "-DMEMLIM=1024", "-w", "-o", "pan", "pan.c")
	return run(filepath.Join(dir, "pan"), mode, "-n", "-m200000", "-w22")
}
